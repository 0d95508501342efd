"""Fit a forest with scikit-learn's compiled tree builder, skipping its per-tree validation.

On a small table, validation takes several times as long as building the tree. The builder is
private API, so the first trees are compared with a reference forest from the public `fit`. If they
differ, the caller falls back to `fit`.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.tree import _classes, _tree

from ensemble_core.training.fit_adapter import TrainingSet
from ensemble_core.trees.routing import make_empty_sklearn_tree

SampledTree = tuple[Any, np.ndarray | None]  # a compiled tree and its bootstrap row indices

_REFERENCE_TREE_COUNT = 2
# Outside these limits, the reference forest costs more time than the fast path saves.
_MIN_TREES = 10
_MAX_CELLS = 200_000
_INT32_MAX = np.iinfo(np.int32).max


def try_fast_fit(forest: Any, data: TrainingSet) -> list[SampledTree] | None:
    """Return the trees that `forest.fit` would build, or None if the fast path does not apply."""
    if (
        not _supports_fast_path(forest)
        or forest.n_estimators < _MIN_TREES
        or data.X.size > _MAX_CELLS
    ):
        return None
    if data.weights is not None or getattr(forest, "class_weight", None):
        return None
    reference_forest = (
        clone(forest).set_params(n_estimators=_REFERENCE_TREE_COUNT).fit(data.X, data.y)
    )
    trees = _iter_trees(reference_forest, data)
    try:
        first_trees = list(islice(trees, _REFERENCE_TREE_COUNT))
    except AttributeError, KeyError, TypeError, ValueError:  # the private API has changed
        return None
    pairs = zip(first_trees, reference_forest.estimators_, strict=True)
    if not all(_is_equal_tree(tree, reference.tree_) for (tree, _), reference in pairs):
        return None
    return [*first_trees, *islice(trees, forest.n_estimators - _REFERENCE_TREE_COUNT)]


def _supports_fast_path(forest: Any) -> bool:
    if not hasattr(forest, "ccp_alpha"):  # bagging, which also samples columns
        return False
    if (forest.n_jobs or 1) > 1:  # a parallel fit is faster
        return False
    has_integer_limits = type(forest.min_samples_leaf) is type(forest.min_samples_split) is int
    return has_integer_limits and not forest.ccp_alpha and forest.max_leaf_nodes is None


def _iter_trees(forest: Any, data: TrainingSet) -> Iterator[SampledTree]:
    """Yield the unbounded sequence of trees for the fitted `forest`, starting with its first."""
    X = data.X
    row_count, column_count = X.shape
    first_estimator = forest.estimators_[0]
    y = forest.classes_.searchsorted(data.y) if data.n_classes else data.y
    y = np.ascontiguousarray(y[:, None], np.float64)
    class_counts = np.array([len(forest.classes_) if data.n_classes else 1], np.intp)
    criteria = _classes.CRITERIA_CLF if data.n_classes else _classes.CRITERIA_REG
    missing_mask = first_estimator._compute_missing_values_in_feature_mask(X)
    min_samples_leaf = first_estimator.min_samples_leaf
    bootstrap_size = len(forest.estimators_samples_[0])
    min_samples_split = max(first_estimator.min_samples_split, 2 * min_samples_leaf)
    max_depth = first_estimator.max_depth or _INT32_MAX
    forest_random_state = np.random.RandomState(forest.random_state)
    tree_random_state = np.random.RandomState()
    while True:
        seed = forest_random_state.randint(_INT32_MAX)
        bootstrap_indices = None
        weights = None
        if forest.bootstrap:
            tree_random_state.seed(seed)  # much faster than a new RandomState
            bootstrap_indices = tree_random_state.randint(0, row_count, bootstrap_size)
            weights = np.bincount(bootstrap_indices, minlength=row_count).astype(np.float64)
        tree_random_state.seed(seed)
        criterion = criteria[first_estimator.criterion](
            1, class_counts if data.n_classes else row_count
        )
        splitter = _classes.DENSE_SPLITTERS[first_estimator.splitter](
            criterion, first_estimator.max_features_, min_samples_leaf, 0.0, tree_random_state, None
        )
        tree = make_empty_sklearn_tree(column_count, class_counts)
        builder = _tree.DepthFirstTreeBuilder(
            splitter, min_samples_split, min_samples_leaf, 0.0, max_depth, 0.0
        )
        builder.build(tree, X, y, weights, missing_mask)
        yield tree, bootstrap_indices


def _is_equal_tree(tree: Any, reference: Any) -> bool:
    names = "feature", "threshold", "missing_go_to_left", "value", "weighted_n_node_samples"
    return all(np.array_equal(getattr(tree, name), getattr(reference, name)) for name in names)
