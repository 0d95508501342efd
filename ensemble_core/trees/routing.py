"""Find leaves with scikit-learn's compiled traversals, for trees from any library.

A float32 matrix uses that of decision trees, and a float64 matrix that of `HistGradientBoosting`.

A traversal needs its own copy of the nodes, which is larger than the `Tree`. Copies are cheap to
rebuild, so their cache is bounded, and an entry is released with its tree.
"""

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.ensemble._hist_gradient_boosting._predictor import _predict_from_raw_data
from sklearn.ensemble._hist_gradient_boosting.common import PREDICTOR_RECORD_DTYPE
from sklearn.tree import _tree

from ensemble_core.trees.category_splits import SplitArrays

if TYPE_CHECKING:
    from ensemble_core.trees.tree import Tree

_MAX_CACHED_NODES = 1_000_000  # about 70 MB
_NO_BITSETS = np.zeros((0, 8), np.uint32)
_NO_BITSET_INDICES = np.zeros(0, np.uint32)
_compiled_trees: WeakKeyDictionary[Tree, Any] = WeakKeyDictionary()
_cached_node_count = 0


def apply_tree(tree: Tree, X: np.ndarray) -> np.ndarray:
    """Return the index of the leaf of `tree` that each row of `X` reaches.

    `X` is float32 or float64, and its values are compared without rounding.
    """
    global _cached_node_count
    is_float64 = X.dtype == np.float64
    compiled_tree = _compiled_trees.get(tree)
    if compiled_tree is None or isinstance(compiled_tree, _Float64Tree) != is_float64:
        if _cached_node_count > _MAX_CACHED_NODES:
            _compiled_trees.clear()
            _cached_node_count = 0
        arrays = tree.split_arrays
        compiled_tree = _Float64Tree(arrays) if is_float64 else _compile_tree(arrays)
        _compiled_trees[tree] = compiled_tree
        _cached_node_count += len(arrays.left)
    if X.shape[1] < compiled_tree.n_features:  # compiled code would read past the row
        raise ValueError(f"X has {X.shape[1]} columns; the tree needs {compiled_tree.n_features}")
    return compiled_tree.apply(X)


def make_empty_sklearn_tree(column_count: int, class_counts: np.ndarray) -> Any:
    """Build a compiled scikit-learn tree with no nodes over `column_count` numeric columns.

    `class_counts` has shape (1,) and holds the number of classes, or 1 for regression.
    """
    return _tree.Tree(column_count, class_counts, 1, np.full(column_count, -1, np.intp))


class _Float64Tree:
    """A `HistGradientBoosting` tree whose leaf values are the leaves' own indices."""

    def __init__(self, arrays: SplitArrays) -> None:
        self.n_features = int(arrays.column.max()) + 1
        self._nodes = nodes = np.zeros(len(arrays.left), PREDICTOR_RECORD_DTYPE)
        nodes["value"] = np.arange(len(nodes))
        nodes["is_leaf"] = arrays.left < 0
        nodes["left"], nodes["right"] = arrays.left, arrays.right
        nodes["feature_idx"] = arrays.column
        nodes["num_threshold"] = arrays.threshold
        nodes["missing_go_to_left"] = arrays.missing_left

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Return the leaf index of each row of `X`, using one thread."""
        leaf_indices = np.empty(len(X))
        _predict_from_raw_data(
            self._nodes, X, _NO_BITSETS, _NO_BITSETS, _NO_BITSET_INDICES, 1, leaf_indices
        )
        return leaf_indices.astype(np.intp)


def _compile_tree(arrays: SplitArrays) -> Any:
    nodes = np.zeros(len(arrays.left), _tree.NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = arrays.left, arrays.right
    nodes["feature"] = arrays.column
    nodes["threshold"] = arrays.threshold
    nodes["missing_go_to_left"] = arrays.missing_left
    column_count = max(1, int(arrays.column.max()) + 1)
    compiled_tree = make_empty_sklearn_tree(column_count, np.ones(1, np.intp))
    values = np.zeros((len(nodes), 1, 1))
    compiled_tree.__setstate__(
        {"max_depth": 0, "node_count": len(nodes), "nodes": nodes, "values": values}
    )
    return compiled_tree
