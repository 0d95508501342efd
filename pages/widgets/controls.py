"""Widgets that each display and change one URL parameter.

A `render_*` function is given the `value` to display, which `session.read_param` returns;
`choose_value` does both. `label` and `help` are Markdown, so pass user-supplied text through
`escape_markdown`. `on_change` runs after the parameter is updated. `widget_kwargs` are passed to
the Streamlit widget. A hidden control renders nothing.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import streamlit as st

from ensemble_core.formatting.text import format_list
from ensemble_core.formatting.url_values import serialize_value
from pages.state import session
from pages.state.declaration import UrlParameter
from pages.state.session import SliderBinding
from pages.widgets.text import escape_markdown

ChangeCallback = Callable[[], None] | None

_KEY_PREFIX = "control-"


def choose_value[T](
    render: Callable[..., None], parameter: UrlParameter[T], label: str, **render_kwargs: Any
) -> T:
    """Read `parameter`, display its value with the function `render`, and return the value."""
    value = session.read_param(parameter)
    render(parameter, label, value, **render_kwargs)
    return value


def choose_section(parameter: UrlParameter[str], exclude: str | None = None) -> str:
    """Render a page's section tabs, except `exclude`, and return the selected one.

    Unlike with `st.tabs`, only the selected section runs, and a link can open it.
    """
    options = {value: label for value, label in parameter.options.items() if value != exclude}
    parameter = parameter.resolve(next(iter(options)), options=options)
    return choose_value(
        render_segmented_control, parameter, "Section", label_visibility="collapsed"
    )


def render_selectbox[T](
    parameter: UrlParameter[T],
    label: str,
    value: T,
    on_change: ChangeCallback = None,
    **widget_kwargs: Any,
) -> None:
    """Render a drop-down of `parameter.options`."""
    _render_choice_widget(
        st.selectbox, parameter, label, parameter.options, value, on_change, widget_kwargs
    )


def render_segmented_control[T](
    parameter: UrlParameter[T],
    label: str,
    value: T,
    on_change: ChangeCallback = None,
    **widget_kwargs: Any,
) -> None:
    """Render a segmented control of `parameter.options`."""
    options = {option: escape_markdown(text) for option, text in parameter.options.items()}
    widget_kwargs["required"] = True
    _render_choice_widget(
        st.segmented_control, parameter, label, options, value, on_change, widget_kwargs
    )


def render_select_slider[T](
    parameter: UrlParameter[T],
    label: str,
    value: T,
    on_change: ChangeCallback = None,
    **widget_kwargs: Any,
) -> None:
    """Render a slider over `parameter.options`."""
    _render_choice_widget(
        st.select_slider, parameter, label, parameter.options, value, on_change, widget_kwargs
    )


def render_multiselect[T](
    parameter: UrlParameter[list[T]], label: str, value: list[T], **widget_kwargs: Any
) -> None:
    """Render a multiselect of `parameter.options`. No serialized option may contain a comma."""
    if should_render(parameter, label):
        labels = {serialize_value(option): text for option, text in parameter.options.items()}
        binding = bind_widget(parameter, list(map(serialize_value, value)), None, ",".join)
        st.multiselect(
            label, list(labels), format_func=labels.__getitem__, **binding, **widget_kwargs
        )


def render_slider[T](
    parameter: UrlParameter[T],
    label: str,
    value: T,
    on_change: ChangeCallback = None,
    key_suffix: str = "",
    **widget_kwargs: Any,
) -> None:
    """Render a slider between the bounds of `parameter`, unless they are equal.

    `key_suffix` distinguishes a second slider for the same parameter.
    """
    if should_render(parameter, label) and parameter.low < parameter.high:
        binding = bind_widget(parameter, value, on_change, key_suffix=key_suffix)
        position: Any = value
        session.get_session_state().sliders.append(
            SliderBinding(binding["key"], str(parameter), position, parameter.low, parameter.high)
        )
        st.slider(label, parameter.low, parameter.high, **binding, **widget_kwargs)


def render_text_slider(
    name: str,
    label: str,
    labels: Mapping[str, str],
    text: str,
    key_suffix: str = "",
    **widget_kwargs: Any,
) -> None:
    """Render a slider over the URL texts in `labels`, at `text`. Check `should_render` first."""
    binding = bind_widget(name, text, key_suffix=key_suffix)
    texts = list(labels)
    session.get_session_state().sliders.append(
        SliderBinding(binding["key"], str(name), texts.index(text), 0, len(texts) - 1, texts)
    )
    st.select_slider(label, texts, format_func=labels.__getitem__, **binding, **widget_kwargs)


def render_number_input[T](
    parameter: UrlParameter[T],
    label: str,
    value: T,
    on_change: ChangeCallback = None,
    **widget_kwargs: Any,
) -> None:
    """Render a number input with the bounds of `parameter`."""
    if should_render(parameter, label):
        binding = bind_widget(parameter, value, on_change)
        st.number_input(label, parameter.low, parameter.high, **binding, **widget_kwargs)


def render_toggle(
    parameter: UrlParameter[bool],
    label: str,
    value: bool,
    on_change: ChangeCallback = None,
    **widget_kwargs: Any,
) -> None:
    """Render a toggle."""
    if should_render(parameter, label):
        st.toggle(label, **bind_widget(parameter, value, on_change), **widget_kwargs)


def should_render(name: str, label: str) -> bool:
    """Register the control's `label`, and return whether to render the control.

    The result is False in a headless session, and if the link hides the control, as for an
    exercise.
    """
    state = session.get_session_state()
    state.control_labels[str(name)] = label
    return state.renders_widgets and name not in session.get_hidden_controls()


def is_hidden(*names: str) -> bool:
    """Return whether the link hides the control of any parameter in `names`."""
    return not set(names).isdisjoint(session.get_hidden_controls())


def render_button(
    label: str, changes: Iterable[str], on_click: Callable[[], None], **widget_kwargs: Any
) -> None:
    """Render a button that changes the parameters in `changes`, unless the link hides one."""
    if not is_hidden(*changes):
        st.button(label, on_click=on_click, **widget_kwargs)


def allow_change(*names: str) -> bool:
    """Return False, with a notice, if the link hides any of `names`. For chart callbacks."""
    if hidden := [name for name in names if is_hidden(name)]:
        session.add_notice(
            f"This link hides {format_list(hidden)}, so that click changes nothing. "
            "“Show hidden controls” is under Copy link."
        )
    return not hidden


def get_widget_key(name: str) -> str:
    """Return the widget key of the parameter `name`."""
    return _KEY_PREFIX + name


def reset_widgets() -> None:
    """Delete the state of every bound widget, so that `bind_widget` sets each value again."""
    for key in [key for key in st.session_state if str(key).startswith(_KEY_PREFIX)]:
        del st.session_state[key]


def bind_widget(
    name: str,
    widget_value: Any,
    on_change: ChangeCallback = None,
    serialize: Callable[[Any], str] = serialize_value,
    key_suffix: str = "",
) -> dict[str, Any]:
    """Return the keyword arguments that bind a Streamlit widget to a URL parameter.

    Parameters
    ----------
    name : str
        The parameter that the widget's changes are written to.
    widget_value : Any
        The value that the widget must display.
    on_change : callable, optional
        Called after the parameter is updated.
    serialize : callable
        Converts the widget's value to URL text.
    key_suffix : str
        Distinguishes a second widget for the same parameter.

    Returns
    -------
    dict
        The widget's `key` and `on_change` arguments.
    """
    key = get_widget_key(name + key_suffix)

    def handle_change() -> None:
        if key not in st.session_state:  # a late event from a widget that has left the page
            return
        session.set_params({name: serialize(st.session_state[key])})
        if on_change:
            on_change()

    # Assigning on every rerun would reset a slider that the user is already dragging again.
    if key not in st.session_state or st.session_state[key] != widget_value:
        st.session_state[key] = widget_value
    return {"key": key, "on_change": handle_change}


def _render_choice_widget(
    widget: Callable[..., Any],
    name: str,
    label: str,
    options: Mapping[Any, str],
    value: Any,
    on_change: ChangeCallback,
    widget_kwargs: dict[str, Any],
) -> None:
    if should_render(name, label):
        labels = {serialize_value(option): text for option, text in options.items()}
        widget_value = serialize_value(value)
        binding = bind_widget(name, widget_value, on_change)
        store_choice = binding["on_change"]

        def handle_change() -> None:
            # A segmented control reports None if a rerun starts while the browser remounts it.
            if st.session_state.get(binding["key"]) is not None:
                store_choice()

        binding["on_change"] = handle_change
        # The browser sends back a label, and one that is no longer offered means the first option.
        if st.session_state.get(f"label-{name}") != options.get(value):
            st.session_state.update(
                {f"label-{name}": options.get(value), binding["key"]: widget_value}
            )
        widget(label, list(labels), format_func=labels.get, **binding, **widget_kwargs)
