"""Compare page section: one model's confusion matrix or residuals on the sidebar's split."""

from functools import partial

import numpy as np
import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.evaluation.error_analysis import EvaluationPredictions
from ensemble_core.charts.base.chart import MAX_TICK_LENGTH, MAX_TWO_LINE_TICKS
from ensemble_core.charts.evaluation.error_analysis import (
    MAX_COMPACT_CLASSES,
    MAX_PLOTTED_ROWS,
    make_confusion_cell_chart,
    make_confusion_matrix_chart,
    make_residual_charts,
)
from ensemble_core.experiments.comparison.candidates import Candidate
from ensemble_core.formatting.url_values import parse_value
from ensemble_core.problems.problem import Problem
from pages.components.fallback_model import is_sidebar_model, render_model_button
from pages.components.python_code import (
    with_python,
)
from pages.rendering.plotly_chart import PlotlyPoint, get_clicked_number, render_chart
from pages.sections.compare.thresholds import get_class_options, get_predictions
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.selection import select_row
from pages.state.streamlit_internals import DeltaGenerator
from pages.widgets import controls, navigation, text
from pages.widgets.small_screens import get_scrollable_chart_key


def render_mistakes_section(view: View, candidate: Candidate, toolbar: DeltaGenerator) -> None:
    """Render the errors of `candidate`, with the confusion cell's drop-downs in `toolbar`."""
    problem = view.problem
    predictions = get_predictions(view.problem, candidate)
    spec = candidate.spec or view.spec
    reference = None if candidate.spec else candidate.name
    left, right = st.columns(
        [3, 1] if len(problem.classes) > MAX_COMPACT_CLASSES else 2, gap="medium"
    )
    if problem.is_classification:
        with toolbar:
            cell = _render_cell_selects(problem, predictions)
        actual, predicted = (problem.classes[index] for index in cell)
        arguments = {"actual": actual, "predicted": predicted, "reference": reference}
        with left:
            render_chart(
                with_python(
                    make_confusion_matrix_chart(problem, predictions, cell),
                    ec.plot_confusion_matrix,
                    spec,
                    **arguments,
                ),
                _get_confusion_chart_key(problem),
                _select_cell,
            )
        charts = [
            (
                right,
                with_python(
                    make_confusion_cell_chart(problem, predictions, cell),
                    ec.plot_confusion_matrix,
                    spec,
                    kind="cell",
                    **arguments,
                ),
            )
        ]
        order = predictions.get_cell_indices(*cell)
    else:
        charts = [
            (column, with_python(chart, ec.plot_residuals, spec, kind=kind, reference=reference))
            for column, chart, kind in zip(
                (left, right),
                make_residual_charts(problem, predictions),
                ("actual", "residuals"),
                strict=True,
            )
        ]
        order = np.argsort(-np.abs(predictions.residuals), kind="stable")
    for index, (column, chart) in enumerate(charts):
        with column:
            render_chart(chart, f"rows-{index}", partial(_handle_row_click, is_sidebar_model(spec)))
    if row_numbers := predictions.row_numbers[order].tolist():
        with st.container(horizontal=True, vertical_alignment="center"):
            row_number = _render_row_select(row_numbers)
            render_model_button("See its votes", spec, [url.ROW], partial(_open_votes, row_number))
            if candidate.spec is None:
                text.render_caption(
                    "This model has no trees, so the votes will be the sidebar's model's."
                )
            elif not is_sidebar_model(spec):
                text.render_caption(
                    "This is not the sidebar's model, so a click only chooses the row."
                )


def _render_row_select(row_numbers: list[int]) -> int:
    """Render a drop-down of the first `MOST_ROWS` rows and the clicked row; return its value."""
    offered_rows = row_numbers[:MAX_PLOTTED_ROWS]
    clicked_row = parse_value(session.get_session_state().query_params.get(url.COMPARE_ROW, ""))
    if type(clicked_row) is int and clicked_row in row_numbers:
        offered_rows.append(clicked_row)
    options = {row_number: f"Row {row_number}" for row_number in offered_rows}
    return controls.choose_value(
        controls.render_selectbox,
        url.COMPARE_ROW.resolve(offered_rows[0], options=options),
        "Row to open",
        width=150,
        label_visibility="collapsed",
    )


def _get_confusion_chart_key(problem: Problem) -> str:
    if len(problem.classes) > MAX_COMPACT_CLASSES:
        return "large-confusion"
    if max(map(len, problem.class_names)) > MAX_TICK_LENGTH:
        return get_scrollable_chart_key("confusion", len(problem.classes), MAX_TWO_LINE_TICKS)
    return "confusion"


def _render_cell_selects(problem: Problem, predictions: EvaluationPredictions) -> tuple[int, int]:
    """Render two drop-downs and return the (actual, predicted) class indices."""
    class_options = get_class_options(problem)
    actual, predicted = predictions.most_common_error
    return (
        controls.choose_value(
            controls.render_selectbox,
            url.COMPARE_ACTUAL.resolve(actual, options=class_options),
            "Actual",
            width=150,
        ),
        controls.choose_value(
            controls.render_selectbox,
            url.COMPARE_PREDICTED.resolve(predicted, options=class_options),
            "Predicted",
            width=150,
        ),
    )


def _select_cell(point: PlotlyPoint) -> None:
    cell = point.get("customdata")
    if isinstance(cell, list) and controls.allow_change(url.COMPARE_ACTUAL, url.COMPARE_PREDICTED):
        session.set_params({url.COMPARE_ACTUAL: cell[0], url.COMPARE_PREDICTED: cell[1]})


def _handle_row_click(opens_votes: bool, point: PlotlyPoint) -> None:
    if (row_number := get_clicked_number(point)) is None or not controls.allow_change(
        url.COMPARE_ROW
    ):
        return
    if not opens_votes:
        session.set_params({url.COMPARE_ROW: row_number})
    elif controls.allow_change(url.ROW):
        _open_votes(row_number)


def _open_votes(row_number: int) -> None:
    select_row(row_number)
    navigation.switch_page("votes", scroll_key="votes")
