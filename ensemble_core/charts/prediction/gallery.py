"""Thumbnails of individual trees' regions. A click's customdata[0] is the 1-based tree number."""

from dataclasses import replace

import pandas as pd

from ensemble_core.charts.base.chart import Chart, Figure
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.plane import is_curve
from ensemble_core.charts.base.tiles import Tile, make_tiles_figure
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.training.model import Model
from ensemble_core.trees.ensemble import Aggregation
from ensemble_core.trees.plane import FeaturePlane
from ensemble_core.trees.rasterizing import DecisionRasterizer

TREES_PER_PAGE = 8
_RASTER_SIZE = 120


def make_gallery_chart(model: Model, plane: FeaturePlane, start_index: int = 0) -> Chart:
    """Build thumbnails of up to `TREES_PER_PAGE` trees, from the 0-based `start_index`."""
    trees = model.ensemble.trees
    shown = range(start_index, min(start_index + TREES_PER_PAGE, len(trees)))
    shows_leaf_values = model.ensemble.aggregation is Aggregation.SUM

    def build_figure() -> Figure:
        small_plane = plane.with_resolution(_RASTER_SIZE)
        rasterizer = DecisionRasterizer(
            replace(model.ensemble, trees=trees[start_index : shown.stop]), small_plane
        )
        tiles = [
            Tile(
                format_tree_name(model, i),
                rasterizer.rasterize_tree(i - start_index),
                (),
                shows_leaf_values,
                i + 1,
            )
            for i in shown
        ]
        return make_tiles_figure(model.problem, small_plane, tiles, column_count=4, tile_height=96)

    def tabulate() -> pd.DataFrame:
        return pd.DataFrame([{"tree": i + 1, "leaves": trees[i].n_leaves} for i in shown])

    key = *model.problem.key, model.spec.fit_key, "gallery", plane.key, shown
    is_colored = shows_leaf_values and not is_curve(model.problem, plane)
    color_sentence = "Red raises the score and purple lowers it. " if is_colored else ""
    title = (
        "Leaf values of individual trees" if shows_leaf_values else "Regions of individual trees"
    )
    return Chart(
        title,
        get_or_compute(key, build_figure),
        f"{color_sentence}Click a tree to open it.",
        tabulate,
    )


def format_tree_name(model: Model, index: int) -> str:
    """Return "Tree 7" for `index` 6, or "7: setosa" if each round has one tree per class."""
    ensemble = model.ensemble
    if ensemble.trees_per_round == 1:
        return f"Tree {index + 1}"
    label = model.problem.class_names[ensemble.trees[index].output_index or 0]
    return f"{index + 1}: {abbreviate_names(model.problem, label, 11)}"
