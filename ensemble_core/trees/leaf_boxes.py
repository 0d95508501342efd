"""Partition a feature plane into the pixel rectangles (boxes) that reach each tree node."""

from collections.abc import Iterator, Sequence

import numpy as np

from ensemble_core.trees.category_splits import SplitArrays
from ensemble_core.trees.plane import FeaturePlane
from ensemble_core.trees.tree import LEAF, Tree, compute_node_offsets

# Columns of a box array. Spans are half-open. Fixed features form a third axis, one pixel long.
NODE, X_START, X_STOP, Y_START, Y_STOP, FIXED_START, FIXED_STOP = range(7)


def compute_leaf_boxes(trees: Sequence[Tree], plane: FeaturePlane) -> np.ndarray:
    """Return the leaf boxes of all `trees`, with shape (boxes, 7), sorted by node.

    Each tree's boxes tile `plane`. Node indices include the offsets from `compute_node_offsets`.
    """
    boxes = np.concatenate([level[is_leaf] for level, is_leaf in _iter_depth_boxes(trees, plane)])
    return boxes[np.argsort(boxes[:, NODE])]


def compute_node_boxes(tree: Tree, node: int, plane: FeaturePlane) -> np.ndarray:
    """Return the boxes of `node`: none outside `plane`; a category axis can give several."""
    return np.concatenate(
        [level[level[:, NODE] == node] for level, _ in _iter_depth_boxes([tree], plane)]
    )


def _concatenate_split_arrays(trees: Sequence[Tree], node_offsets: np.ndarray) -> SplitArrays:
    """Concatenate the `split_arrays` of `trees`, with child indices into the result.

    The trees' own nodes come first, at `node_offsets`. The nodes that expand their splits follow.
    """
    all_arrays = [tree.split_arrays for tree in trees]
    sizes = np.array([len(arrays.left) for arrays in all_arrays])
    starts = np.repeat(sizes.cumsum() - sizes, sizes)
    is_added = np.arange(len(starts)) - starts >= np.repeat(np.diff(node_offsets), sizes)
    left, right, *others = map(np.concatenate, zip(*all_arrays, strict=True))
    children = [np.where(left == LEAF, LEAF, child + starts) for child in (left, right)]
    if not is_added.any():
        return SplitArrays(*children, *others)
    order = np.argsort(is_added, kind="stable")
    new_indices = np.append(np.argsort(order), LEAF)
    children = [new_indices[child] for child in children]
    return SplitArrays(*(array[order] for array in (*children, *others)))


def _iter_depth_boxes(
    trees: Sequence[Tree], plane: FeaturePlane
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, for each depth, the boxes of all `trees` and a mask of those at a leaf."""
    node_offsets = compute_node_offsets(trees)
    left, right, column, threshold, missing_left = _concatenate_split_arrays(trees, node_offsets)
    fixed_row = plane.encoding.encode(plane.fixed_values[None])[0]
    root_box = np.array([0, 0, plane.shape[1], 0, plane.shape[0], 0, 1], np.int32)
    boxes = np.tile(root_box, (len(trees), 1))
    boxes[:, NODE] = node_offsets[:-1]
    while len(boxes):
        is_leaf = left[boxes[:, NODE]] == LEAF
        yield boxes, is_leaf
        boxes = boxes[~is_leaf]
        nodes = boxes[:, NODE]
        start_column, right_start, right_stop = _compute_right_spans(
            plane, fixed_row, column[nodes], threshold[nodes], missing_left[nodes]
        )
        index = np.arange(len(boxes))
        low, high = boxes[index, start_column], boxes[index, start_column + 1]
        next_boxes = []
        for child, child_low, child_high in (
            (left, low, np.minimum(high, right_start)),
            (right, np.maximum(low, right_start), np.minimum(high, right_stop)),
            (left, np.maximum(low, right_stop), high),
        ):
            nonempty = np.flatnonzero(child_low < child_high)
            child_boxes = boxes[nonempty]
            rows = index[: len(nonempty)]
            child_boxes[rows, start_column[nonempty]] = child_low[nonempty]
            child_boxes[rows, start_column[nonempty] + 1] = child_high[nonempty]
            child_boxes[:, NODE] = child[nodes[nonempty]]
            next_boxes.append(child_boxes)
        boxes = np.concatenate(next_boxes)


def _compute_right_spans(
    plane: FeaturePlane,
    fixed_row: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each split's axis, as a box column, and the start and stop pixels that go right."""
    start_column = np.full(len(column), FIXED_START)
    right_stop = np.ones(len(column), np.intp)
    right_start = np.where(
        np.isnan(fixed_row[column]), missing_left, fixed_row[column] <= threshold
    ).astype(np.intp)
    feature_indices = plane.encoding.column_feature_indices[column]
    for axis, axis_start_column in zip(plane.axes, (X_START, Y_START), strict=False):
        on_axis = np.flatnonzero(feature_indices == axis.feature_index)
        start_column[on_axis] = axis_start_column
        right_stop[on_axis] = axis.pixel_count
        if not axis.feature.is_one_hot:
            encoded = axis.feature.encode(axis.values)[:, 0]
            right_start[on_axis] = np.searchsorted(encoded, threshold[on_axis], side="right")
            continue
        level = column[on_axis] - plane.encoding.column_offsets[axis.feature_index]
        level_start, level_stop = np.searchsorted(axis.values, [level, level + 1])
        zero_goes_left = threshold[on_axis] >= 0
        one_goes_left = threshold[on_axis] >= 1
        right_start[on_axis] = np.where(
            one_goes_left, level_stop, np.where(zero_goes_left, level_start, 0)
        )
        right_stop[on_axis] = np.where(zero_goes_left, level_stop, axis.pixel_count)
    return start_column, right_start, right_stop
