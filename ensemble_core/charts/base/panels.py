"""Subplots of one feature plane in a single figure, each with its own axes in feature units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_core.analysis.prediction.scatter import get_scatter, sample_plot_indices
from ensemble_core.charts.base.chart import MAX_TWO_LINE_TICKS, Figure, Trace
from ensemble_core.charts.base.images import make_layout_image
from ensemble_core.charts.base.plane import (
    get_plane_bounds,
    get_y_tick_labels,
    is_curve,
    make_plane_figure,
    make_point_traces,
)
from ensemble_core.charts.base.theme import FAINT, escape_names, escape_text
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.plane import FeaturePlane

_RASTER_SIZE = 240
_MAX_POINTS = 300
_MAX_TITLE_LENGTH = 26  # characters that fit along a panel
_MAX_TICK_LENGTH = 14  # characters
_MARGIN = {"l": 56, "r": 8, "t": 6, "b": 42, "pad": 0}


@dataclass(frozen=True, eq=False)
class Panel:
    """The content of one subplot."""

    caption: str  # plain text; the first line is bold and later lines are not
    image: str | None = None  # data URI
    traces: Sequence[Trace] = ()
    y_axis: dict[str, Any] | None = None  # overrides the plane's y axis


def resize_for_panel(problem: Problem, plane: FeaturePlane) -> FeaturePlane:
    """Return `plane` at the resolution of one panel; a curve keeps its full resolution."""
    return plane if is_curve(problem, plane) else plane.with_resolution(_RASTER_SIZE)


def make_panels_figure(
    problem: Problem,
    plane: FeaturePlane,
    panels: Sequence[Panel],
    column_count: int,
    height: int,
    title_length: int = _MAX_TITLE_LENGTH,
) -> Figure:
    """Build a grid of `panels` in row-major order, `height` pixels high in total.

    Axis titles are abbreviated to `title_length` characters.
    """
    fig = make_plane_figure(
        problem, plane, [], [], height, title_length, margin=_MARGIN, annotations=[]
    )
    layout = fig["layout"]
    row_count = math.ceil(len(panels) / column_count)
    x_axis = layout["xaxis"]
    y_axis = layout["yaxis"] | _make_short_ticks(problem, plane)
    caption_height = (14 + 16 * max(len(panel.caption.splitlines()) for panel in panels)) / (
        height - 76
    )
    gap = 0.08 if any(panel.y_axis for panel in panels) else 0.015
    width = (1 + gap) / column_count
    for index, panel in enumerate(panels):
        row, column = divmod(index, column_count)
        axis_suffix = str(index + 1) if index else ""
        x, y = f"x{axis_suffix}", f"y{axis_suffix}"
        x_domain = [column * width, min(1, (column + 1) * width - gap)]
        y_domain = [1 - (row + 1) / row_count, 1 - row / row_count - caption_height]
        layout[f"xaxis{axis_suffix}"] = _make_panel_axis(x_axis, x_domain, y, row == row_count - 1)
        is_labeled = column == 0 or gap > 0.05
        layout[f"yaxis{axis_suffix}"] = _make_panel_axis(
            panel.y_axis or y_axis, y_domain, x, is_labeled
        )
        layout["annotations"].append(_make_caption_annotation(panel.caption, x, y))
        if panel.image:
            image = make_layout_image(panel.image, *get_plane_bounds(problem, plane))
            layout["images"].append(image | {"xref": x, "yref": y})
        fig["data"] += [trace | {"xaxis": x, "yaxis": y} for trace in panel.traces]
    _deduplicate_legend(fig["data"])
    return fig


def sample_scatter_indices(problem: Problem, plane: FeaturePlane, n_fitted: int) -> np.ndarray:
    """Return up to `_MAX_POINTS` indices into the scatter, among the first `n_fitted` samples."""
    count = int(np.searchsorted(get_scatter(problem, plane).sample_indices, n_fitted))
    return sample_plot_indices(count, _MAX_POINTS)


def make_small_point_traces(
    problem: Problem, plane: FeaturePlane, sample_indices: np.ndarray
) -> list[Trace]:
    """Build scatter traces with small markers for the rows at `sample_indices`."""
    sizes = np.zeros(len(problem.rows))
    sizes[sample_indices] = 7 if len(sample_indices) < 60 else 5
    return [trace for trace in make_point_traces(problem, plane, sizes) if len(trace["x"])]


def describe_subsample(problem: Problem, plane: FeaturePlane, n_fitted: int) -> str:
    """Return a sentence on how many of the `n_fitted` rows are plotted; empty if all are."""
    shown_count = len(sample_scatter_indices(problem, plane, n_fitted))
    if shown_count >= n_fitted:
        return ""
    return f"Showing {shown_count:,} of {n_fitted:,} {problem.training_set_name} rows."


def _make_short_ticks(problem: Problem, plane: FeaturePlane) -> dict[str, list[str]]:
    """Shorten y tick labels that are too many to wrap onto two lines.

    At full length they would narrow the panels until the captions overlap.
    """
    names = get_y_tick_labels(problem, plane)
    return (
        {"ticktext": escape_names(names, _MAX_TICK_LENGTH)}
        if len(names) > MAX_TWO_LINE_TICKS
        else {}
    )


def _make_panel_axis(
    axis: dict[str, Any], domain: list[float], anchor: str, is_labeled: bool
) -> dict[str, Any]:
    border = {"showline": True, "mirror": True, "linecolor": FAINT, "fixedrange": True}
    title = axis["title"] | {"font": {"size": 12}}
    labels = {"title": title, "tickfont": {"size": 10}}
    no_labels = {"title": {}, "showticklabels": False}
    return (
        axis | border | {"domain": domain, "anchor": anchor} | (labels if is_labeled else no_labels)
    )


def _make_caption_annotation(caption: str, x: str, y: str) -> dict[str, Any]:
    first, *rest = (escape_text(line, 80) for line in caption.splitlines())
    location = {"xref": f"{x} domain", "yref": f"{y} domain", "x": 0, "y": 1}
    anchors = {"xanchor": "left", "yanchor": "bottom", "align": "left", "showarrow": False}
    return (
        location | anchors | {"text": "<br>".join([f"<b>{first}</b>", *rest]), "font": {"size": 12}}
    )


def _deduplicate_legend(traces: list[Trace]) -> None:
    """Keep one legend entry and one colorbar per trace name, modifying `traces` in place."""
    seen = set()
    for trace in traces:
        if trace["name"] in seen:
            trace["showlegend"] = False
            trace["marker"] = {k: v for k, v in trace["marker"].items() if k != "colorbar"}
        seen.add(trace["name"])
