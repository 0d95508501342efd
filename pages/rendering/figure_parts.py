"""Split a figure into parts that the browser updates separately."""

import hashlib
from collections.abc import Collection
from typing import Any

import orjson

from ensemble_core.charts.base.chart import Figure, Trace
from ensemble_core.charts.base.style import apply_style
from pages.rendering.overlay import (
    is_circle_trace,
    is_line_trace,
    make_overlay_image,
    supports_overlay,
)
from pages.widgets.component import serialize_json


def split_figure(figure: Figure, known_digests: Collection[str] | None = None) -> dict[str, Any]:
    """Return the styled "traces", "layout" and "images" of `figure`, each with a digest.

    Rings become an image, so that a new model redraws no trace. `known_digests` is given for a
    frame. The values of those parts are then omitted, and lines also become an image, since nobody
    reads their tooltips during a drag.
    """
    layout = apply_style(figure)["layout"]
    images = list(layout.pop("images", ()))
    has_overlay = supports_overlay(layout)
    is_frame = known_digests is not None
    traces: list[Trace] = []
    overlay_traces: list[Trace] = []
    for trace in figure["data"]:
        is_overlaid = has_overlay and (
            is_circle_trace(trace) or (is_frame and is_line_trace(trace))
        )
        (overlay_traces if is_overlaid else traces).append(trace)
    if overlay_traces:
        images.append(make_overlay_image(overlay_traces, layout))
    parts = {}
    for name, value in (("traces", traces), ("layout", layout), ("images", images)):
        serialized = serialize_json(value)
        digest = hashlib.sha256(serialized).hexdigest()[:16]
        is_known = digest in (known_digests or ())
        parts[name] = {"digest": digest, "value": None if is_known else orjson.Fragment(serialized)}
    return parts
