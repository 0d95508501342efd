"""Variance page section: repeated polynomial and tree fits to a noisy cosine."""

import streamlit as st

import ensemble_core as ec
from ensemble_core.charts.variance.curves import make_polynomial_fits_chart, make_tree_fits_chart
from ensemble_core.experiments.variance.curves import CosineSampling
from pages.components.python_code import (
    with_python,
)
from pages.rendering.plotly_chart import render_chart
from pages.shell.lesson_panel import get_lesson_panel_height
from pages.state import url_parameters as url
from pages.widgets import controls

_HEIGHT = 380


def render_curves_section() -> None:
    """Render polynomial fits beside tree fits, on bootstrap samples or on fresh samples."""
    height = _HEIGHT - get_lesson_panel_height()
    polynomial_column, tree_column = st.columns(2, gap="medium")
    with st.container(horizontal=True, gap="medium"):
        help_text = "Resampling the same points is bagging. Fresh points need the true curve."
        sampling_method = controls.choose_value(
            controls.render_segmented_control, url.CURVE_SAMPLES, "Samples", help=help_text
        )
        fit_count = controls.choose_value(controls.render_slider, url.CURVE_FITS, "Fits")
        point_count, noise = render_cosine_controls(default_noise=0.1)
        seed = controls.choose_value(
            controls.render_number_input, url.CURVE_SEED, "Seed", width=150
        )
    sampling = CosineSampling(point_count, noise, fit_count, sampling_method == "fresh", seed)
    arguments = {"point_count": point_count, "noise": noise, "fit_count": fit_count, "seed": seed}
    arguments["fresh"] = sampling.is_independent
    with polynomial_column:
        chart_container = st.container()
        degree = controls.choose_value(controls.render_slider, url.CURVE_DEGREE, "Degree")
        with chart_container:
            chart = make_polynomial_fits_chart(sampling, degree, height)
            render_chart(with_python(chart, ec.plot_curve_fits, degree, **arguments), "degree")
    with tree_column:
        chart_container = st.container()
        depth = controls.choose_value(controls.render_select_slider, url.CURVE_DEPTH, "Tree depth")
        with chart_container:
            chart = make_tree_fits_chart(sampling, depth, height)
            chart = with_python(chart, ec.plot_curve_fits, max_depth=depth, **arguments)
            render_chart(chart, "depth")


def render_cosine_controls(default_noise: float) -> tuple[int, float]:
    """Render two sliders and return the sample size and the noise's standard deviation."""
    point_count = controls.choose_value(
        controls.render_slider, url.CURVE_POINTS, "Points of cos(1.5πx)", step=10
    )
    return point_count, controls.choose_value(
        controls.render_slider, url.CURVE_NOISE.resolve(default_noise), "Noise on them", step=0.01
    )
