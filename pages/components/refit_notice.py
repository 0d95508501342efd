"""What a page shows in place of a section that an imported model cannot support."""

import streamlit as st

from ensemble_core.errors import RefitRequiredError
from pages.sidebar.imported_model import make_training_callback
from pages.sidebar.view import View
from pages.state import url_parameters as url
from pages.widgets import controls, text


def require_trained_model(view: View, reason: str) -> None:
    """End the page with `render_refit_notice(view, reason)` if the model is imported."""
    if view.spec.is_imported:
        raise RefitRequiredError(reason)


def render_refit_notice(view: View, reason: str) -> None:
    """Render the sentence `reason`, and a button that trains a model like the imported one."""
    st.info(text.escape_markdown(reason))
    controls.render_button(
        "Train a similar model here",
        [url.IMPORTED, url.MODEL],
        make_training_callback(view.source, view.fit_model()),
        help="Fits the nearest model family to part of these rows, with the imported model's "
        "known settings. Model to show, in the sidebar, returns to the imported model.",
        type="primary",
    )
