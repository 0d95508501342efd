"""The Compare page's candidates: the default models, the pinned models and the sidebar's.

The URL parameter `compare_pins` has the format "family,parameter:value,...;family,...".
"""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from ensemble_core.errors import InputError
from ensemble_core.experiments.comparison.candidates import (
    Candidate,
    describe_spec,
    get_changed_params,
    make_default_candidates,
    make_default_spec,
    make_tree_candidate,
)
from ensemble_core.formatting.text import format_list
from ensemble_core.formatting.url_values import parse_value, serialize_value
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import ModelSpec
from ensemble_core.training.parameters import RANDOM_STATE
from pages.components.python_code import (
    refer_to_model,
)
from pages.sidebar.view import get_current_view
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change
from pages.state.url_parameters import MAX_TREE_COUNT
from pages.widgets import controls, text

MAX_PINS = 6
_OPTIONAL_FAMILIES = ("gradient_boosting", "hist_gradient_boosting")
_MAX_OPTIONAL_SECONDS = 2.0  # for one fit
_SEED_NAME = RANDOM_STATE.name


def read_candidates(sidebar_spec: ModelSpec) -> list[Candidate]:
    """Return the default candidates, the pins, and the sidebar's model unless it is among them.

    An imported model is the only candidate, since the others would need training rows.
    """
    if sidebar_spec.is_imported:
        return [make_tree_candidate("sidebar", sidebar_spec.family.label, sidebar_spec)]
    candidates = make_default_candidates(sidebar_spec.task, sidebar_spec.values[_SEED_NAME])
    for pin_number, spec in enumerate(_read_pins(sidebar_spec), 1):
        candidates.append(
            make_tree_candidate(f"pin{pin_number}", f"Pin {pin_number}: {spec.family.label}", spec)
        )
    if not any(_has_spec(candidate, sidebar_spec) for candidate in candidates):
        candidates.append(
            make_tree_candidate("sidebar", f"Yours: {sidebar_spec.family.label}", sidebar_spec)
        )
    return candidates


def render_candidate_select(candidates: list[Candidate], sidebar_spec: ModelSpec) -> Candidate:
    """Render a drop-down of `candidates` and return the selected one, by default the sidebar's."""
    sidebar_candidate = next(
        candidate for candidate in candidates if _has_spec(candidate, sidebar_spec)
    )
    labels = {candidate.name: candidate.label for candidate in candidates}
    name = controls.choose_value(
        controls.render_selectbox,
        url.COMPARE_MODEL.resolve(sidebar_candidate.name, options=labels),
        "Model to examine",
        width=200,
    )
    return candidates[list(labels).index(name)]


def render_pin_controls(sidebar_spec: ModelSpec) -> None:
    """Render a button that pins `sidebar_spec`, and a popover with a button to remove each pin."""
    pins = _read_pins(sidebar_spec)
    if not controls.should_render(url.COMPARE_PINS, "Pins"):
        return
    is_pinned = any(pin.key == sidebar_spec.key for pin in pins)
    st.button(
        "Pin the sidebar's model",
        on_click=_add_pin,
        args=(pins, sidebar_spec),
        disabled=is_pinned or len(pins) >= MAX_PINS,
        help=f"Keeps these settings in the comparison while you try others; up to {MAX_PINS}.",
    )
    if not pins:
        return
    with st.popover("Pins"):  # a row of buttons would push the verdict off the screen
        for pin_number, pin in enumerate(pins, 1):
            label = text.escape_markdown(f"Unpin {pin_number}: {describe_spec(pin)}")
            st.button(label, on_click=_remove_pin, args=(pins, pin_number))


def get_models_arguments(candidates: Sequence[Candidate]) -> dict[str, Any]:
    """Return the arguments `models` and `random_state` of `compare` that give `candidates`."""
    sidebar_spec = get_current_view().spec
    seed = sidebar_spec.values[_SEED_NAME]
    default_names = [each.name for each in make_default_candidates(sidebar_spec.task, seed)]
    models = [
        each.name if each.name in default_names else refer_to_model(each.spec)
        for each in candidates
    ]
    return {"models": None if models == default_names else models, "random_state": seed}


def omit_slow_boosters(
    candidates: list[Candidate], problem: Problem, sidebar_spec: ModelSpec
) -> tuple[list[Candidate], str]:
    """Return `candidates` without scikit-learn's default boosters if they are slow, and a note.

    With many classes they would take longer than all the other models together. The note is empty
    if no candidate is omitted.
    """
    omitted = [
        candidate
        for candidate in candidates
        if candidate.name in _OPTIONAL_FAMILIES
        and not _has_spec(candidate, sidebar_spec)
        and candidate.make_job(problem).estimated_seconds > _MAX_OPTIONAL_SECONDS
    ]
    labels = format_list(candidate.label for candidate in omitted)
    note = f"Left out, as slow on this table: {labels}. Choose or pin a model to include it."
    return [each for each in candidates if each not in omitted], note if omitted else ""


def _has_spec(candidate: Candidate, spec: ModelSpec) -> bool:
    return candidate.spec is not None and candidate.spec.key == spec.key


def _read_pins(sidebar_spec: ModelSpec) -> list[ModelSpec]:
    def parse_pin(serialized: str) -> ModelSpec:
        family, *pairs = map(str.strip, serialized.split(","))
        values = {name: parse_value(value) for name, value in (pair.split(":") for pair in pairs)}
        try:
            spec = make_default_spec(
                family, sidebar_spec.task, sidebar_spec.values[_SEED_NAME]
            ).with_params(**values)
        except InputError:
            raise ValueError(serialized) from None
        if spec.round_count > MAX_TREE_COUNT:
            raise ValueError(serialized)
        return spec

    def parse_pins(serialized: str) -> list[ModelSpec]:
        return [parse_pin(part) for part in serialized.split(";")[:MAX_PINS] if part]

    return session.read_param(url.COMPARE_PINS, parse_pins, _serialize_pins)


def _serialize_pins(pins: list[ModelSpec]) -> str:
    def serialize_pin(spec: ModelSpec) -> str:
        values = get_changed_params(spec) | {_SEED_NAME: spec.values[_SEED_NAME]}
        return ",".join(
            [
                spec.family.name,
                *(f"{name}:{serialize_value(value)}" for name, value in values.items()),
            ]
        )

    return ";".join(map(serialize_pin, pins))


def _add_pin(pins: list[ModelSpec], spec: ModelSpec) -> None:
    session.set_params({url.COMPARE_PINS: _serialize_pins([*pins, spec])})
    name = f"pin{len(pins) + 1}"
    _rename_candidates({name: None, "sidebar": name})


def _remove_pin(pins: list[ModelSpec], pin_number: int) -> None:
    session.set_params(
        {url.COMPARE_PINS: _serialize_pins(pins[: pin_number - 1] + pins[pin_number:])}
    )
    shifted_names = {
        f"pin{later_number}": f"pin{later_number - 1}"
        for later_number in range(pin_number + 1, len(pins) + 1)
    }
    _rename_candidates({f"pin{pin_number}": None, **shifted_names})


def _rename_candidates(new_names: Mapping[str, str | None]) -> None:
    """Update the URL parameters that name a candidate, because pins are named by index.

    `new_names` maps an old name to its new name, or to None to reset the parameter.
    """
    for url_parameter in url.get_reset_params(Change.PINS):
        if (
            name := session.get_session_state().query_params.get(url_parameter, "")
        ) not in new_names:
            continue
        if new_names[name] is None:
            session.drop_params(url_parameter)
        else:
            session.set_params({url_parameter: new_names[name]})
