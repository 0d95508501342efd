"""The Export page for an imported model: its scores, and predictions for new rows."""

import streamlit as st

from pages.components.headline import render_headline
from pages.components.refit_notice import render_refit_notice
from pages.sections.export.predictions import render_predictions_section
from pages.sidebar.view import View
from pages.widgets import text


def render_imported_model_section(view: View) -> None:
    """Render the uploader for new rows, beside the scores and what cannot be exported."""
    model = view.fit_model()
    predictions_column, side_column = st.columns([7, 4], gap="medium")
    with predictions_column, st.container(border=True):
        render_predictions_section(view)
    with side_column:
        render_headline(model)
        text.render_notes(model.notes)
        render_refit_notice(
            view, "A script, notebook or report rebuilds its model, which needs a refit."
        )
