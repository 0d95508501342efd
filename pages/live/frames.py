"""Compute a frame: the outputs of a scene for other slider values, or for a pointer position."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from ensemble_core.errors import InputError
from ensemble_core.execution.jobs import JobPendingError, defer_jobs
from pages.live.scene import Outputs, SceneSnapshot
from pages.rendering.plotly_chart import PlotlyPoint, format_chart_texts, serialize_chart
from pages.sidebar.view import choose_view
from pages.state import session
from pages.state import url_parameters as url
from pages.state.session import SliderBinding
from pages.widgets.component import serialize_json

_TREE_COUNT_STEP = 100  # a fit serves every smaller tree count, so counts are rounded up to this
_NEIGHBOR_OFFSETS = (-2, 2, -1, 1, 0)  # the newest prefetch runs first


@dataclass(frozen=True)
class FrameRequest:
    """How a frame differs from the last rerun.

    Attributes
    ----------
    positions : mapping of str to float
        The position of each moved slider, by widget key.
    chart_key : str
        The chart under the pointer, or "".
    point : PlotlyPoint
        The point of that chart.
    known_digests : collection of str
        The figure parts that the browser holds.
    """

    positions: Mapping[str, float]
    chart_key: str
    point: PlotlyPoint
    known_digests: Collection[str]


def make_frame(snapshot: SceneSnapshot, request: FrameRequest) -> bytes | None:
    """Return the frame as JSON, or None if it needs a fit that is not ready.

    A missing fit is queued, and so are those of the neighboring slider values.

    Raises
    ------
    InputError
        If the scene has no such slider or chart, or a position or point is invalid.
    """
    sliders = {slider.key: slider for slider in snapshot.sliders}
    if not request.positions.keys() <= sliders.keys():
        raise InputError(f"The sliders of this page are {sorted(sliders)}.")
    if request.chart_key and request.chart_key not in snapshot.scene.previews:
        raise InputError(f"The charts with a preview are {sorted(snapshot.scene.previews)}.")
    moves = [(sliders[key], position) for key, position in request.positions.items()]
    params = dict(snapshot.query_params)
    params |= {slider.name: slider.serialize_position(position) for slider, position in moves}
    with defer_jobs():
        try:
            outputs = _make_outputs(snapshot, params, request)
        except JobPendingError:
            for slider, position in moves:
                _prefetch_neighbors(snapshot, params, slider, position)
            return None
    return _serialize_outputs(outputs, request.known_digests)


def _make_outputs(
    snapshot: SceneSnapshot, params: Mapping[str, str], request: FrameRequest
) -> Outputs:
    with session.headless_session(params, snapshot.uploads):
        view = choose_view()
        outputs = snapshot.scene.make_outputs(view) if request.positions else {}
        if request.chart_key:
            return {**outputs, **snapshot.scene.previews[request.chart_key](view, request.point)}
        return outputs


def _prefetch_neighbors(
    snapshot: SceneSnapshot, params: Mapping[str, str], slider: SliderBinding, position: float
) -> None:
    for neighbor in _iter_neighbors(slider, position):
        neighbor_params = {**params, slider.name: slider.serialize_position(neighbor)}
        with (
            session.headless_session(neighbor_params, snapshot.uploads),
            suppress(JobPendingError, InputError),
        ):
            choose_view().fit_model()


def _iter_neighbors(slider: SliderBinding, position: float) -> Iterator[float]:
    if slider.name == url.N_ESTIMATORS:
        yield math.ceil(position / _TREE_COUNT_STEP) * _TREE_COUNT_STEP
    elif slider.name in url.MODEL_PARAMS:
        neighbors = (position + offset for offset in _NEIGHBOR_OFFSETS)
        yield from (neighbor for neighbor in neighbors if slider.low <= neighbor <= slider.high)


def _serialize_outputs(outputs: Outputs, known_digests: Collection[str]) -> bytes:
    charts = {}
    texts = {}
    for key, output in outputs.items():
        if isinstance(output, str):
            texts[key] = output
        else:
            charts[key] = serialize_chart(output, known_digests)
            texts |= format_chart_texts(output, key)
    return serialize_json({"charts": charts, "texts": texts})
