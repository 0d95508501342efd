"""Boosting page section: one round, selected with a slider."""

from dataclasses import replace
from functools import partial

import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.boosting.round_summary import (
    find_largest_residual_class,
    list_scored_classes,
    summarize_round,
)
from ensemble_core.charts.boosting.captions import describe_boosting_method, describe_row
from ensemble_core.charts.boosting.rounds import make_round_chart
from ensemble_core.formatting.text import make_option_labels
from ensemble_core.training.model import Model
from pages.components.fallback_model import render_model_button
from pages.components.feature_plane import make_selection_marker, select_clicked_row
from pages.components.point_picker import render_row_number_input
from pages.components.python_code import (
    get_plane_arguments,
    with_python,
)
from pages.components.training_row import choose_training_row
from pages.live.scene import MODEL_SLIDERS, Outputs, Scene, render_play_button, start_scene
from pages.rendering.plotly_chart import render_chart, render_markup
from pages.shell.lesson_panel import get_lesson_panel_height
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import UrlParameter
from pages.state.model_settings import derive_spec
from pages.widgets import controls, navigation, text
from pages.widgets.presentation import get_slider_container
from pages.widgets.small_screens import get_stacked_chart_key, is_phone

_HEIGHT = 490
_STACKED_HEIGHT = 760
_DEFAULT_ROUND = 3  # by this round, the residuals or weights differ between rows
_PLAYED_ROUNDS = (*range(1, 11), 15, 20, 30, 50, 100, 200, 300)


def render_step_section(view: View) -> None:
    """Render the selected round: the residuals or weights, the new tree and the result."""
    model = view.fit_model()
    is_stacked = is_phone()
    chart_key = get_stacked_chart_key("rounds")
    make_outputs = partial(_make_outputs, view.spec.family.name, chart_key, is_stacked)
    outputs = start_scene(Scene(make_outputs, MODEL_SLIDERS | {url.ROUND}), view)
    if is_stacked:
        controls_container, chart_container, text_container = (st.container() for _ in range(3))
    else:
        chart_container, controls_container = st.columns([7, 2], gap="medium")
        text_container = controls_container
    with controls_container:
        round_parameter = _resolve_round(model)
        with get_slider_container():
            round_number = controls.choose_value(controls.render_slider, round_parameter, "Round")
        played_rounds = [number for number in _PLAYED_ROUNDS if number < round_parameter.high]
        render_play_button(url.ROUND, [*played_rounds, round_parameter.high])
        class_index = _choose_class(model)
    with text_container:
        text.render_sentence(describe_boosting_method(model))
        is_used = round_number <= model.ensemble.round_count
        tree_number = summarize_round(model, round_number, class_index).tree_index + 1
        open_page = partial(navigation.switch_page, "tree", {url.TREE: tree_number}, "tree-diagram")
        render_model_button(
            "Open this tree", view.spec, [url.TREE], open_page, disabled=not is_used
        )
        render_row_number_input(choose_training_row(view, model.fit.fitted.n_fitted)[0])
        render_markup("round-row", outputs["round-row"])
    with chart_container:
        render_chart(outputs[chart_key], chart_key, select_clicked_row)


def _make_outputs(family_name: str, chart_key: str, is_stacked: bool, view: View) -> Outputs:
    if view.spec.family.name != family_name:  # a frame starts from the sidebar's view
        view = replace(view, spec=derive_spec(view.spec, family_name))
    model = view.fit_model()
    view, sample_index = choose_training_row(view, model.fit.fitted.n_fitted)
    round_number = session.read_param(_resolve_round(model))
    class_parameter = _resolve_class(model)
    class_index = session.read_param(class_parameter) if class_parameter else None
    summary = summarize_round(model, round_number, class_index)
    height = _STACKED_HEIGHT if is_stacked else _HEIGHT - get_lesson_panel_height()
    chart = make_round_chart(
        model, view.plane, summary, make_selection_marker(view), height, 1 if is_stacked else 2
    )
    label = None if class_index is None else view.problem.classes[class_index]
    arguments = get_plane_arguments(view) | {"label": label}
    is_selected = sample_index == view.selection.sample_index
    row_sentence = describe_row(model, summary, sample_index, is_selected)
    return {
        chart_key: with_python(chart, ec.plot_round, view.spec, round_number, **arguments),
        "round-row": text.format_sentence_html(row_sentence) + text.format_notes_html(model.notes),
    }


def _resolve_round(model: Model) -> UrlParameter[int]:
    round_count = model.fitted_round_count
    return url.ROUND.resolve(min(_DEFAULT_ROUND, round_count), high=round_count)


def _resolve_class(model: Model) -> UrlParameter[int] | None:
    """Return the declaration of the class whose tree is shown, or None if there is no choice."""
    if not (class_indices := list_scored_classes(model)):
        return None
    options = make_option_labels(
        {index: model.problem.class_names[index] for index in class_indices}
    )
    return url.ROUND_CLASS.resolve(find_largest_residual_class(model), options=options)


def _choose_class(model: Model) -> int | None:
    """Render the class drop-down and return the class index, or None if there is no choice."""
    if not (parameter := _resolve_class(model)):
        return None
    help_text = "Each round grows one tree a class. The result holds all of them."
    return controls.choose_value(controls.render_selectbox, parameter, "Tree for", help=help_text)
