"""Variance page: the sensitivity of a model to its training rows."""

import streamlit as st

from pages.components.fallback_model import apply_fallback_model
from pages.components.refit_notice import require_trained_model
from pages.sections.variance.bias import render_bias_section
from pages.sections.variance.curve import render_curves_section
from pages.sections.variance.edit import render_animals_button, render_edit_section
from pages.sections.variance.resample import render_resample_section
from pages.sidebar.view import get_current_view
from pages.state import url_parameters as url
from pages.widgets import controls

with st.container(horizontal=True, vertical_alignment="center"):
    section = controls.choose_section(url.VARIANCE_SECTION)
    if not get_current_view().spec.is_imported:
        render_animals_button(get_current_view().spec)

if section == "curve":
    render_curves_section()
else:
    sidebar_view = get_current_view()
    require_trained_model(
        sidebar_view,
        "This page needs refits on changed rows, and an imported model cannot be fitted again.",
    )
    is_ensemble = sidebar_view.spec.is_ensemble
    view = apply_fallback_model(
        sidebar_view, is_ensemble, "random_forest", "has nothing to average"
    )
    renderers = {
        "edit": render_edit_section,
        "resample": render_resample_section,
        "bias": render_bias_section,
    }
    # The single tree takes its criterion from the sidebar's spec, which a fallback model lacks.
    renderers[section](view, sidebar_view.spec)
