"""Data page section: the reader's assumptions about the file, each with an override."""

from functools import partial

import streamlit as st

from ensemble_core.tables.recipe import Recipe
from ensemble_core.tables.table import Table
from pages.sections.data.detected_codes import render_detected_codes
from pages.sections.data.overview import render_table_preview
from pages.sidebar.dataset import DataSource
from pages.sidebar.read_options import (
    LAYOUT_CONTROLS,
    make_sheet_control,
    render_layout_selectbox,
    serialize_missing_codes,
)
from pages.sidebar.target import pin_target
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change
from pages.state.upload_state import get_upload_state
from pages.widgets import controls, text

_COMMON_MISSING_CODES = ("-1", "-99", "-200", "-999", "-9999", "999", "9999")


def render_reading_section(view: View) -> None:
    """Render the reader's notes, the read option overrides and a table preview."""
    source = view.source
    recipe = source.table.recipe
    notes_column, controls_column = st.columns(2, gap="medium")
    with notes_column:
        text.render_heading("What was assumed")
        if not source.table.notes:
            text.render_sentence("Nothing in the table had to be guessed, skipped or changed.")
        text.render_notes([*source.table.notes, *view.full_problem.notes])
        text.render_caption("Change a column's type, or leave it out, under Columns.")
    with controls_column:
        if source.is_upload and recipe:
            _render_read_options(source, recipe)
        if source.base_table:
            _render_missing_codes_select(source, source.base_table)
            render_detected_codes(source)
    render_table_preview(view.full_problem)


def _render_read_options(source: DataSource, recipe: Recipe) -> None:
    used_values = vars(recipe) | {"merge_labels": source.options.merge_labels}
    with st.container(horizontal=True):
        if len(recipe.sheets) > 1 and (upload := get_upload_state().current):
            sheets = make_sheet_control(upload)
            render_layout_selectbox(
                url.READ_SHEET, sheets, recipe.sheet, partial(session.reset_params, Change.SHEET)
            )
        for parameter, override in LAYOUT_CONTROLS.items():
            if (
                used_values[override.field] is not None
                or parameter in session.get_session_state().query_params
            ):
                changes_layout = parameter in (url.READ_SEPARATOR, url.READ_HEADER)
                on_change = (
                    partial(session.reset_params, Change.LAYOUT) if changes_layout else pin_target
                )
                render_layout_selectbox(parameter, override, used_values[override.field], on_change)


def _render_missing_codes_select(source: DataSource, original_table: Table) -> None:
    label = "Also read as missing"
    codes = list(source.options.missing_codes)
    if controls.should_render(url.MISSING_CODES, label):
        st.multiselect(
            label,
            _COMMON_MISSING_CODES,
            accept_new_options=True,
            placeholder="Type a number or a word",
            help="Cells that hold one of these become missing, in every column.",
            **controls.bind_widget(
                url.MISSING_CODES,
                codes,
                pin_target,
                lambda new_codes: serialize_missing_codes(original_table, new_codes),
            ),
        )
