"""Variance page section: a tree and an ensemble on three samples of the training rows."""

import streamlit as st

import ensemble_core as ec
from ensemble_core.charts.base.panels import resize_for_panel
from ensemble_core.charts.variance.perturbations import make_resampling_chart
from ensemble_core.experiments.variance.perturbations import make_three_resamples
from ensemble_core.experiments.variance.stability import compute_stability
from ensemble_core.training.families import ModelSpec, transfer_params
from pages.components.python_code import (
    get_plane_arguments,
    with_python,
)
from pages.rendering.plotly_chart import render_chart
from pages.shell.lesson_panel import get_lesson_panel_height
from pages.sidebar.view import View
from pages.state import url_parameters as url
from pages.widgets import controls
from pages.widgets.small_screens import get_stacked_chart_key, is_phone

_MIN_DEFAULT_SAMPLE_SIZE = 10
_MAX_DEFAULT_SAMPLE_SIZE = 1000


def render_resample_section(view: View, sidebar_spec: ModelSpec) -> None:
    """Render a single tree and the ensemble, each fitted to three samples of the training rows.

    The single tree takes its hyperparameters from `sidebar_spec`, and the ensemble from
    `view.spec`, which may be a fallback model.
    """
    problem = view.problem
    chart_container = st.container()
    max_size = max(2, problem.n_train)
    default_size = min(
        max(max_size // 3, _MIN_DEFAULT_SAMPLE_SIZE), _MAX_DEFAULT_SAMPLE_SIZE, max_size
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        sample_size = controls.choose_value(
            controls.render_number_input,
            url.RESAMPLE_ROWS.resolve(default_size, high=max_size),
            "Rows in a sample",
            width=150,
        )
        seed = controls.choose_value(
            controls.render_number_input, url.RESAMPLE_SEED, "Seed", width=150
        )
    samples = make_three_resamples(problem, sample_size, seed)
    plane = resize_for_panel(problem, view.plane)
    specs = transfer_params(sidebar_spec, "decision_tree", problem.task), view.spec
    stability_results = [compute_stability(problem, samples, spec, plane) for spec in specs]
    with chart_container:
        chart = with_python(
            make_resampling_chart(
                problem,
                plane,
                samples,
                stability_results,
                450 - get_lesson_panel_height(),
                is_phone(),
            ),
            ec.plot_resamples,
            view.spec,
            sample_size,
            seed=seed,
            single_tree=specs[0],
            **get_plane_arguments(view),
        )
        render_chart(chart, get_stacked_chart_key("panels"))
