"""A panel grid transposed from two rows to two columns, to fit a phone screen."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from ensemble_core.charts.base.chart import Figure
from ensemble_core.charts.base.panels import Panel, make_panels_figure
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.plane import FeaturePlane

_MAX_LINE_LENGTH = 22  # characters
_MAX_BOLD_LINE_LENGTH = 19  # characters
_PANEL_HEIGHT = 150  # pixels
_CAPTION_LINE_HEIGHT = 16  # pixels
_FOOTER_HEIGHT = 76  # pixels
_COLORBAR_HEIGHT = 64  # pixels
_HORIZONTAL_COLORBAR = {
    "orientation": "h",
    "thickness": 10,
    "y": 0,
    "yref": "container",
    "yanchor": "bottom",
}


def make_vertical_panels_figure(
    problem: Problem, plane: FeaturePlane, rows: Sequence[Sequence[Panel]]
) -> Figure:
    """Build a panel figure in which each of `rows` becomes a column, with wrapped captions."""
    panels = [_wrap_caption(panel) for panel in chain(*zip(*rows, strict=True))]
    line_count = max(len(panel.caption.splitlines()) for panel in panels)
    height = _FOOTER_HEIGHT + len(rows[0]) * (_PANEL_HEIGHT + _CAPTION_LINE_HEIGHT * line_count)
    fig = make_panels_figure(problem, plane, panels, len(rows), height, _MAX_LINE_LENGTH)
    _make_colorbar_horizontal(fig)
    return fig


def _wrap_caption(panel: Panel) -> Panel:
    first, *rest = panel.caption.splitlines()
    lines = [textwrap.wrap(part, _MAX_BOLD_LINE_LENGTH) for part in first.split(", ", 1)]
    lines += [textwrap.wrap(line, _MAX_LINE_LENGTH) for line in rest]
    return replace(panel, caption="\n".join(chain(*lines)))


def _make_colorbar_horizontal(fig: Figure) -> None:
    for trace in fig["data"]:
        if colorbar := trace["marker"].get("colorbar"):
            horizontal = (
                colorbar | _HORIZONTAL_COLORBAR | {"title": colorbar["title"] | {"side": "top"}}
            )
            trace["marker"] = trace["marker"] | {"colorbar": horizontal}
            fig["layout"]["height"] += _COLORBAR_HEIGHT
