"""Present mode, and the bar that keeps sliders beside the chart there and on a phone."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

import streamlit as st

from pages.state import session
from pages.state import url_parameters as url
from pages.state.streamlit_internals import DeltaGenerator
from pages.widgets.small_screens import is_phone


@dataclass(frozen=True)
class _Containers:
    presented_key: str = ""
    stage: DeltaGenerator | None = None  # of the presented chart; `charts.css` hides its siblings
    slider_bar: DeltaGenerator | None = None


_NO_CONTAINERS = _Containers()
_containers: ContextVar[_Containers] = ContextVar("containers", default=_NO_CONTAINERS)


@contextmanager
def provide_presentation_containers() -> Iterator[None]:
    """Create the stage and the slider bar for one rerun, if the view needs them."""
    presented_key = session.read_param(url.PRESENT, str) if is_presenting() else ""
    stage = st.container(key="stage") if presented_key else None
    slider_bar = None
    if presented_key or is_phone():
        slider_bar = st.bottom.container(
            key="slider-bar", horizontal=True, vertical_alignment="center", gap="medium"
        )
    if slider_bar and presented_key:
        slider_bar.button(
            "Exit", key="exit-present", on_click=session.drop_params, args=(url.PRESENT,)
        )
    token = _containers.set(_Containers(presented_key, stage, slider_bar))
    try:
        yield
    finally:
        _containers.reset(token)


def is_presenting() -> bool:
    """Return whether the URL selects a chart to present."""
    return bool(session.get_session_state().query_params.get(url.PRESENT))


def get_chart_container(key: str) -> AbstractContextManager[object]:
    """Return the stage if the chart `key` is presented, and otherwise the current container."""
    containers = _containers.get()
    return (
        containers.stage if containers.stage and key == containers.presented_key else nullcontext()
    )


def get_slider_container() -> AbstractContextManager[object]:
    """Return the slider bar if there is one, and otherwise the current container."""
    slider_bar = _containers.get().slider_bar
    return (
        slider_bar if slider_bar and session.get_session_state().renders_widgets else nullcontext()
    )
