"""The fonts and grid lines of a chart.

Streamlit's chart theme is a Plotly template, which it copies after the chart is mounted. Plotly
treats the copy as a change and renders the chart again. The style is therefore set explicitly in
the layout, and `style.css` adapts the two text colors to the light or dark theme.
"""

from typing import Any

from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import Figure

_FONT = {"family": '"Source Sans", sans-serif', "size": 12, "color": theme.MUTED_TEXT_COLOR}
_AXIS_STYLE = {
    "gridcolor": theme.GRID,
    "zerolinecolor": theme.GRID,
    "tickcolor": theme.GRID,
    "automargin": True,
    "title": {"font": {"size": 14}},
}
_AXIS_STYLES = {"xaxis": _AXIS_STYLE | {"showgrid": False, "zeroline": False}, "yaxis": _AXIS_STYLE}
_LAYOUT_STYLE = {
    "font": _FONT,
    "margin": {"pad": 8},
    "legend": {"font": {"color": theme.TEXT_COLOR}, "title": {"side": "top"}, "valign": "top"},
    "hoverlabel": {"bgcolor": "white", "font": _FONT | {"color": theme.OUTLINE}},
}


def apply_style(figure: Figure) -> Figure:
    """Return a copy of `figure` with the default style merged under its own layout."""
    layout = figure["layout"]
    axes = {
        name: _AXIS_STYLES[name[:5]]
        for name in (*_AXIS_STYLES, *layout)
        if name[:5] in _AXIS_STYLES
    }
    return figure | {"layout": _merge_layouts(_LAYOUT_STYLE | axes, layout)}


def _merge_layouts(defaults: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Merge two nested dicts recursively. Values in `overrides` take precedence."""
    nested_keys = [key for key in overrides if isinstance(overrides[key], dict) and key in defaults]
    return (
        defaults
        | overrides
        | {key: _merge_layouts(defaults[key], overrides[key]) for key in nested_keys}
    )
