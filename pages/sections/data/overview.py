"""Data page section: the target, the split, data quality warnings and the first rows."""

from functools import partial

import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.data_quality.checks import find_data_quality_warnings
from ensemble_core.analysis.data_quality.distributions import make_preview
from ensemble_core.charts.data_quality.columns import make_target_chart
from ensemble_core.config import load_config
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import abbreviate_uniquely, format_count, truncate_middle
from ensemble_core.problems.problem import Problem
from ensemble_core.tables.table import Table
from pages.components.python_code import (
    refer_to_full_problem,
    with_python,
)
from pages.rendering.plotly_chart import render_chart
from pages.sections.data.detected_codes import render_detected_codes
from pages.sections.data.split import (
    render_split_comparison,
    render_split_controls,
    render_weight_suggestion,
)
from pages.sidebar.read_options import serialize_missing_codes
from pages.sidebar.target import (
    TEST_SET_FRACTION,
    pin_target,
    read_column_numbers,
)
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change
from pages.widgets import controls, text
from pages.widgets.small_screens import get_scrollable_chart_key


def render_overview_section(view: View) -> None:
    """Render the target's distribution, the split controls, warnings and a table preview."""
    problem = view.full_problem
    chart_column, controls_column = st.columns([5, 4], gap="medium")
    with chart_column:
        chart = get_or_compute((*problem.key, "target chart"), lambda: make_target_chart(problem))
        chart = with_python(chart, ec.plot_target, refer_to_full_problem(view))
        render_chart(chart, get_scrollable_chart_key("target", len(problem.classes)))
    with controls_column:
        _render_task_control(problem)
        render_split_controls(view)
        _render_split_plan_controls(problem)
    _render_quality_warnings(view)
    render_detected_codes(view.source)
    render_weight_suggestion(view)
    comparison_container = st.container()
    notes = [note for note in problem.notes if note != problem.sample_note]  # shown in the banner
    if problem.table.notes:
        note_count = format_count(len(problem.table.notes), "note")
        notes.append(f'See "How it was read" for {note_count} on the file.')
    text.render_notes(notes)
    render_table_preview(problem)
    with comparison_container:  # rendered last, because it blocks on fits
        render_split_comparison(view)


def render_table_preview(problem: Problem) -> None:
    """Render the first rows that `problem` uses."""
    rows = get_or_compute((*problem.key, "preview"), lambda: make_preview(problem))
    omitted_column_count = len(problem.table.roles) - (rows.shape[1] - 1)
    text.render_heading(
        f"The first {format_count(len(rows), 'row')} in use"
        + (
            f", without {format_count(omitted_column_count, 'further column')}"
            if omitted_column_count
            else ""
        )
    )
    with st.container(key="preview"):
        text.render_table(rows.rename(columns=abbreviate_uniquely(rows.columns, 44)))


def _render_task_control(problem: Problem) -> None:
    controls.render_segmented_control(
        url.TASK,
        text.escape_markdown(f"Predict {truncate_middle(problem.target)} by"),
        problem.task,
        disabled=problem.table.frame[problem.target].dtype.kind not in "if",
        help="Classification picks a label and regression gives a number. "
        "Choose the target in the sidebar.",
    )


def _render_split_plan_controls(problem: Problem) -> None:
    plan = problem.plan
    with st.container(horizontal=True, gap="medium"):
        controls.render_slider(
            url.TRAIN_SIZE,
            "Training fraction",
            plan.train_size,
            step=0.05,
            format="percent",
            help="Of the rows outside the test set. The rest are validation rows.",
        )
        help_text = "Decides which rows are sampled, trained on and validated."
        controls.render_number_input(
            url.SPLIT_SEED, "Split seed", plan.seed, help=help_text, width=130
        )
    controls.render_toggle(
        url.STRATIFY,
        "Stratify",
        plan.stratify,
        disabled=not problem.is_classification or problem.split_strategy == "time",
        help="Keeps the class proportions equal in each part of the split.",
    )
    controls.render_toggle(
        url.SEALED,
        f"Reserve {TEST_SET_FRACTION:.0%} of the rows as a test set",
        bool(plan.test_size),
        help="Every slider move tunes the model to the validation rows a little. "
        "The test set stays out of every chart and score, for one final evaluation.",
    )
    if len(problem.table.frame) > load_config().sample_rows:
        controls.choose_value(controls.render_toggle, url.ALL_ROWS, "Use all rows, not a sample")


def _render_quality_warnings(view: View) -> None:
    problem = view.full_problem
    source = view.source
    warnings = find_data_quality_warnings(problem)
    if not warnings:
        text.render_caption(
            "The checks for a column that gives away the target, for copied rows and for rare "
            "classes found nothing. They cannot tell whether a feature is known only after the "
            "outcome, or whether rows are related in a way that no column shows."
        )
    for index, warning in enumerate(warnings):
        if warning.missing_code and source.base_table:
            label = f"Read {warning.missing_code} as missing"
            url_parameter: str = url.MISSING_CODES
            on_click = partial(
                _set_missing_codes,
                source.base_table,
                [*source.options.missing_codes, warning.missing_code],
            )
        elif 0 < len(warning.columns) < len(problem.encoding.source_columns):
            label = f"Leave out {format_count(len(warning.columns), 'column')}"
            url_parameter = url.LEFT_OUT
            on_click = partial(_exclude_columns, problem, warning.columns)
        else:
            text.render_notes([warning.message])
            continue
        message_column, button_column = st.columns([4, 1], vertical_alignment="center")
        with message_column:
            text.render_notes([warning.message])
        with button_column:
            controls.render_button(label, [url_parameter], on_click, key=f"mend-{index}")


def _set_missing_codes(original_table: Table, codes: list[str]) -> None:
    session.set_params({url.MISSING_CODES: serialize_missing_codes(original_table, codes)})
    pin_target()


def _exclude_columns(problem: Problem, columns: tuple[str, ...]) -> None:
    new_numbers = [problem.table.frame.columns.get_loc(name) + 1 for name in columns]
    numbers = read_column_numbers(url.LEFT_OUT, problem.table) + new_numbers
    session.set_params({url.LEFT_OUT: ",".join(map(str, numbers))})
    session.reset_params(Change.FEATURES)
