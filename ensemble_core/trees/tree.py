"""One fitted tree as arrays, in a format common to all libraries."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ensemble_core.trees.category_splits import (
    CategorySplits,
    FlippedRanges,
    SplitArrays,
    expand_category_splits,
    expand_flipped_ranges,
)
from ensemble_core.trees.routing import apply_tree

LEAF = -1


def to_inclusive_threshold(threshold: np.ndarray) -> np.ndarray:
    """Return `t` such that `x <= t` is equivalent to `x < threshold` for float32 `x`."""
    return np.nextafter(threshold.astype(np.float32), np.float32(-np.inf)).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Tree:
    """A fitted tree. Each array has one entry per node, and node 0 is the root.

    Attributes
    ----------
    left, right : ndarray
        Child indices; `LEAF` at leaves.
    column : ndarray
        The split's column in `Problem.X`; undefined at leaves.
    threshold : ndarray
        As the library stores it. inf separates missing values from all others.
    missing_left : ndarray of bool
        Whether a missing value goes to the left child.
    value : ndarray of shape (nodes, classes) or (nodes, 1)
        Class proportions, a mean target, or a gradient boosting leaf value.
    weight : ndarray
        The sample count including bootstrap repeats, AdaBoost's total sample weight, or XGBoost's
        Hessian sum (cover).
    impurity : ndarray or None
        scikit-learn only.
    gain : ndarray or None
        The gain of each split; gradient boosting only.
    strict : bool
        Whether the library compares with `<` instead of `<=`.
    output_index : int or None
        The one output that this tree contributes to; None for all outputs.
    vote_contribution : ndarray or None
        Each node's contribution to the summed outputs, if it differs from `value`.
    category_splits : CategorySplits or None
        The nodes that test a set of categories and ignore `threshold`; imported models only.
    flipped_ranges : FlippedRanges or None
        The values that are exceptions to `threshold`; imported models only.
    """

    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    value: np.ndarray
    weight: np.ndarray
    impurity: np.ndarray | None = None
    gain: np.ndarray | None = None
    strict: bool = False
    output_index: int | None = None
    vote_contribution: np.ndarray | None = None
    category_splits: CategorySplits | None = None
    flipped_ranges: FlippedRanges | None = None

    @property
    def contribution(self) -> np.ndarray:
        """Each node's contribution to the ensemble's summed outputs."""
        return self.value if self.vote_contribution is None else self.vote_contribution

    @cached_property
    def inclusive_threshold(self) -> np.ndarray:
        """The threshold normalized so that a row goes left if its matrix value is `<=` it."""
        return to_inclusive_threshold(self.threshold) if self.strict else self.threshold

    @cached_property
    def split_arrays(self) -> SplitArrays:
        """The nodes for traversal: this tree's, then any that expand its irregular splits."""
        arrays = SplitArrays(
            self.left, self.right, self.column, self.inclusive_threshold, self.missing_left
        )
        if self.flipped_ranges is not None:
            arrays = expand_flipped_ranges(arrays, self.flipped_ranges)
        if self.category_splits is None:
            return arrays
        return expand_category_splits(arrays, self.category_splits)

    @cached_property
    def parent(self) -> np.ndarray:
        """The index of each node's parent; -1 at the root."""
        parent = np.full(len(self.left), -1, np.int32)
        internal_nodes = np.flatnonzero(self.left != LEAF)
        parent[self.left[internal_nodes]] = parent[self.right[internal_nodes]] = internal_nodes
        return parent

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return (len(self.left) + 1) // 2

    @cached_property
    def nbytes(self) -> int:
        """The approximate memory use in bytes."""
        arrays = [getattr(self, field.name) for field in fields(self)]
        if self.category_splits is not None:
            arrays.append(self.category_splits.goes_left)
        return sum(array.nbytes + 120 for array in arrays if isinstance(array, np.ndarray))

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Return the index of the leaf that each row of `X` reaches, comparing in `X.dtype`."""
        return apply_tree(self, X)

    def compute_goes_left(self, nodes: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Return whether each of `cells` goes left; its last axis is parallel to `nodes`."""
        goes_left = cells <= self.inclusive_threshold.take(nodes)
        is_missing = np.isnan(cells)
        if (ranges := self.flipped_ranges) is not None:
            goes_left ^= (cells > ranges.low.take(nodes)) & (cells <= ranges.high.take(nodes))
        if (splits := self.category_splits) is not None:
            split_indices = splits.find_split_indices(nodes)
            is_category = split_indices >= 0
            codes = np.nan_to_num(cells[..., is_category]).astype(np.intp)
            goes_left[..., is_category] = splits.goes_left[split_indices[is_category], codes + 1]
        if is_missing.any():
            return np.where(is_missing, self.missing_left.take(nodes), goes_left)
        return goes_left

    def get_path_to(self, node: int) -> list[int]:
        """Return the node indices from the root to `node`, inclusive."""
        path = [int(node)]
        while path[-1]:
            path.append(int(self.parent[path[-1]]))
        return path[::-1]

    def __getstate__(self) -> dict[str, Any]:
        """Exclude cached properties from the pickled state."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


class PackedTrees:
    """Pickle `trees` as one concatenated array per field, and unpickle as a tuple of trees.

    Thousands of small arrays would unpickle more slowly and use up to three times the memory.
    """

    def __init__(self, trees: Sequence[Tree]) -> None:
        self._trees = trees

    def __reduce__(self) -> tuple[Any, ...]:
        field_values = [
            [getattr(tree, field.name) for tree in self._trees] for field in fields(Tree)
        ]
        packed = [
            np.concatenate(values) if np.ndim(values[0]) else values for values in field_values
        ]
        return _unpack_trees, (compute_node_offsets(self._trees).tolist(), packed)


def compute_node_offsets(trees: Sequence[Tree]) -> np.ndarray:
    """Return each root's index in the concatenated nodes of `trees`, then the total node count."""
    return np.cumsum([0, *(len(tree.left) for tree in trees)])


def _unpack_trees(node_offsets: list[int], packed: list[Any]) -> tuple[Tree, ...]:
    spans = [slice(*span) for span in pairwise(node_offsets)]
    field_values = (
        values if isinstance(values, list) else map(values.__getitem__, spans) for values in packed
    )
    return tuple(map(Tree, *field_values, strict=True))
