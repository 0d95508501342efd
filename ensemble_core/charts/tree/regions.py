"""The decision regions of one tree on a feature plane."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.boosting.output_names import get_summed_output_name
from ensemble_core.analysis.prediction.scatter import get_scatter
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import Chart, Figure, Trace, make_axis
from ensemble_core.charts.base.images import make_layout_image, make_leaf_values_png
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.plane import (
    describe_slice,
    get_plane_bounds,
    is_curve,
    make_plane_figure,
    make_point_traces,
    make_prediction_curve,
)
from ensemble_core.charts.base.region_labels import make_region_images
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.trees.leaf_boxes import (
    NODE,
    X_START,
    X_STOP,
    Y_START,
    Y_STOP,
    compute_leaf_boxes,
    compute_node_boxes,
)
from ensemble_core.trees.plane import FeaturePlane
from ensemble_core.trees.rasterizing import DecisionRasterizer

_MIN_LABELED_FRACTION = 0.06  # of each axis, for a leaf's region to show its number


def make_tree_regions_figure(
    tree_view: TreeView, plane: FeaturePlane, traces: Sequence[Trace], height: int, **layout: Any
) -> Figure:
    """Build a figure of `traces` over the tree's predicted classes, values or leaf values."""
    problem = tree_view.problem

    def rasterize() -> list[dict[str, Any]] | Trace:
        raster = DecisionRasterizer(
            replace(tree_view.model.ensemble, trees=(tree_view.tree,)), plane
        ).rasterize_tree(0)
        if is_curve(problem, plane):
            return make_prediction_curve(plane, raster, "this tree")
        if tree_view.is_gradient_boosted:
            return [
                make_layout_image(make_leaf_values_png(raster), *get_plane_bounds(problem, plane))
            ]
        return make_region_images(problem, plane, raster)

    background = get_or_compute((*tree_view.key, "regions", plane.key), rasterize)
    if isinstance(background, list):
        return make_plane_figure(problem, plane, traces, background, height, **layout)
    if tree_view.is_gradient_boosted:  # leaf values are not on the scale of the target
        return make_plane_figure(
            problem, plane, [background], [], height, yaxis=make_axis("leaf value"), **layout
        )
    return make_plane_figure(problem, plane, [*traces, background], [], height, **layout)


def make_node_region_chart(
    tree_view: TreeView, plane: FeaturePlane, node: int, selection: Trace, height: int
) -> Chart:
    """Build a chart of the tree's regions that outlines `node` and enlarges its rows.

    If the node does not intersect `plane`, the outline is dotted and comes from the slice through
    the node's first row. `selection` is the trace that marks the selected point.
    """
    sample_indices = tree_view.subtree_index.get_sample_indices(node)
    sentences = [_describe_leaf_colors(tree_view, plane), describe_slice(plane)]
    boxes = compute_node_boxes(tree_view.tree, node, plane)
    dash = "solid"
    if not len(boxes) and len(sample_indices):
        node_plane = replace(
            plane, fixed_values=tree_view.problem.feature_values[sample_indices[0]]
        )
        boxes = compute_node_boxes(tree_view.tree, node, node_plane)
        dash = "dot"
        suffix = "; dots mark its limits" if len(boxes) else ""
        sentences.append(f"The node lies outside this plot{suffix}.")
    sizes = _make_in_bag_sizes(tree_view, 3)
    sizes[sample_indices] = 7 if len(sample_indices) < 300 else 5
    shapes = [_make_outline_shape(plane, box, dash) for box in boxes]
    traces = [*make_point_traces(tree_view.problem, plane, sizes), selection]
    if "colorbar" in traces[0]["marker"]:  # a colorbar title would leave too little plot area
        traces[0]["marker"]["colorbar"] = {"thickness": 8, "xpad": 2}
    margin = {"l": 0, "r": 2, "t": 4, "b": 0, "pad": 2}
    fig = make_tree_regions_figure(
        tree_view, plane, traces, height, shapes=shapes, showlegend=False, margin=margin
    )
    caption = " ".join(filter(None, [*sentences, get_scatter(tree_view.problem, plane).note]))
    title = f"Its regions, with node {node} outlined"
    return Chart(title, fig, caption, lambda: make_rows_table(tree_view, sample_indices))


def make_leaf_regions_chart(
    tree_view: TreeView, plane: FeaturePlane, leaves: Sequence[int], selection: Trace, height: int
) -> Chart:
    """Build a chart that outlines `leaves` and numbers those whose region is large enough."""
    boxes = compute_leaf_boxes([tree_view.tree], plane)
    boxes = boxes[np.isin(boxes[:, NODE], leaves)]
    shapes = [_make_outline_shape(plane, box, "solid", 1) for box in boxes]
    for box, shape in zip(boxes, shapes, strict=True):
        relative_size = (box[[Y_STOP, X_STOP]] - box[[Y_START, X_START]]) / plane.shape
        if relative_size.min() > _MIN_LABELED_FRACTION:
            shape["label"] = {"text": f"<b>{box[NODE]}</b>", "font": {"size": 14}}
    traces = [
        *make_point_traces(tree_view.problem, plane, _make_in_bag_sizes(tree_view, 4)),
        selection,
    ]
    fig = make_tree_regions_figure(
        tree_view, plane, traces, height, shapes=shapes, showlegend=False
    )
    del fig["layout"]["images"][1:]  # class labels would cover the leaf numbers
    count_sentence = (
        f"This plot shows {len(set(boxes[:, NODE]))} of the {len(leaves)} listed leaves."
    )
    caption = " ".join(
        filter(
            None, [count_sentence, _describe_leaf_colors(tree_view, plane), describe_slice(plane)]
        )
    )
    return Chart(
        "One region per leaf",
        fig,
        caption,
        lambda: make_rows_table(tree_view, tree_view.subtree_index.sample_indices),
    )


def make_rows_table(tree_view: TreeView, sample_indices: np.ndarray) -> pd.DataFrame:
    """Return the row number, in-bag count and leaf of each training row in `sample_indices`."""
    columns = {
        "row": tree_view.problem.rows[sample_indices] + 1,
        "in-bag count": tree_view.in_bag_counts[sample_indices],
    }
    return pd.DataFrame(
        columns | {"leaf": tree_view.model.leaf_indices[tree_view.index, sample_indices]}
    )


def _make_in_bag_sizes(tree_view: TreeView, size: float) -> np.ndarray:
    sizes = np.zeros(len(tree_view.problem.y))
    sizes[tree_view.subtree_index.sample_indices] = size
    return sizes


def _describe_leaf_colors(tree_view: TreeView, plane: FeaturePlane) -> str:
    if not tree_view.is_gradient_boosted or is_curve(tree_view.problem, plane):
        return ""
    quantity = get_summed_output_name(tree_view.model.ensemble)
    if class_names := tree_view.problem.class_names:
        class_name = class_names[tree_view.tree.output_index or 0]
        quantity += f" of {abbreviate_names(tree_view.problem, class_name)}"
    return f"Red raises the {quantity} and purple lowers it."


def _make_outline_shape(
    plane: FeaturePlane, box: np.ndarray, dash: str, width: float = 3
) -> dict[str, Any]:
    left, right = plane.x.to_feature_units(box[[X_START, X_STOP]]).tolist()
    y_extent: dict[str, Any] = {"y0": 0, "y1": 1, "yref": "y domain"}
    if plane.y is not None:
        y_extent = dict(
            zip(
                ("y0", "y1"), plane.y.to_feature_units(box[[Y_START, Y_STOP]]).tolist(), strict=True
            )
        )
    border = {"color": theme.ERROR if width > 1 else theme.NEUTRAL, "width": width, "dash": dash}
    return {"type": "rect", "x0": left, "x1": right, "line": border} | y_extent
