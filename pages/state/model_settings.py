"""The model's URL parameters: serialization, and the values that each family keeps or inherits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from ensemble_core.formatting.url_values import parse_value, serialize_value
from ensemble_core.training.families import ModelSpec, make_spec, transfer_params
from ensemble_core.training.parameters import MAX_DEPTH, N_ESTIMATORS, RANDOM_STATE, Parameter
from pages.state import session
from pages.state import url_parameters as url
from pages.state.url_parameters import MODEL_PARAMS

SHARED_PARAMETERS = (N_ESTIMATORS.name, MAX_DEPTH.name, RANDOM_STATE.name)
_SIZE_LIMITS = ("min_samples_split", "min_samples_leaf", "max_leaf_nodes", "ccp_alpha")


@dataclass
class _ModelHistory:
    """Saved model parameters that are not in effect. Each dict includes `model`."""

    by_family: dict[str, dict[str, str]] = field(default_factory=dict)
    restore_point: dict[str, str] | None = None  # the user's model before `substitute_spec`
    substitute: dict[str, str] | None = None  # what `substitute_spec` wrote


def serialize_parameter(parameter: Parameter, value: Any) -> str:
    """Return `value` as URL text. "No limit" is "none" for both scikit-learn and XGBoost."""
    return "none" if parameter.format_value(value) == "no limit" else serialize_value(value)


def parse_parameter(parameter: Parameter, text: str) -> Any:
    """Invert `serialize_parameter`. Raise ValueError if `parameter` rejects the value."""
    matches = [
        value for value in parameter.choices if serialize_parameter(parameter, value) == text
    ]
    return matches[0] if matches else parameter.validate_value(parse_value(text))


def get_family_name() -> str:
    """Return the unvalidated `model` parameter, or its default if it is absent."""
    return session.get_session_state().query_params.get(url.MODEL, url.MODEL.default)


def derive_spec(spec: ModelSpec, family: str) -> ModelSpec:
    """Return `family` with the tree count, seed, and non-default depth and size limits of `spec`.

    The result ignores the session's history, so that a copied link reproduces it.
    """
    names = {RANDOM_STATE.name} | {
        name
        for name in (MAX_DEPTH.name, *_SIZE_LIMITS)
        if name in spec.values and spec.values[name] != spec.parameters[name].default
    }
    derived = transfer_params(spec, family, spec.task, names)
    if not derived.is_ensemble:
        return derived
    # A single tree has no tree count, but the sidebar's slider keeps one.
    slider_count = int(session.get_session_state().resolved_params[N_ESTIMATORS.name])
    return derived.with_params(n_estimators=spec.values.get(N_ESTIMATORS.name, slider_count))


def switch_family(previous: str, family: str, initial: ModelSpec | None = None) -> None:
    """Save the parameters of `previous`, and restore those of `family`.

    On its first use, `family` gets `initial`, or else the shared parameters that the user set.
    """
    current = _read_model_params() | {url.MODEL: previous}
    history = _get_history()
    initial_params = (
        _make_url_params(initial)
        if initial
        else _select_inherited_params(current) | {url.MODEL: family}
    )
    _save_family_params(current)
    history.restore_point = history.substitute = None
    _write_model_params(history.by_family.get(family, initial_params))


def apply_spec(spec: ModelSpec) -> None:
    """Make `spec` the sidebar's model. Call from a widget callback."""
    if spec.family.name != get_family_name():
        switch_family(get_family_name(), spec.family.name)
    _write_model_params(_make_url_params(spec))


def substitute_spec(spec: ModelSpec) -> None:
    """Apply a model that the user did not configure, and keep a restore point.

    Call from a widget callback. Unless the user then changes it, `spec` does not replace the saved
    parameters of its family.
    """
    current = _read_model_params()
    history = _get_history()
    if current != history.substitute:
        history.restore_point = current
    _save_family_params(current)
    history.substitute = _make_url_params(spec)
    _write_model_params(history.substitute)


def get_restore_point() -> dict[str, str] | None:
    """Return the parameters that `substitute_spec` replaced, unless they are in effect again."""
    restore_point = _get_history().restore_point
    return restore_point if restore_point and restore_point != _read_model_params() else None


def restore_model() -> None:
    """Undo `substitute_spec`. Call from a widget callback."""
    if restore_point := get_restore_point():
        switch_family(get_family_name(), restore_point[url.MODEL])
        _write_model_params(restore_point)


def get_changed_params(spec: ModelSpec) -> set[str]:
    """Return the names of the sidebar's parameters to which `spec` gives another value."""
    resolved_params = session.get_session_state().resolved_params
    values = _serialize_spec(spec) | {url.MODEL: spec.family.name}
    return {name for name, text in values.items() if resolved_params.get(name, text) != text}


def _select_inherited_params(source: Mapping[str, str]) -> dict[str, str]:
    """Select what another family inherits. Other names, such as max_features, differ in meaning."""
    return {name: source[name] for name in SHARED_PARAMETERS if name in source}


def _serialize_spec(spec: ModelSpec) -> dict[str, str]:
    return {
        name: serialize_parameter(spec.parameters[name], value)
        for name, value in spec.values.items()
    }


def _make_url_params(spec: ModelSpec) -> dict[str, str]:
    """Return the URL parameters that select `spec`.

    Defaults that the user never set are omitted, or another family would inherit them as explicit
    choices.
    """
    state = session.get_session_state()
    values = _serialize_spec(spec)
    defaults = _serialize_spec(make_spec(spec.family.name, spec.task))
    defaults[N_ESTIMATORS.name] = str(N_ESTIMATORS.default)
    defaults[RANDOM_STATE.name] = state.resolved_params[
        RANDOM_STATE.name
    ]  # the data set's, unless set
    explicit = _select_inherited_params(state.query_params)
    if spec.family.name != get_family_name():
        explicit.pop(MAX_DEPTH.name, None)
    changed = {
        name: text for name, text in values.items() if name in explicit or text != defaults[name]
    }
    return explicit | changed | {url.MODEL: spec.family.name}


def _read_model_params() -> dict[str, str]:
    params = session.get_session_state().query_params
    model_params = {name: text for name, text in params.items() if name in MODEL_PARAMS}
    return model_params | {url.MODEL: get_family_name()}


def _write_model_params(params: Mapping[str, str]) -> None:
    session.drop_params(*(MODEL_PARAMS - params.keys()))
    session.set_params(params)


def _save_family_params(params: dict[str, str]) -> None:
    history = _get_history()
    if params != history.substitute:
        history.by_family[params[url.MODEL]] = params


def _get_history() -> _ModelHistory:
    if (
        not session.get_session_state().renders_widgets
    ):  # a headless session must not modify `st.session_state`
        return _ModelHistory()
    return st.session_state.setdefault("shelved", _ModelHistory())  # a lesson step clears this key
