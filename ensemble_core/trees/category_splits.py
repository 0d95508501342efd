"""Splits that are not one threshold test, and their expansion into such tests for traversal.

An expansion appends nodes, so every original node keeps its index. Several of them share a child,
which makes the result a directed acyclic graph that is valid for traversal only.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class CategorySplits:
    """The splits of one tree that test whether a category index is in a set.

    Attributes
    ----------
    nodes : ndarray of shape (splits,)
        Node indices, in ascending order.
    goes_left : ndarray of bool, shape (splits, 1 + categories)
        Column `i + 1` is for category `i`, and column 0 for an unseen category, whose index is -1.
        A missing value follows `Tree.missing_left`.
    """

    nodes: np.ndarray
    goes_left: np.ndarray

    def find_split_indices(self, nodes: np.ndarray) -> np.ndarray:
        """Return the row of `goes_left` for each of `nodes`; -1 if it has no category split."""
        indices = np.minimum(np.searchsorted(self.nodes, nodes), len(self.nodes) - 1)
        return np.where(self.nodes[indices] == nodes, indices, -1)


@dataclass(frozen=True, eq=False)
class FlippedRanges:
    """By node, the values above `low` and up to `high` that go to the other side of its threshold.

    They are the values that a library reads as missing, such as zeros of a sparse matrix in
    XGBoost. A range lies on one side of the threshold. Both bounds are NaN for a node with none.
    """

    low: np.ndarray
    high: np.ndarray


class SplitArrays(NamedTuple):
    """Nodes that send a row left if its value in `column` is at most `threshold`."""

    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray


def expand_category_splits(arrays: SplitArrays, splits: CategorySplits) -> SplitArrays:
    """Replace each category split by a binary search over its runs of consecutive categories."""
    left, right, column, threshold, missing_left = (array.tolist() for array in arrays)

    def add_node(split_column: int) -> int:
        for values, value in zip(
            (left, right, column, threshold, missing_left),
            (0, 0, split_column, 0.0, False),
            strict=True,
        ):
            values.append(value)
        return len(left) - 1

    def add_search(split_column: int, boundaries: list[float], children: list[int]) -> int:
        if not boundaries:
            return children[0]
        node = add_node(split_column)
        middle = len(boundaries) // 2
        threshold[node] = boundaries[middle]
        left[node] = add_search(split_column, boundaries[:middle], children[: middle + 1])
        right[node] = add_search(split_column, boundaries[middle + 1 :], children[middle + 1 :])
        return node

    for node, goes_left in zip(splits.nodes.tolist(), splits.goes_left, strict=True):
        run_ends = np.flatnonzero(goes_left[1:] != goes_left[:-1])
        children = np.where(goes_left[np.append(run_ends, -1)], left[node], right[node])
        missing_child = left[node] if missing_left[node] else right[node]
        # The original node now only separates missing values from the others.
        left[node] = add_search(column[node], (run_ends - 0.5).tolist(), children.tolist())
        right[node] = missing_child
        threshold[node] = np.inf
        missing_left[node] = False
    expanded = left, right, column, threshold, missing_left
    return SplitArrays(
        *(np.array(values, array.dtype) for values, array in zip(expanded, arrays, strict=True))
    )


def expand_flipped_ranges(arrays: SplitArrays, ranges: FlippedRanges) -> SplitArrays:
    """Insert two tests of each range's bounds between its node and the child on its side."""
    nodes = np.flatnonzero(~np.isnan(ranges.low))
    is_on_left = ranges.high[nodes] <= arrays.threshold[nodes]
    left, right = arrays.left.copy(), arrays.right.copy()
    usual = np.where(is_on_left, left[nodes], right[nodes])
    flipped = np.where(is_on_left, right[nodes], left[nodes])
    low_tests = len(left) + np.arange(len(nodes), dtype=left.dtype)
    left[nodes[is_on_left]] = low_tests[is_on_left]
    right[nodes[~is_on_left]] = low_tests[~is_on_left]
    return SplitArrays(
        np.concatenate([left, usual, flipped]),
        np.concatenate([right, low_tests + len(nodes), usual]),
        np.concatenate([arrays.column, arrays.column[nodes], arrays.column[nodes]]),
        np.concatenate([arrays.threshold, ranges.low[nodes], ranges.high[nodes]]),
        np.concatenate([arrays.missing_left, np.ones(2 * len(nodes), bool)]),
    )
