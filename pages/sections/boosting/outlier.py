"""Boosting page section: one outlier under the squared, absolute and Huber losses."""

import streamlit as st

import ensemble_core as ec
from ensemble_core.charts.boosting.outlier import (
    make_outlier_fits_chart,
    make_pseudo_residuals_chart,
)
from ensemble_core.experiments.boosting.outlier import fit_with_outlier
from pages.components.python_code import with_python
from pages.live.scene import Outputs, Scene, start_scene
from pages.rendering.plotly_chart import render_chart
from pages.shell.lesson_panel import shrink_for_lesson_panel
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.widgets import controls, text

_EXPLANATION = (
    "Each tree is fitted to the pseudo-residuals, the negative gradient of the loss. Squared loss "
    "passes on the whole residual, absolute loss only its sign, and Huber loss clips the largest "
    "tenth. This is a noisy cosine; for your data, choose Gradient boosting and set Loss "
    "under More."
)


def render_outlier_section(view: View) -> None:
    """Render the three fits beside their pseudo-residuals, and the sliders that change them."""
    outputs = start_scene(Scene(_make_outputs, {url.OUTLIER_SHIFT, url.OUTLIER_ROUNDS}), view)
    for column, (key, chart) in zip(st.columns(2, gap="medium"), outputs.items(), strict=True):
        with column:
            render_chart(chart, key)
    with st.container(horizontal=True, gap="medium"):
        controls.choose_value(
            controls.render_slider, url.OUTLIER_SHIFT, "Outlier raised by", step=0.5
        )
        controls.choose_value(controls.render_slider, url.OUTLIER_ROUNDS, "Rounds")
    text.render_caption(_EXPLANATION)


def _make_outputs(_view: View) -> Outputs:
    arguments = session.read_param(url.OUTLIER_SHIFT), session.read_param(url.OUTLIER_ROUNDS)
    result = fit_with_outlier(*arguments)
    fits = shrink_for_lesson_panel(make_outlier_fits_chart(result))
    residuals = shrink_for_lesson_panel(make_pseudo_residuals_chart(result))
    return {
        "outlier-fits": with_python(fits, ec.plot_outlier_losses, *arguments),
        "outlier-residuals": with_python(
            residuals, ec.plot_outlier_losses, *arguments, kind="residuals"
        ),
    }
