"""Boosting page: the residuals or weights that each round fits, and the loss by round."""

from functools import partial

import streamlit as st

from ensemble_core.training.families import get_task_families
from pages.components.fallback_model import apply_fallback_model
from pages.sections.boosting.loss import render_loss_section
from pages.sections.boosting.outlier import render_outlier_section
from pages.sections.boosting.rounds import render_step_section
from pages.sidebar.view import get_current_view
from pages.state import session
from pages.state import url_parameters as url
from pages.state.model_settings import derive_spec, switch_family
from pages.widgets import controls

sidebar_view = get_current_view()
task = sidebar_view.problem.task
boosting_families = [
    family
    for family in get_task_families(task).values()
    if "learning_rate" in family.parameters[task]
]
uses_own_data = session.read_param(url.BOOSTING_SECTION) == "outlier"
is_supported = uses_own_data or "learning_rate" in sidebar_view.spec.parameters
view = apply_fallback_model(sidebar_view, is_supported, "xgboost", "does not boost")

with st.container(horizontal=True, vertical_alignment="center"):
    section = controls.choose_section(url.BOOSTING_SECTION)
    for family in boosting_families:
        if family is not view.spec.family and not (uses_own_data or view.spec.is_imported):
            initial_spec = derive_spec(sidebar_view.spec, family.name)
            on_click = partial(
                switch_family, sidebar_view.spec.family.name, family.name, initial_spec
            )
            controls.render_button(f"Switch to {family.label}", [url.MODEL], on_click)

renderers = {
    "step": render_step_section,
    "loss": render_loss_section,
    "outlier": render_outlier_section,
}
renderers[section](view)
