"""Thumbnails of one feature plane, arranged in a grid on a single pair of axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import HIDDEN_AXIS, Figure, Trace, make_figure
from ensemble_core.charts.base.images import (
    make_layout_image,
    make_leaf_values_png,
    make_regions_png,
)
from ensemble_core.charts.base.plane import get_plane_bounds, is_curve, make_prediction_curve
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.plane import FeaturePlane
from ensemble_core.trees.rasterizing import DecisionRaster

# Fractions of a 1 x 1 grid cell, which also contains the caption.
_TILE_WIDTH = 0.95
_TILE_HEIGHT = 0.8
_TWO_LINE_CAPTION_HEIGHT = 44  # pixels needed to avoid overlapping the tiles


@dataclass(frozen=True, eq=False)
class Tile:
    """The content of one thumbnail."""

    caption: str  # plain text, of one line or two
    raster: DecisionRaster
    traces: Sequence[Trace] = ()  # in the plane's own units
    shows_leaf_values: bool = False  # `raster` holds a boosted tree's leaf values, not predictions
    click_data: Any = None  # the customdata of a click on the tile


def make_tiles_figure(
    problem: Problem,
    plane: FeaturePlane,
    tiles: Sequence[Tile],
    column_count: int,
    tile_height: int,
) -> Figure:
    """Build a grid of `tiles` in row-major order, with rows `tile_height` pixels high."""
    row_count = math.ceil(len(tiles) / column_count)
    corners = [(index % column_count, -(index // column_count)) for index in range(len(tiles))]
    has_two_line_caption = any("\n" in tile.caption for tile in tiles)
    height = (
        min(_TILE_HEIGHT, 1 - _TWO_LINE_CAPTION_HEIGHT / tile_height)
        if has_two_line_caption
        else _TILE_HEIGHT
    )
    images = []
    traces = []
    for tile, (left, bottom) in zip(tiles, corners, strict=True):
        tile_traces = list(tile.traces)
        limits = get_plane_bounds(problem, plane)
        if not is_curve(problem, plane):
            raster = tile.raster
            source = (
                make_leaf_values_png(raster)
                if tile.shows_leaf_values
                else make_regions_png(problem, raster)
            )
            images.append(
                make_layout_image(source, left, left + _TILE_WIDTH, bottom, bottom + height)
            )
        elif tile.shows_leaf_values:
            extent = 1.1 * float(np.abs(tile.raster.prediction).max()) or 1.0
            limits = (*limits[:2], -extent, extent)
        if is_curve(problem, plane):
            tile_traces.append(make_prediction_curve(plane, tile.raster))
        traces += [_transform_to_tile(trace, limits, left, bottom, height) for trace in tile_traces]
    return make_figure(
        [
            *traces,
            _make_caption_trace(tiles, corners, height),
            *_make_click_traces(tiles, corners, height),
        ],
        row_count * tile_height,
        xaxis=HIDDEN_AXIS | {"range": [-0.01, column_count - 0.03]},
        yaxis=HIDDEN_AXIS | {"range": [0.98 - row_count, 1]},
        images=images,
        shapes=[_make_border_shape(*corner, height) for corner in corners]
        if is_curve(problem, plane)
        else [],
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        showlegend=False,
        hoverdistance=60,
    )


def _transform_to_tile(
    trace: Trace, limits: tuple[float, ...], left: int, bottom: int, height: float
) -> Trace:
    x = left + _TILE_WIDTH * (np.asarray(trace["x"]) - limits[0]) / (limits[1] - limits[0])
    y = bottom + height * np.clip(
        (np.asarray(trace["y"]) - limits[2]) / (limits[3] - limits[2]), 0, 1
    )
    marker = {k: v for k, v in trace["marker"].items() if k != "colorbar"}
    no_hover = {"hoverinfo": "skip", "hovertemplate": None, "customdata": None}
    return trace | no_hover | {"x": x.round(4), "y": y.round(4), "marker": marker}


def _make_caption_trace(
    tiles: Sequence[Tile], corners: list[tuple[int, int]], height: float
) -> Trace:
    return {
        "type": "scatter",
        "mode": "text",
        "x": [left + _TILE_WIDTH / 2 for left, _ in corners],
        "y": [bottom + (1 + height) / 2 - 0.02 for _, bottom in corners],
        "text": ["<br>".join(map(theme.escape_text, tile.caption.splitlines())) for tile in tiles],
        "textfont": {"size": 12},
        "hoverinfo": "skip",
    }


def _make_click_traces(
    tiles: Sequence[Tile], corners: list[tuple[int, int]], height: float
) -> list[Trace]:
    if tiles[0].click_data is None:
        return []
    bars = {
        "type": "bar",
        "x": [left + _TILE_WIDTH / 2 for left, _ in corners],
        "y": [height] * len(tiles),
        "base": [bottom for _, bottom in corners],
        "width": _TILE_WIDTH,
        "marker": {"color": theme.TRANSPARENT, "line": {"width": 0}},
        "customdata": [[tile.click_data] for tile in tiles],
        "hovertemplate": "Click to open<extra></extra>",
    }
    return [bars]


def _make_border_shape(left: int, bottom: int, height: float) -> dict[str, Any]:
    box = {"x0": left, "x1": left + _TILE_WIDTH, "y0": bottom, "y1": bottom + height}
    return {"type": "rect", "line": {"color": theme.FAINT, "width": 1}} | box
