"""HTML legends, shown above a chart. They wrap compactly where Plotly's legend would scroll."""

import html
from dataclasses import replace

import numpy as np

from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import Chart, Trace
from ensemble_core.formatting.text import abbreviate_uniquely
from ensemble_core.problems.problem import Problem

LEGEND_HEIGHT = 26  # pixels that one legend line subtracts from the figure's height
_GLYPHS = {"circle-open": "◯", "circle-open-dot": "◎", "diamond": "◆", "x-thin": "✕"}


def extract_legend(chart: Chart) -> Chart:
    """Return `chart` with Plotly's legend hidden and its entries moved to `legend_items`.

    A chart that already has `legend_items`, or has no legend entry, is returned unchanged.
    """
    layout = chart.figure["layout"]
    traces = chart.figure["data"]
    legend_traces = [t for t in traces if "name" in t and t.get("showlegend", True) and len(t["x"])]
    if chart.legend_items or not legend_traces:
        return chart
    new_layout = layout | {"showlegend": False, "height": layout["height"] - LEGEND_HEIGHT}
    legend_items = tuple(
        (*_get_glyph_and_color(trace), html.unescape(trace["name"])) for trace in legend_traces
    )
    return replace(chart, figure=chart.figure | {"layout": new_layout}, legend_items=legend_items)


def make_class_legend(problem: Problem) -> tuple[tuple[str, str, str], ...]:
    """Build one (glyph, color, label) item per class, for charts without a trace per class."""
    names = enumerate(abbreviate_uniquely(problem.class_names, 24).values())
    return tuple(
        (theme.get_symbol_glyph(theme.get_class_symbol(i)), theme.get_class_color(i), n)
        for i, n in names
    )


def _get_glyph_and_color(trace: Trace) -> tuple[str, str]:
    """Return the glyph and the color that represent `trace` in a legend."""
    if "fillcolor" in trace:
        return "━", trace["fillcolor"]
    if trace.get("mode") == "lines":
        return "┅" if trace["line"].get("dash", "solid") != "solid" else "━", trace["line"]["color"]
    marker = trace["marker"]
    color = marker.get("color", theme.NEUTRAL)
    color = color if isinstance(color, str) else theme.NEUTRAL
    if trace["type"] == "bar":
        return "■", color
    if marker.get("line", {}).get("color") == theme.SELECTED:
        return "◎", theme.SELECTED
    symbol = marker.get("symbol", 0)
    if isinstance(symbol, str):
        return _GLYPHS.get(symbol) or _GLYPHS[symbol.removesuffix("-open")], color
    return theme.get_symbol_glyph(np.min(symbol)), color
