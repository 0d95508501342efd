"""Substitute another model family on a page that does not support the sidebar's model."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import streamlit as st

from ensemble_core.training.families import ModelSpec
from pages.components.refit_notice import require_trained_model
from pages.sidebar.view import View, get_current_view
from pages.state.model_settings import derive_spec, get_changed_params, substitute_spec
from pages.widgets import controls, text


def apply_fallback_model(view: View, is_supported: bool, fallback_family: str, reason: str) -> View:
    """Return `view`, with a fallback model if the page does not support its model.

    A fallback also renders a note, and a button that makes it the sidebar's model.

    Parameters
    ----------
    view : View
        The sidebar's view.
    is_supported : bool
        Whether the page supports `view.spec`. If True, `view` is returned unchanged.
    fallback_family : str
        Name of the model family to substitute.
    reason : str
        Follows the model's label in the note, such as "draws no bootstrap samples".
    """
    if is_supported:
        return view
    require_trained_model(
        view, f"{view.spec.family.label} {reason}, so this page needs a model trained here."
    )
    spec = derive_spec(view.spec, fallback_family)
    with st.container(horizontal=True, vertical_alignment="center"):
        text.render_notes(
            [f"{view.spec.family.label} {reason}, so this page shows {spec.family.label}."]
        )
        changed_params = get_changed_params(spec)
        controls.render_button(
            "Use it in the sidebar", changed_params, lambda: substitute_spec(spec)
        )
    return replace(view, spec=spec)


def is_sidebar_model(spec: ModelSpec) -> bool:
    """Return whether `spec` equals the model that is configured in the sidebar."""
    return spec.key == get_current_view().spec.key


def render_model_button(
    label: str,
    spec: ModelSpec,
    changed_params: Iterable[str],
    on_click: Callable[[], None] = lambda: None,
    disabled: bool = False,
) -> None:
    """Render a button whose action needs `spec` to be the sidebar's model.

    If `spec` is another model, the button puts it in the sidebar, and its label says so.
    `changed_params` names the URL parameters that `on_click` sets; the button is omitted if the
    link hides one of them.
    """
    if is_sidebar_model(spec):
        return controls.render_button(label, changed_params, on_click, disabled=disabled)

    def substitute_model() -> None:
        substitute_spec(spec)
        on_click()

    is_same_family = spec.family is get_current_view().spec.family
    effect = "replaces your settings of" if is_same_family else "switches to"
    return controls.render_button(
        f"{label} ({effect} {spec.family.label})",
        {*changed_params, *get_changed_params(spec)},
        substitute_model,
        disabled=disabled,
        help="Changes the sidebar's model. A button under Model then restores yours.",
        wrap=True,  # a truncated label would not state the effect
    )
