"""Widgets that set the selected point: a row number input, a row table and feature inputs."""

import math
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from ensemble_core.analysis.prediction.votes import rank_rows_by_error
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import abbreviate_uniquely, make_option_labels
from ensemble_core.training.model import Model
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.selection import edit_point, select_row
from pages.widgets import controls, scrolling, text

_MISSING_OPTION = "missing"
_MAX_FEATURE_INPUTS = 12
_TABLE_HEIGHT = 5 * 28 + 37  # pixels: five rows and the header
_LAST_COLUMN_HELP = (
    "Margin: how far the predicted class is ahead of the next. Residual: actual minus predicted."
)
_MAX_CLASS_NAME_LENGTH = 14  # characters; longer names would push the prediction out of view


def render_row_number_input(view: View, shows_origin: bool = False, **widget_kwargs: Any) -> None:
    """Render the input for the selected row's 1-based number in the table.

    The input is empty for an edited point, unless `shows_origin` is True: then it shows the row
    that was edited. `widget_kwargs` are passed to `st.number_input`.
    """
    selection = view.selection

    def select_entered_row() -> None:
        row_number = st.session_state[controls.get_widget_key(url.ROW)]
        if (
            row_number is not None
            and view.full_problem.find_sample_index(row_number - 1) is not None
        ):
            return select_row(row_number)
        if row_number is not None:
            session.add_notice(
                f"Row {row_number} is not in use: it is a test row, unsampled or has no target."
            )
        return session.set_params({url.ROW: selection.row_number})

    if controls.should_render(url.ROW, "Row"):
        shows_row_number = shows_origin or not selection.is_edited
        binding = controls.bind_widget(
            url.ROW, selection.row_number if shows_row_number else None, select_entered_row
        )
        row_count = len(view.full_problem.table.frame)
        help_text = "Counted from 1 in your table."
        st.number_input(
            "Row", 1, row_count, help=help_text, placeholder="none", **binding, **widget_kwargs
        )


def render_row_table(view: View) -> None:
    """Render a table of rows, worst predictions first, in which a click selects a row."""
    model = view.fit_model()
    rows = get_or_compute((*model.key, "rows by interest"), lambda: _make_row_frame(model))
    key = f"rows-{hash(model.key)}"  # the row order depends on the model

    def get_highlighted_rows() -> list[int]:
        cells = st.session_state[key]["selection"]["cells"] if key in st.session_state else []
        return [int(rows["Row"].iloc[index]) for index, _ in cells]

    def select_highlighted_row() -> None:
        for row_number in get_highlighted_rows():
            select_row(row_number)
            scrolling.request_scroll("votes")  # on a phone, the row's votes are below the table

    # A click on a highlighted cell sends no event, so only the selected row may be highlighted.
    selected_row = None if view.selection.is_edited else view.selection.row_number
    if any(row_number != selected_row for row_number in get_highlighted_rows()):
        st.session_state[key] = {"selection": {"cells": []}}
    column_config = {
        rows.columns[-1]: st.column_config.NumberColumn(format="%.3g", help=_LAST_COLUMN_HELP)
    }
    st.dataframe(
        rows,
        key=key,
        on_select=select_highlighted_row,
        selection_mode="single-cell",
        hide_index=True,
        height=_TABLE_HEIGHT,
        row_height=28,
        column_config=column_config,
        alt="Rows to pick from",
    )
    order_description = (
        "Mistakes first, then the smallest margins"
        if view.problem.classes
        else "Largest errors first"
    )
    text.render_caption(f"{order_description}. Click a row to select it.")


def _make_row_frame(model: Model) -> pd.DataFrame:
    rows = rank_rows_by_error(model)
    short_names = abbreviate_uniquely(model.problem.class_names, _MAX_CLASS_NAME_LENGTH)
    return rows.assign(
        **{
            column: rows[column].map(short_names)
            for column in ("Actual", "Predicted")
            if short_names
        }
    )


def render_point_editor(view: View) -> None:
    """Render an input for each feature value of the selected point.

    With more than `_MAX_FEATURE_INPUTS` features, only the first ones get an input, and a drop-down
    selects one more.
    """
    if not controls.should_render(url.POINT, "Feature values"):
        return
    encoding = view.problem.encoding
    feature_indices = list(
        dict.fromkeys(
            [*(axis.feature_index for axis in view.plane.axes), *range(len(encoding.names))]
        )
    )
    if len(feature_indices) > _MAX_FEATURE_INPUTS:
        extra_feature = view.render_feature_selectbox(
            url.EDITED, "Another feature", encoding.names[feature_indices[_MAX_FEATURE_INPUTS]]
        )
        feature_indices = list(
            dict.fromkeys(
                [encoding.names.index(extra_feature), *feature_indices[: _MAX_FEATURE_INPUTS - 1]]
            )
        )
    labels = abbreviate_uniquely((encoding.names[index] for index in feature_indices), 22)
    key = controls.get_widget_key(url.POINT)  # lets a lesson highlight the container
    with st.container(key=key, horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        for index in feature_indices:
            _render_feature_input(view, index, text.escape_markdown(labels[encoding.names[index]]))
        if view.selection.is_edited:
            row_number = view.selection.row_number
            st.button(f"Back to row {row_number}", on_click=select_row, args=(row_number,))


def _render_feature_input(view: View, feature_index: int, label: str) -> None:
    feature = view.problem.encoding.features[feature_index]
    key = f"field-{feature_index}-{feature.is_category}"
    feature_value = float(view.selection.feature_values[feature_index])

    def store_value() -> None:
        entered_value = st.session_state[key]
        changes = {
            feature.name: np.nan if entered_value in (None, _MISSING_OPTION) else entered_value
        }
        edit_point(view.full_problem, view.selection.row_number, changes)

    value = None if math.isnan(feature_value) else feature_value
    widget_kwargs = {"key": key, "on_change": store_value, "placeholder": "missing", "width": 150}
    if feature.is_category:
        # Missing is an explicit option, because Escape clears a drop-down that accepts None.
        st.session_state[key] = _MISSING_OPTION if value is None else int(value)
        levels = make_option_labels(dict(enumerate(feature.levels)), 10) | {
            _MISSING_OPTION: "(missing)"
        }
        st.selectbox(label, list(levels), 0, levels.__getitem__, **widget_kwargs)  # type: ignore[call-overload]
    else:
        st.session_state[key] = value
        st.number_input(label, value=None, step=1.0, format="%.12g", **widget_kwargs)  # type: ignore[call-overload]
