"""Convert a `Chart` to a figure that is complete without a page, for notebooks and image files."""

import html
from typing import Any

from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import Chart, Figure, Trace
from ensemble_core.charts.base.legend import LEGEND_HEIGHT
from ensemble_core.charts.base.style import apply_style

_TITLE_HEIGHT = 32  # pixels
_MAX_TITLE_LENGTH = 120  # characters
_TITLE_STYLE = {
    "font": {"size": 15, "color": theme.TEXT_COLOR, "weight": 600},
    "xref": "container",
    "x": 0,
    "xanchor": "left",
    "yref": "container",
    "y": 1,
    "yanchor": "top",
    "pad": {"l": 8, "t": 10},
}


def make_standalone_figure(chart: Chart) -> Figure:
    """Return the figure of `chart` with its title, a Plotly legend and a white background.

    The default style is applied. `chart` is not modified, but the result shares nested values with
    it.
    """
    traces = _hide_redundant_legend_entries(chart.figure["data"])
    layout = dict(chart.figure["layout"])
    layout["title"] = _TITLE_STYLE | {"text": theme.escape_text(chart.title, _MAX_TITLE_LENGTH)}
    layout["height"] += _TITLE_HEIGHT
    top_margin = layout["margin"].get("t", 0) + _TITLE_HEIGHT
    layout["margin"] = layout["margin"] | {"t": top_margin, "autoexpand": True}
    layout["paper_bgcolor"] = theme.LIGHT
    layout["plot_bgcolor"] = theme.LIGHT
    layout["font"] = {
        "family": "Arial, Helvetica, sans-serif"
    }  # a file cannot load the page's font
    layout["template"] = {}  # otherwise plotly.py applies its default template
    if chart.legend_items:
        traces += _make_missing_legend_traces(chart)
        layout["showlegend"] = True
        layout["height"] += LEGEND_HEIGHT
        legend_title = " ".join(label for glyph, _, label in chart.legend_items if not glyph)
        layout["legend"] = layout["legend"] | {
            "orientation": "h",
            "x": 0,
            "traceorder": "normal",
            "title": {"text": theme.escape_text(legend_title), "side": "left"},
        }
    if layout["legend"].get("orientation") == "h":
        layout["legend"] = layout["legend"] | _make_legend_position(layout["height"])
    return apply_style({"data": traces, "layout": layout})


def _hide_redundant_legend_entries(traces: list[Trace]) -> list[Trace]:
    """Return `traces`, of which only the first with each name has a legend entry."""
    shown_names: set[str] = set()
    result = []
    for trace in traces:
        is_shown = "name" in trace and trace["name"] not in shown_names
        if is_shown and trace.get("showlegend", True):
            shown_names.add(trace["name"])
        result.append(trace if is_shown else trace | {"showlegend": False})
    return result


def _make_legend_position(height: int) -> dict[str, Any]:
    """Position a legend below the title. Plotly expands the top margin if the legend wraps."""
    return {"yref": "container", "y": 1 - _TITLE_HEIGHT / height, "yanchor": "top"}


def _make_missing_legend_traces(chart: Chart) -> list[Trace]:
    """Build an empty trace for each legend item that no trace of the figure represents."""
    names = {
        html.unescape(trace["name"])
        for trace in chart.figure["data"]
        if "name" in trace and trace.get("showlegend", True)
    }
    return [
        {
            "type": "scatter",
            "mode": "markers",
            "x": [None],
            "y": [None],
            "name": theme.escape_text(label),
            "marker": {"color": color, "symbol": "square", "size": 10},
        }
        for glyph, color, label in chart.legend_items
        if glyph and label not in names
    ]
