"""Draw simple traces as one SVG image on a figure's axes.

Plotly replaces an image in about a millisecond, but redraws every trace if one of them changes.
"""

from typing import Any

import numpy as np

from ensemble_core.charts.base.chart import Trace
from ensemble_core.charts.base.images import encode_svg, make_layout_image

_CIRCLE_SYMBOLS = ("circle", "circle-open", "circle-open-dot")


def supports_overlay(layout: dict[str, Any]) -> bool:
    """Return whether `layout` has one pair of linear axes with fixed ranges, and no legend."""
    axes = [layout[name] for name in layout if name.startswith(("xaxis", "yaxis"))]
    return (
        layout.get("showlegend") is False
        and len(axes) == 2
        and all(axis.get("range") is not None and "type" not in axis for axis in axes)
    )


def is_circle_trace(trace: Trace) -> bool:
    """Return whether `trace` draws only identical rings or dots, which have no tooltip."""
    marker = trace.get("marker", {})
    return (
        trace.get("mode") == "markers"
        and trace.get("hoverinfo") == "skip"
        and all(np.isscalar(marker.get(name)) for name in ("symbol", "color", "size"))
        and marker["symbol"] in _CIRCLE_SYMBOLS
    )


def is_line_trace(trace: Trace) -> bool:
    """Return whether `trace` draws only one unbroken, solid line."""
    line = trace.get("line", {})
    return (
        trace.get("mode") == "lines"
        and line.keys() == {"color", "dash", "width"}
        and line["dash"] == "solid"
        and trace.keys().isdisjoint({"fill", "opacity"})
        and bool(np.isfinite(trace["y"]).all())
    )


def make_overlay_image(traces: list[Trace], layout: dict[str, Any]) -> dict[str, Any]:
    """Return a layout image of circle and line `traces`. It has no intrinsic size or scale."""
    left, right = layout["xaxis"]["range"]
    bottom, top = layout["yaxis"]["range"]
    elements = []
    for trace in traces:
        points = np.column_stack([trace["x"], trace["y"]]).astype(float)
        fractions = (points - (left, top)) / (right - left, bottom - top)
        fractions = fractions[np.isfinite(fractions).all(axis=1)]
        if trace["mode"] == "lines":
            elements.append(_draw_line(fractions, trace["line"]))
        else:
            elements.append(_draw_circles(fractions, trace["marker"]))
    image = make_layout_image(encode_svg("".join(elements)), left, right, bottom, top)
    return image | {"layer": "above"}


def _draw_line(fractions: np.ndarray, line: dict[str, Any]) -> str:
    vertices = " ".join(map(str, fractions.round(4).ravel().tolist()))
    return (
        f'<svg viewBox="0 0 1 1" preserveAspectRatio="none"><path d="M{vertices}" '
        f'stroke="{line["color"]}" stroke-width="{line["width"]}" '
        'vector-effect="non-scaling-stroke"/></svg>'
    )


def _draw_circles(fractions: np.ndarray, marker: dict[str, Any]) -> str:
    radii = [marker["size"] / 2]
    if marker["symbol"].endswith("dot"):
        radii.append(0.5)
    circles = "".join(
        f'<circle cx="{x:.2%}" cy="{y:.2%}" r="{radius:g}"/>'
        for x, y in fractions.tolist()
        for radius in radii
    )
    if marker["symbol"] == "circle":
        return f'<g fill="{marker["color"]}">{circles}</g>'
    return f'<g stroke="{marker["color"]}" stroke-width="{marker["line"]["width"]}">{circles}</g>'
