"""Fit scikit-learn estimators and convert their trees to `Tree` arrays."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.training.fit_adapter import FittedEnsemble, TrainingSet
from ensemble_core.training.forest_fast_path import SampledTree, try_fast_fit
from ensemble_core.training.imputation import compute_medians, route_missing_as_median
from ensemble_core.trees.ensemble import Aggregation, Ensemble
from ensemble_core.trees.tree import Tree

_MAX_SAMPLE_SIZE = 10_000_000


def grow_tree(estimator: Any, data: TrainingSet) -> FittedEnsemble:
    """Fit a single decision tree on `data`, and return it as an ensemble of one tree."""
    _validate_poisson_target(estimator, data)
    estimator.fit(data.X, data.y, sample_weight=data.weights)
    return FittedEnsemble(
        Ensemble((_read_tree(estimator.tree_, data),), _make_zero_base(data)), len(data.y)
    )


def grow_bagged(estimator: Any, data: TrainingSet) -> FittedEnsemble:
    """Fit a bagging, random forest or extra trees `estimator` on `data`."""
    _validate_sampling(estimator, data)
    _validate_poisson_target(estimator.estimator if _is_bagging(estimator) else estimator, data)
    if sampled_trees := try_fast_fit(estimator, data):
        return _read_forest(sampled_trees, data)
    estimator.fit(data.X, data.y, sample_weight=data.weights)
    trees = [_read_tree(tree_estimator.tree_, data) for tree_estimator in estimator.estimators_]
    estimator_features = get_sampled_columns(estimator)
    trees = restore_columns(trees, estimator_features)
    in_bag_counts = None
    has_weighted_sampling = _is_bagging(estimator) and data.weights is not None
    if estimator.bootstrap or estimator.max_samples is not None or has_weighted_sampling:
        in_bag_counts = _compute_in_bag_counts(estimator.estimators_samples_, len(data.y))
    return FittedEnsemble(
        Ensemble(
            tuple(trees),
            _make_zero_base(data),
            in_bag_counts=in_bag_counts,
            estimator_features=estimator_features,
        ),
        len(data.y),
    )


def get_sampled_columns(estimator: Any) -> np.ndarray | None:
    """Return the columns that each tree of `estimator` was fitted on; None if all, in order."""
    if not _is_bagging(estimator):
        return None
    columns = np.array(estimator.estimators_features_, np.int32)
    # With all columns and no replacement, scikit-learn ignores `estimators_features_`.
    is_sampled = estimator.bootstrap_features or columns.shape[1] < estimator.n_features_in_
    return columns if is_sampled else None


def restore_columns(trees: list[Tree], sampled_columns: np.ndarray | None) -> list[Tree]:
    """Return `trees` with each index into its `sampled_columns` replaced by that column."""
    if sampled_columns is None:
        return trees
    pairs = zip(trees, sampled_columns, strict=True)
    return [replace(tree, column=columns[tree.column]) for tree, columns in pairs]


def add_weighted_vote(tree: Tree, tree_weight: float, present_class_count: int) -> Tree:
    """Return `tree` with the contribution that AdaBoost's decision function gives each node."""
    is_predicted_class = tree.value.argmax(axis=1)[:, None] == np.arange(tree.value.shape[1])
    other_weight = -1 / max(1, present_class_count - 1) * tree_weight
    return replace(tree, vote_contribution=np.where(is_predicted_class, tree_weight, other_weight))


def grow_adaboost(estimator: Any, data: TrainingSet) -> FittedEnsemble:
    """Fit an AdaBoost `estimator` on `data`, imputing missing values with column medians."""
    medians = compute_medians(data.X)
    is_missing = np.isnan(data.X)
    try:
        estimator.fit(np.where(is_missing, medians, data.X), data.y, sample_weight=data.weights)
    except ValueError as error:
        if "worse than random" not in str(error):
            raise
        raise InputError(
            "AdaBoost's first tree is no better than guessing here, so it cannot start. "
            "Raise Max depth or choose other features."
        ) from None
    estimator_weights = estimator.estimator_weights_[: len(estimator.estimators_)]
    trees = []
    for tree_estimator, tree_weight in zip(estimator.estimators_, estimator_weights, strict=True):
        tree = _read_tree(tree_estimator.tree_, data)
        tree = add_weighted_vote(tree, tree_weight, len(estimator.classes_))
        trees.append(route_missing_as_median(tree, medians))
    base = np.full(data.n_classes, -np.inf)
    base[estimator.classes_] = 0
    ensemble = Ensemble(
        tuple(trees), base, Aggregation.WEIGHTED_VOTE, estimator_weights=estimator_weights
    )
    return FittedEnsemble(ensemble, len(data.y), medians=medians if is_missing.any() else None)


def _read_forest(sampled_trees: list[SampledTree], data: TrainingSet) -> FittedEnsemble:
    trees = tuple(_read_tree(nodes, data) for nodes, _ in sampled_trees)
    samples = [row_indices for _, row_indices in sampled_trees if row_indices is not None]
    in_bag_counts = _compute_in_bag_counts(samples, len(data.y)) if samples else None
    return FittedEnsemble(
        Ensemble(trees, _make_zero_base(data), in_bag_counts=in_bag_counts), len(data.y)
    )


def _read_tree(nodes: Any, data: TrainingSet) -> Tree:
    tree = read_tree(nodes)
    if tree.value.shape[1] < data.n_classes:
        return expand_classes(tree, data.classes_present, data.n_classes)
    return tree


def expand_classes(tree: Tree, present_classes: np.ndarray, class_count: int) -> Tree:
    """Return `tree`, fitted on `present_classes`, with a proportion for each of `class_count`."""
    value = np.zeros((len(tree.value), class_count))
    value[:, present_classes] = tree.value
    return replace(tree, value=value)


def unpack_bitsets(bitsets: np.ndarray) -> np.ndarray:
    """Convert uint32 `bitsets` of shape (splits, words) to `CategorySplits.goes_left`."""
    bits = np.unpackbits(bitsets.astype("<u4").view(np.uint8), axis=1, bitorder="little")
    return np.pad(bits.astype(bool), ((0, 0), (1, 0)))


def read_tree(nodes: Any) -> Tree:
    """Convert the `tree_` of a fitted estimator with one output, ignoring categorical splits."""
    return Tree(
        left=nodes.children_left.astype(np.int32),
        right=nodes.children_right.astype(np.int32),
        column=np.maximum(nodes.feature, 0).astype(np.int32),
        threshold=nodes.threshold.copy(),
        missing_left=nodes.missing_go_to_left.astype(bool),
        value=nodes.value[:, 0, :].copy(),
        weight=nodes.weighted_n_node_samples.copy(),
        impurity=nodes.impurity.copy(),
    )


def _make_zero_base(data: TrainingSet) -> np.ndarray:
    return np.zeros(max(1, data.n_classes))


def _compute_in_bag_counts(samples: list[np.ndarray], n_rows: int) -> np.ndarray:
    counts = np.array(
        [np.bincount(row_indices, minlength=n_rows).astype(np.int32) for row_indices in samples]
    )
    return counts.astype(np.min_scalar_type(counts.max()))


def _is_bagging(estimator: Any) -> bool:
    return hasattr(estimator, "bootstrap_features")


def _validate_poisson_target(estimator: Any, data: TrainingSet) -> None:
    if estimator.criterion == "poisson" and (data.y.min() < 0 or not data.y.any()):
        raise InputError(
            "criterion='poisson' needs targets of 0 or more, with some above 0; "
            f"the lowest is {data.y.min():g}. Choose another 'Split criterion'."
        )


def _validate_sampling(estimator: Any, data: TrainingSet) -> None:
    """Raise InputError if `max_samples` or `max_features` is invalid for `data`."""
    max_samples = estimator.max_samples
    max_features = estimator.max_features
    if max_samples is not None and not estimator.bootstrap and not _is_bagging(estimator):
        raise InputError(
            "Without replacement, this model gives every tree all the rows. Turn on "
            "'Bootstrap' (bootstrap), or leave 'Max samples' (max_samples) at 100%. "
            "For pasting, choose Bagging."
        )
    row_count = len(data.y) if data.weights is None else np.count_nonzero(data.weights)
    total_weight = len(data.y) if data.weights is None else data.weights.sum()
    sample_size = (
        int(max_samples * total_weight)
        if isinstance(max_samples, float)
        else max_samples or len(data.y)
    )
    if _is_bagging(estimator) and not estimator.bootstrap and sample_size > row_count:
        raise InputError(
            f"{sample_size} rows cannot be sampled from {row_count} without replacement. "
            "Lower 'Max samples' (max_samples)."
        )
    if sample_size > _MAX_SAMPLE_SIZE:
        raise InputError(
            f"max_samples={max_samples} samples {sample_size:,} rows per tree, and the limit is "
            f"{_MAX_SAMPLE_SIZE:,}. Lower 'Max samples', or give it as a count."
        )
    if _is_bagging(estimator) and isinstance(max_features, int) and max_features > data.X.shape[1]:
        raise InputError(
            f"max_features is {max_features}, but there are {data.X.shape[1]} columns."
        )
