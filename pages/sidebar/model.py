"""The sidebar's model controls, generated from each family's parameter declarations."""

from functools import partial
from typing import Any

import streamlit as st

from ensemble_core.problems.problem import Task
from ensemble_core.training.families import FAMILIES, ModelSpec, get_task_families, make_spec
from ensemble_core.training.parameters import MAX_DEPTH, N_ESTIMATORS, RANDOM_STATE, Parameter
from pages.state import session
from pages.state import url_parameters as url
from pages.state.model_settings import (
    SHARED_PARAMETERS,
    get_family_name,
    get_restore_point,
    parse_parameter,
    restore_model,
    serialize_parameter,
    switch_family,
)
from pages.widgets import controls
from pages.widgets.presentation import get_slider_container


def choose_model(task: Task, seed: int) -> ModelSpec:
    """Render the model controls and return their spec. `seed` is the default `random_state`."""
    name = _choose_family(task)
    declared = FAMILIES[name].parameters[task]
    is_single_tree = N_ESTIMATORS.name not in declared
    with get_slider_container():
        tree_count = controls.choose_value(
            controls.render_slider,
            url.N_ESTIMATORS,
            N_ESTIMATORS.label,
            help=N_ESTIMATORS.help,
            disabled=is_single_tree,
        )
        values = {MAX_DEPTH.name: _choose_value(declared[MAX_DEPTH.name], is_open=True)}
    if not is_single_tree:
        values[N_ESTIMATORS.name] = tree_count
    family_parameters = [
        parameter for parameter in declared.values() if parameter.name not in SHARED_PARAMETERS
    ]
    # A closed expander's widgets would cost time on every slider move.
    expander = (
        st.expander("More", key="more", on_change="rerun")
        if session.get_session_state().renders_widgets
        else None
    )
    if expander is not None and expander.open:
        with expander:
            values |= _choose_advanced_values(family_parameters, seed, is_open=True)
    else:
        values |= _choose_advanced_values(family_parameters, seed, is_open=False)
    return make_spec(name, task, **values)


def _choose_family(task: Task) -> str:
    labels = {name: family.label for name, family in get_task_families(task).items()}
    if (requested := get_family_name()) in FAMILIES and requested not in labels:
        session.add_notice(
            f"{FAMILIES[requested].label} is not offered for {task}, so this is a forest."
        )
        switch_family(requested, url.MODEL.default)

    def handle_change() -> None:
        switch_family(name, get_family_name())

    help_text = "One tree, many averaged trees, or boosted trees that correct earlier errors."
    name = controls.choose_value(
        controls.render_selectbox,
        url.MODEL.resolve(options=labels),
        "Model",
        on_change=handle_change,
        help=help_text,
    )
    if (restore_point := get_restore_point()) and restore_point[url.MODEL] in labels:
        label = f"Restore your {labels[restore_point[url.MODEL]]}"
        changes = [url.MODEL] if restore_point[url.MODEL] != name else []
        help_text = "Returns to the model and parameters that a button on a page replaced."
        controls.render_button(label, changes, restore_model, help=help_text)
    return name


def _choose_advanced_values(
    family_parameters: list[Parameter], seed: int, is_open: bool
) -> dict[str, Any]:
    """Return the values of `family_parameters` and the seed; render them if `is_open`."""
    values = {parameter.name: _choose_value(parameter, is_open) for parameter in family_parameters}
    url_parameter = url.RANDOM_STATE.resolve(seed)
    random_state = session.read_param(url_parameter)
    if controls.should_render(url_parameter, RANDOM_STATE.label) and is_open:
        controls.render_number_input(
            url_parameter, RANDOM_STATE.label, random_state, help=RANDOM_STATE.help
        )
    return values | {RANDOM_STATE.name: random_state}


def _choose_value(parameter: Parameter, is_open: bool) -> Any:
    """Return the value of `parameter`, and render its widget if `is_open`."""
    value = session.read_param(
        url.HYPERPARAMETERS[parameter.name].resolve(parameter.default),
        partial(parse_parameter, parameter),
        partial(serialize_parameter, parameter),
    )
    if controls.should_render(parameter.name, parameter.label) and is_open:
        _render_value_widget(parameter, value)
    return value


def _render_value_widget(parameter: Parameter, value: Any) -> None:
    name = parameter.name
    label = parameter.label
    help_text = f"{parameter.help} (`{name}`)"
    if isinstance(parameter.default, bool):
        st.toggle(label, help=help_text, **controls.bind_widget(name, value))
        return
    labels = {
        serialize_parameter(parameter, option): parameter.format_value(option)
        for option in parameter.get_choices_including(value)
    }
    text = serialize_parameter(parameter, value)
    if isinstance(parameter.choices[0], str):
        binding = controls.bind_widget(name, text)
        st.selectbox(label, list(labels), format_func=labels.__getitem__, help=help_text, **binding)
    else:
        controls.render_text_slider(name, label, labels, text, help=help_text)
