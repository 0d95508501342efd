"""Declare which of a page's outputs follow a dragged slider or the pointer."""

import secrets
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from html import escape
from typing import Any

import streamlit as st

from ensemble_core.charts.base.chart import Chart
from pages.rendering.plotly_chart import PlotlyPoint
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.cookies import BROWSER_COOKIE
from pages.state.session import SliderBinding
from pages.state.upload_state import UploadState, get_upload_state
from pages.widgets import controls
from pages.widgets.component import mount_component
from pages.widgets.presentation import get_slider_container, is_presenting

# By output key. The values are charts, and HTML for `render_markup`.
type Outputs = Mapping[str, Chart | str]

MODEL_SLIDERS = url.MODEL_PARAMS | {url.THRESHOLD}

_SOURCE_KEY = "frame source"
_SCENE_KEY = "scene"


@dataclass(frozen=True)
class Scene:
    """The functions that compute a page's live outputs.

    A frame calls them in a headless session outside any rerun. They may read URL parameters, but
    must not call Streamlit or retain a model.

    Attributes
    ----------
    make_outputs : callable
        Returns the outputs for a view.
    parameters : collection of str
        The URL parameters whose sliders the outputs follow.
    previews : mapping of str to callable
        By chart key. Returns the outputs that change while the pointer is at a point of the chart.
    """

    make_outputs: Callable[[View], Outputs]
    parameters: Collection[str]
    previews: Mapping[str, Callable[[View, PlotlyPoint], Outputs]] = field(default_factory=dict)


@dataclass(frozen=True)
class SceneSnapshot:
    """A scene, with the state of the rerun that displayed it."""

    scene: Scene
    query_params: Mapping[str, str]
    sliders: Sequence[SliderBinding]
    uploads: UploadState


@dataclass(eq=False)
class FrameSource:
    """One session's current scene. A request must present both `token` and `browser_id`."""

    browser_id: str
    token: str = field(default_factory=lambda: secrets.token_hex(16))
    snapshot: SceneSnapshot | None = None
    version: int = 0  # counts completed reruns
    is_busy: bool = False  # whether a request is in flight


# Only its session holds a source, so a token expires with the session.
_sources: weakref.WeakValueDictionary[str, FrameSource] = weakref.WeakValueDictionary()


def start_scene(scene: Scene, view: View) -> dict[str, Any]:
    """Make `scene` the page's scene, and return its outputs for `view`, for the page to render."""
    session.get_session_state().scene = scene
    return dict(scene.make_outputs(view))


def publish_scene() -> None:
    """Offer frames of the page's scene, if it has one. Call last in a rerun."""
    if _SOURCE_KEY not in st.session_state:
        new_source = FrameSource(str(st.context.cookies.get(BROWSER_COOKIE, "")))
        st.session_state[_SOURCE_KEY] = _sources[new_source.token] = new_source
    source: FrameSource = st.session_state[_SOURCE_KEY]
    state = session.get_session_state()
    scene: Scene | None = state.scene
    sliders = [slider for slider in state.sliders if scene and slider.name in scene.parameters]
    source.snapshot = None
    if scene:
        params = dict(state.query_params)
        source.snapshot = SceneSnapshot(scene, params, sliders, get_upload_state())
    source.version += 1
    data = {
        "token": source.token,
        "version": source.version,
        "sliders": sliders,
        "previews": list(scene.previews) if scene else [],
    }
    mount_component("scene", _SCENE_KEY, data)


def find_frame_source(token: str) -> FrameSource | None:
    """Return the source of an open session that has `token`, or None."""
    return _sources.get(token)


def render_play_button(parameter: str, steps: Sequence[int]) -> None:
    """Render a button that moves the slider of `parameter` through `steps`, unless it is hidden."""
    if len(steps) > 1 and not controls.is_hidden(parameter):
        slider_key = escape(controls.get_widget_key(parameter))
        attributes = f'data-slider="{slider_key}" data-steps="{" ".join(map(str, steps))}"'
        with get_slider_container() if is_presenting() else nullcontext():
            st.html(f'<button class="ee-play" {attributes}>Play</button>', width="content")
