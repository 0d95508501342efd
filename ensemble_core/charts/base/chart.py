"""The `Chart` type, and builders for figures, axes and traces.

Figures are plain dicts, because constructing Plotly's graph objects takes longer than computing
most of these charts.
"""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.charts.base.theme import TRANSPARENT, escape_names, escape_text, wrap_two_lines
from ensemble_core.formatting.text import format_list

Figure = dict[str, Any]
Trace = dict[str, Any]
HIDDEN_AXIS = {"visible": False, "fixedrange": True}
MAX_TWO_LINE_TICKS = 6
MAX_TICK_LENGTH = 12  # characters per line


@dataclass(frozen=True, eq=False)
class Chart:
    """A Plotly figure with its title, caption and source data.

    Attributes
    ----------
    title : str
        Unescaped plain text.
    figure : Figure
        Plotly figure with the keys "data" and "layout".
    caption : str
        Unescaped plain text: one computed sentence on what to notice.
    tabulate : callable or None
        Returns the source data. Required if the traces do not contain that data.
    legend_items : tuple of (glyph, color, label)
        Entries of an HTML legend that replaces Plotly's legend.
    python_code : str
        The call of a public plot function that draws the chart. Pages set it.
    """

    title: str
    figure: Figure
    caption: str = ""
    tabulate: Callable[[], pd.DataFrame] | None = None
    legend_items: tuple[tuple[str, str, str], ...] = ()
    python_code: str = ""

    @property
    def description(self) -> str:
        """Alternative text for screen readers: the title, axis titles and series names."""
        parts = [self.title]
        layout = self.figure["layout"]
        for axis_prefix, axis_label in (("xaxis", "X axis"), ("yaxis", "Y axis")):
            # In a figure with several panels, only the outer axes have titles.
            axis_titles = (
                _get_axis_title(layout[name]) for name in layout if name.startswith(axis_prefix)
            )
            if axis_title := next(filter(None, axis_titles), ""):
                parts.append(f"{axis_label}: {axis_title}")
        nonempty_traces = (trace for trace in self.figure["data"] if len(trace.get("x", [0])))
        names = dict.fromkeys(trace["name"] for trace in nonempty_traces if "name" in trace)
        if len(names) > 1:
            parts.append(f"Shows {format_list(map(html.unescape, names), 8)}")
        return ". ".join(parts) + "."

    def to_frame(self) -> pd.DataFrame:
        """Return the chart's data, from `tabulate` if set and otherwise from the named traces."""
        if self.tabulate:
            return self.tabulate()
        named_traces = [trace for trace in self.figure["data"] if "name" in trace and "x" in trace]
        return pd.concat([_trace_to_frame(trace, self.figure["layout"]) for trace in named_traces])


def make_figure(traces: Sequence[Trace], height: int = 300, **layout: Any) -> Figure:
    """Build a figure `height` pixels high; `layout` overrides keys of the default layout."""
    default_layout = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "font": {"size": 12}},
        "hovermode": "closest",
        "paper_bgcolor": TRANSPARENT,
        "plot_bgcolor": TRANSPARENT,
    }
    if title := layout.get("yaxis", {}).get("title"):  # a rotated title needs a larger standoff
        layout["yaxis"] = layout["yaxis"] | {"title": title | {"standoff": 14}}
    return {"data": list(traces), "layout": default_layout | layout}


def make_axis(title: str, **options: Any) -> dict[str, Any]:
    """Build an axis that cannot be zoomed. `title` is plain text and is escaped here."""
    axis_title = {"text": escape_text(title, 44), "standoff": 6}
    return {
        "title": axis_title,
        "automargin": True,
        "zeroline": False,
        "fixedrange": True,
    } | options


def make_labeled_axis(title: str, labels: Sequence[str], **options: Any) -> dict[str, Any]:
    """Build a numeric axis with `labels` as the tick text at 0, 1, 2 and so on.

    Numeric tick values keep Plotly from parsing the labels as numbers or dates.
    """
    ticks: dict[str, Any] = {
        "tickvals": list(range(len(labels))),
        "ticktext": escape_names(labels, 20),
    }
    ticks["ticklabeloverflow"] = "allow"  # otherwise Plotly drops a rotated last label
    return make_axis(title, **(ticks | {"range": [-0.5, len(labels) - 0.5]} | options))


def make_two_line_ticks(labels: Sequence[str]) -> dict[str, list[str]]:
    """Return options for `make_labeled_axis` that wrap long `labels` onto two lines.

    Unwrapped labels would leave no plot area on a phone. The result is empty for more than
    `MAX_TWO_LINE_TICKS` labels.
    """
    if len(labels) > MAX_TWO_LINE_TICKS:
        return {}
    return {
        "ticktext": [wrap_two_lines(name, MAX_TICK_LENGTH) for name in escape_names(labels, 20)]
    }


def make_line_trace(
    x: Any, y: Any, name: str, color: str, dash: str = "solid", **options: Any
) -> Trace:
    """Build a line trace, or a marker for a single point. `name` is escaped here."""
    return {
        "type": "scatter",
        "mode": "lines" if len(x) > 1 else "markers",
        "x": np.ascontiguousarray(x),
        "y": np.ascontiguousarray(y),
        "name": escape_text(name, 32),
        "line": {"color": color, "dash": dash, "width": 2},
        "marker": {"color": color},
    } | options


def make_reference_line(
    color: str, label: str = "", *, x: Any = None, y: Any = None
) -> dict[str, Any]:
    """Build a layout shape: a dotted line, vertical at `x` or else horizontal at `y`."""
    horizontal = {"x0": 0, "x1": 1, "xref": "x domain", "y0": y, "y1": y}
    vertical = {"y0": 0, "y1": 1, "yref": "y domain", "x0": x, "x1": x}
    label_options = {
        "text": escape_text(label),
        "textposition": "end",
        "font": {"size": 11, "color": color},
    }
    return {
        "type": "line",
        "line": {"color": color, "dash": "dot", "width": 1.5},
        "label": label_options | ({} if x is None else {"yanchor": "bottom"}),
        **(horizontal if x is None else vertical),
    }


def _get_axis_title(axis_options: dict[str, Any]) -> str:
    return _unescape_markup(axis_options.get("title", {}).get("text", ""))


def _unescape_markup(markup: str) -> str:
    return html.unescape(markup.replace("<br>", " "))


def _trace_to_frame(trace: Trace, layout: dict[str, Any]) -> pd.DataFrame:
    columns: dict[str, Any] = {"series": html.unescape(trace["name"])}
    for dimension in "xy":
        axis_options = layout.get(
            f"{dimension}axis{trace.get(f'{dimension}axis', dimension)[1:]}", {}
        )
        column_name = _get_axis_title(axis_options) or dimension
        ticks = zip(
            axis_options.get("tickvals", ()), axis_options.get("ticktext", ()), strict=False
        )
        labels = {value: _unescape_markup(text) for value, text in ticks}
        columns[column_name] = [labels.get(value, value) for value in trace[dimension]]
    return pd.DataFrame(columns)


def downcast_floats(values: np.ndarray) -> np.ndarray:
    """Cast `values` to float32 to halve the payload, unless the rounding would be visible.

    Values whose range is below 1e-4 of their magnitude, such as 10,000,000,000 ± 20, are returned
    unchanged.
    """
    low, high = np.nanmin(values, initial=np.inf), np.nanmax(values, initial=-np.inf)
    return values.astype(np.float32) if high - low >= 1e-4 * max(high, -low) else values
