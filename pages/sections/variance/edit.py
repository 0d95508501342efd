"""Variance page section: a tree and an ensemble before and after editing one training row."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

import ensemble_core as ec
from ensemble_core.charts.base.images import get_target_range
from ensemble_core.charts.base.panels import resize_for_panel
from ensemble_core.charts.variance.row_edit import make_row_edit_charts
from ensemble_core.errors import InputError
from ensemble_core.experiments.variance.perturbations import (
    RowEdit,
    make_label_flip,
)
from ensemble_core.experiments.variance.stability import (
    find_influential_sample,
)
from ensemble_core.formatting.text import make_option_labels
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import ModelSpec, transfer_params
from pages.components.feature_plane import select_clicked_row
from pages.components.point_picker import render_point_editor, render_row_number_input
from pages.components.python_code import (
    describe_changes,
    get_plane_arguments,
    with_python,
)
from pages.rendering.plotly_chart import render_chart
from pages.shell.lesson_panel import get_lesson_panel_height
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change
from pages.state.model_settings import get_changed_params, substitute_spec
from pages.state.selection import make_selection, pin_row
from pages.widgets import controls, text
from pages.widgets.small_screens import get_stacked_chart_key, is_phone

# Hyperparameters that could prevent any split of the ten-row example.
_SIZE_LIMITS = {"min_samples_split", "min_samples_leaf", "ccp_alpha"}
_MAX_TARGET_RANGES = 1000  # how far a new target may lie outside the range, in range widths


def render_animals_button(spec: ModelSpec) -> None:
    """Render a button that loads the ten-animal example and resets the size limits of `spec`.

    The example gives floppy ears and whiskers to the cat with pointy ears, a round face and no
    whiskers.
    """
    example_params: dict[str, str | int] = {
        url.DATA: "animals",
        url.ROW: 6,
        url.POINT: "0:0,2:1",
        url.EDIT_KIND: "move",
    }
    defaults = {
        name: parameter.default
        for name, parameter in spec.parameters.items()
        if name in _SIZE_LIMITS
    }
    unlimited_spec = spec.with_params(**defaults)
    reset_limits = get_changed_params(unlimited_spec)

    def open_animals() -> None:
        if reset_limits:
            substitute_spec(unlimited_spec)
        session.reset_params(Change.DATA)
        session.set_params(example_params)

    label = "Ten animals: change one cat"
    if reset_limits:
        label += " (resets the size limits)"
    help_text = "Loads ten cats and dogs, and gives one cat floppy ears and whiskers."
    changed_params = {*example_params, *reset_limits, url.VARIANCE_SECTION}
    controls.render_button(label, changed_params, open_animals, help=help_text)


def render_edit_section(view: View, sidebar_spec: ModelSpec) -> None:
    """Render a single tree and the ensemble, each fitted before and after one row is edited.

    The single tree takes its hyperparameters from `sidebar_spec`, and the ensemble from
    `view.spec`, which may be a fallback model.
    """
    problem = view.problem
    if problem.n_train < 2:
        raise InputError(
            "There is only one training row. Choose a larger table or training fraction."
        )
    chart_column, side_column = st.columns([2, 1], gap="medium")
    default_criterion = url.EDIT_CRITERION.default if problem.is_classification else "squared_error"
    tree_spec = transfer_params(
        sidebar_spec, "decision_tree", problem.task, criterion=default_criterion
    )
    with side_column:
        edit = _render_edit_controls(view, tree_spec)
    chart_container = chart_column.container()
    with chart_column:
        label = "The single tree splits by"
        criterion = (
            controls.choose_value(controls.render_segmented_control, url.EDIT_CRITERION, label)
            if problem.classes
            else default_criterion
        )
    tree_spec = tree_spec.with_params(criterion=criterion)
    height = 465 - get_lesson_panel_height()
    regions, gains = make_row_edit_charts(
        problem, view.plane, edit, (tree_spec, view.spec), height, is_phone()
    )
    arguments = get_plane_arguments(view) | _get_edit_arguments(problem, edit)
    arguments["single_tree"] = tree_spec
    with chart_container:
        chart = with_python(regions, ec.plot_row_edit, view.spec, **arguments)
        render_chart(chart, get_stacked_chart_key("panels"), select_clicked_row)
    with side_column:
        chart = with_python(gains, ec.plot_row_edit, view.spec, **arguments, kind="gains")
        render_chart(chart, "root")


def _get_edit_arguments(problem: Problem, edit: RowEdit) -> dict[str, Any]:
    """Return the arguments of `plot_row_edit` that describe `edit`."""
    row = {"row": problem.rows[edit.sample_index]}
    if edit.feature_values is None:
        return row | {"remove": True}
    if edit.target_value != problem.y[edit.sample_index]:
        target = problem.classes[int(edit.target_value)] if problem.classes else edit.target_value
        return row | {"target": target}
    original_values = problem.feature_values[edit.sample_index]
    return row | {"values": describe_changes(problem, original_values, edit.feature_values)}


def _render_edit_controls(original_view: View, tree_spec: ModelSpec) -> RowEdit:
    """Render the edit controls and return the edit.

    The edit applies to the selected row. If the user selected no training row, it applies to a row
    with a large influence on `tree_spec`.
    """
    problem = original_view.problem
    view = original_view
    hint = ""
    has_selected_row = url.ROW in session.get_session_state().query_params
    if not has_selected_row or original_view.selection.origin_sample_index >= problem.n_train:
        influential_index = find_influential_sample(
            problem, tree_spec, resize_for_panel(problem, original_view.plane)
        )
        view = replace(
            original_view,
            selection=make_selection(original_view.full_problem, problem, influential_index),
        )
        if has_selected_row:
            hint = f"No model learns from validation row {original_view.selection.row_number}. "
        hint += f"Of a few rows tried, row {view.selection.row_number} changes the tree most."
    if not has_selected_row:
        session.get_session_state().resolved_params[url.ROW] = str(view.selection.row_number)
    sample_index = view.selection.origin_sample_index
    kind = controls.choose_value(
        controls.render_segmented_control, url.EDIT_KIND, "Change", label_visibility="collapsed"
    )
    with st.container(horizontal=True):
        render_row_number_input(original_view if has_selected_row else view, shows_origin=True)
        target_value = (
            _render_target_input(problem, sample_index)
            if kind == "flip"
            else problem.y[sample_index]
        )
    text.render_caption(hint or "Click a point to change another row.")
    if kind == "move":
        needs_scrolling = len(problem.encoding.features) > 4
        with st.container(height=150 if needs_scrolling else "content", border=False):
            render_point_editor(view)
    feature_values = {
        "flip": problem.feature_values[sample_index],
        "move": view.selection.feature_values,
    }.get(kind)
    return RowEdit(sample_index, feature_values, float(target_value))


def _render_target_input(problem: Problem, sample_index: int) -> float:
    """Render the input for a row's new target, and return the value or the class index."""
    default = make_label_flip(problem, sample_index).target_value
    on_change = partial(pin_row, int(problem.rows[sample_index]) + 1)
    if problem.is_classification:
        labels = make_option_labels(dict(enumerate(problem.class_names)), 12)
        other_labels = {
            index: label for index, label in labels.items() if index != problem.y[sample_index]
        }
        parameter = url.EDIT_ANSWER.resolve(int(default), options=other_labels)
        return controls.choose_value(
            controls.render_selectbox, parameter, "Becomes", on_change=on_change
        )
    low, high = get_target_range(problem)
    margin = _MAX_TARGET_RANGES * (high - low)
    parameter = url.EDIT_ANSWER.resolve(default, low=low - margin, high=high + margin)
    step = (high - low) / 10
    number_format = f"%.{problem.get_significant_digits(6)}g"
    return controls.choose_value(
        controls.render_number_input,
        parameter,
        "Becomes",
        on_change=on_change,
        step=step,
        format=number_format,
    )
