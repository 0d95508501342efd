"""A session's URL parameters: one dict of strings, which is mirrored in the query string.

Any code may read a declared parameter with `read_param` and change it with `set_params`. The
parameters fully determine a view, so a link or a lesson can set up any page.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from ensemble_core.charts.base.chart import Chart
from ensemble_core.errors import InputError
from ensemble_core.formatting.text import truncate_middle
from ensemble_core.formatting.url_values import serialize_value
from pages.state import url_parameters as url
from pages.state.declaration import DYNAMIC, Change, UrlParameter
from pages.state.tab import read_handshake
from pages.state.uploads import UPLOAD

# Values by declaration or by name. The key is `Any` because `Mapping` is invariant in its key type.
type ParamValues = Mapping[Any, Any]


@dataclass(frozen=True)
class SliderBinding:
    """How a rendered slider's positions map to the values of a URL parameter.

    Attributes
    ----------
    key : str
        The widget key.
    name : str
        The URL parameter.
    position, low, high : float
        The current position and its bounds. A position is the value, or an index into `texts`.
    texts : sequence of str
        The URL text of each option, if the slider selects among options.
    """

    key: str
    name: str
    position: float
    low: float
    high: float
    texts: Sequence[str] = ()

    def serialize_position(self, position: float) -> str:
        """Return the URL text for `position`. Raise InputError if the slider has none such."""
        is_integer = isinstance(self.low, int)
        if not self.low <= position <= self.high or (is_integer and position % 1):
            raise InputError(
                f"The position of {self.key} must be one of its steps from {self.low} to "
                f"{self.high}; got {position:g}."
            )
        if self.texts:
            return self.texts[int(position)]
        return serialize_value(int(position) if is_integer else position)


@dataclass
class SessionState:
    """The URL parameters of one session, and what its current rerun has read and rendered.

    Attributes
    ----------
    query_params : dict of str to str
        Explicitly set parameters. All others take their defaults.
    unvalidated_names : set of str
        Parameters that came from a link and have not been read yet.
    notices : list of str
        Warnings to display once.
    resolved_params : dict of str to str
        Serialized value of each parameter read in this rerun, including defaults.
    control_labels : dict of str to str
        Label of each control declared in this rerun, by parameter name.
    charts : dict of str to Chart
        Charts rendered in this rerun, by title.
    chart_keys : set of str
        Keys of those charts.
    sliders : list of SliderBinding
        Sliders rendered in this rerun.
    scene : Scene or None
        The scene that the page started in this rerun.
    uploads : UploadState or None
        The tab's uploads, for a headless session that runs outside a rerun.
    last_url_params : dict of str to str
        The parameters that were last written to the browser's URL.
    renders_widgets : bool
        False in a headless session.
    """

    query_params: dict[str, str]
    unvalidated_names: set[str] = field(default_factory=set)
    notices: list[str] = field(default_factory=list)
    resolved_params: dict[str, str] = field(default_factory=dict)
    control_labels: dict[str, str] = field(default_factory=dict)
    charts: dict[str, Chart] = field(default_factory=dict)
    chart_keys: set[str] = field(default_factory=set)
    sliders: list[SliderBinding] = field(default_factory=list)
    scene: Any = None
    uploads: Any = None
    last_url_params: dict[str, str] = field(default_factory=dict)
    renders_widgets: bool = True


_active_state: ContextVar[SessionState | None] = ContextVar("visit", default=None)


def get_session_state() -> SessionState:
    """Return the active state. A new session's state is initialized from the URL."""
    if state := _active_state.get():
        return state
    if "visit" not in st.session_state:
        # If a click in the menu starts a reconnected tab's session, the request has no query.
        link_params = st.query_params.to_dict() or read_handshake().query_params
        st.session_state["visit"] = SessionState(
            link_params, unvalidated_names=set(link_params), last_url_params=dict(link_params)
        )
    return st.session_state["visit"]


@contextmanager
def track_rerun() -> Iterator[SessionState]:
    """Wrap one rerun: clear the previous rerun's records, and update the URL afterwards."""
    state = get_session_state()
    state.resolved_params = {}
    state.control_labels = {}
    state.chart_keys = set()
    state.sliders = []
    state.scene = None
    with activate_state(state):
        yield state
    update_url(state.query_params)


def update_url(params: Mapping[str, str]) -> None:
    """Write `params` to the URL. Each change adds an entry to the browser's history."""
    get_session_state().last_url_params = dict(params)
    if st.query_params.to_dict() != params:
        st.query_params.from_dict(params)


@contextmanager
def headless_session(params: Mapping[str, str], uploads: Any = None) -> Iterator[SessionState]:
    """Activate a temporary state with `params` that renders no widgets and needs no browser.

    Outside a rerun, a view of an upload needs the tab's `UploadState` as `uploads`.
    """
    state = SessionState(dict(params), set(params), uploads=uploads, renders_widgets=False)
    with activate_state(state):
        yield state


def read_param[T](
    parameter: UrlParameter[T],
    parse: Callable[[str], T] | None = None,
    serialize: Callable[[T], str] | None = None,
) -> T:
    """Return the value of a URL parameter, and record it in `resolved_params`.

    An absent or invalid value gives the default. An invalid value from a link is dropped with a
    notice, and one that the user set is dropped unless `parameter.keeps_invalid`.

    Parameters
    ----------
    parameter : UrlParameter
        The declaration, with its dynamic attributes resolved.
    parse : callable, optional
        Converts the text to a value, and raises ValueError or LookupError if it is invalid.
        Defaults to `parameter.parse`.
    serialize : callable, optional
        The inverse of `parse`. Defaults to `parameter.serialize`.
    """
    if any(item is DYNAMIC for item in (parameter.default, parameter.options, parameter.high)):
        raise TypeError(f"URL parameter {parameter!r} has a DYNAMIC attribute; call resolve().")
    state = get_session_state()
    name = str(parameter)
    value = copy(parameter.default)  # every session shares the declaration
    if name in state.query_params:
        text = state.query_params[name]
        try:
            value = (parse or parameter.parse)(text)
        except ValueError, LookupError:
            is_from_link = name in state.unvalidated_names
            if is_from_link or not parameter.keeps_invalid:
                del state.query_params[name]
            if is_from_link:
                add_notice(
                    f"The link's {name} = {truncate_middle(text)} "
                    f"does not fit here, so it is ignored."
                )
        state.unvalidated_names.discard(name)
    state.resolved_params[name] = (serialize or parameter.serialize)(value)
    return value


def set_params(values: ParamValues) -> None:
    """Serialize each of `values` and store it as a URL parameter."""
    get_session_state().query_params.update(
        {str(name): serialize_value(value) for name, value in values.items()}
    )


def drop_params(*names: str) -> None:
    """Remove the URL parameters `names`, so that they take their defaults."""
    for name in names:
        get_session_state().query_params.pop(name, None)


def reset_params(change: Change) -> None:
    """Remove the URL parameters that are declared to be reset by `change`."""
    params = get_session_state().query_params
    drop_params(*url.get_reset_params(change, params, is_upload=params.get(url.DATA) == UPLOAD))


def restore_params(params: Mapping[str, str]) -> None:
    """Replace all URL parameters with `params`, but keep the current lesson progress."""
    state = get_session_state()
    progress = {name: text for name, text in state.query_params.items() if name == url.PROGRESS}
    state.query_params = dict(params) | progress


def get_hidden_controls() -> list[str]:
    """Return the control names in the `hide` parameter, in order and without duplicates."""
    return [
        name
        for name in dict.fromkeys(get_session_state().query_params.get(url.HIDE, "").split(","))
        if name
    ]


def add_notice(message: str) -> None:
    """Queue a warning for display above the page, unless it is already queued."""
    if message not in get_session_state().notices:
        get_session_state().notices.append(message)


@contextmanager
def activate_state(state: SessionState) -> Iterator[SessionState]:
    """Make `state` the result of `get_session_state`, which then never calls Streamlit."""
    token = _active_state.set(state)
    try:
        yield state
    finally:
        _active_state.reset(token)
