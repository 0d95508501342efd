"""Read scikit-learn's fitted trees, bagging, forests, AdaBoost and gradient boosters."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble as library
from sklearn.base import is_classifier
from sklearn.tree import BaseDecisionTree

from ensemble_core.training.families import FAMILIES
from ensemble_core.training.from_gradient_boosting import (
    read_gradient_boosting,
    read_hist_gradient_boosting,
)
from ensemble_core.training.from_sklearn import (
    add_weighted_vote,
    expand_classes,
    get_sampled_columns,
    read_tree,
    restore_columns,
    unpack_bitsets,
)
from ensemble_core.training.importing.library_model import LibraryModel, make_refusal
from ensemble_core.trees.category_splits import CategorySplits
from ensemble_core.trees.ensemble import Aggregation, Ensemble
from ensemble_core.trees.tree import Tree

# Values of a node's `split_kind`.
_BITSET_SPLIT = 1
_HASH_SPLIT = 2

_FAMILY_CLASSES = {
    "decision_tree": BaseDecisionTree,
    "bagging": library.BaggingClassifier | library.BaggingRegressor,
    "random_forest": library.RandomForestClassifier | library.RandomForestRegressor,
    "extra_trees": library.ExtraTreesClassifier | library.ExtraTreesRegressor,
    "adaboost": library.AdaBoostClassifier,
    "gradient_boosting": library.GradientBoostingClassifier | library.GradientBoostingRegressor,
    "hist_gradient_boosting": (
        library.HistGradientBoostingClassifier | library.HistGradientBoostingRegressor
    ),
}


def read_sklearn_model(estimator: Any) -> LibraryModel:
    """Convert a fitted `estimator`, or raise InputError if it is not a supported tree model."""
    if isinstance(estimator, library.AdaBoostRegressor):
        raise make_refusal("AdaBoostRegressor takes a weighted median of its trees")
    family = next((name for name, cls in _FAMILY_CLASSES.items() if isinstance(estimator, cls)), "")
    if not family:
        raise make_refusal(
            f"{type(estimator).__name__} is not a tree model of scikit-learn, XGBoost or LightGBM"
        )
    if getattr(estimator, "n_outputs_", 1) > 1:
        raise make_refusal(f"it has {estimator.n_outputs_} outputs, and only one is supported")
    parameters = estimator.get_params(deep=False)
    category_labels = _get_category_labels(estimator)
    if family == "gradient_boosting":
        ensemble = read_gradient_boosting(estimator)
    elif family == "hist_gradient_boosting":
        ensemble = read_hist_gradient_boosting(estimator)
    elif family in ("bagging", "adaboost"):
        ensemble = _read_meta_estimator(estimator)
        parameters = estimator.estimators_[0].get_params() | parameters
    else:
        category_count = max(map(len, category_labels.values()), default=0)
        members = getattr(estimator, "estimators_", [estimator])
        trees = tuple(_read_categorical_tree(member.tree_, category_count) for member in members)
        ensemble = Ensemble(trees, _make_zero_base(estimator))
    names = getattr(estimator, "feature_names_in_", None)
    return LibraryModel(
        ensemble,
        FAMILIES[family].label,
        family,
        parameters,
        estimator.n_features_in_,
        None if names is None else names.tolist(),
        category_labels,
        is_float64=family == "hist_gradient_boosting",
    )


def _get_category_labels(estimator: Any) -> dict[int, list[Any]]:
    """Return the categories of the estimator's own ordinal encoder, by input column."""
    if (is_categorical := getattr(estimator, "is_categorical_", None)) is None:
        return {}
    _, encoder, _ = estimator._preprocessor.transformers_[0]
    pairs = zip(np.flatnonzero(is_categorical).tolist(), encoder.categories_, strict=True)
    # None is an ordinary category to the encoder, but NaN, which sorts last, is missing.
    return {column: labels[~pd.isna(labels)].tolist() for column, labels in pairs}


def _read_meta_estimator(estimator: Any) -> Ensemble:
    """Convert a bagging or AdaBoost `estimator`, whose members may be of any kind."""
    first = estimator.estimators_[0]
    if not isinstance(first, BaseDecisionTree):
        raise make_refusal(f"it combines {type(first).__name__} models instead of single trees")
    if first.is_categorical_ is not None:
        raise make_refusal(
            f"each tree of this {type(estimator).__name__} encodes its categories separately. "
            "Encode them in a Pipeline instead of passing categorical_features"
        )
    base = _make_zero_base(estimator)
    trees = [read_tree(member.tree_) for member in estimator.estimators_]
    if isinstance(estimator, library.AdaBoostClassifier):
        weights = estimator.estimator_weights_[: len(trees)]
        votes = tuple(
            add_weighted_vote(tree, weight, len(base))
            for tree, weight in zip(trees, weights, strict=True)
        )
        return Ensemble(votes, base, Aggregation.WEIGHTED_VOTE, estimator_weights=weights)
    if is_classifier(estimator):
        trees = [
            expand_classes(tree, member.classes_, len(base))
            for tree, member in zip(trees, estimator.estimators_, strict=True)
        ]
    return Ensemble(tuple(restore_columns(trees, get_sampled_columns(estimator))), base)


def _read_categorical_tree(compiled_tree: Any, category_count: int) -> Tree:
    tree = read_tree(compiled_tree)
    if not category_count:
        return tree
    records = compiled_tree.__getstate__()["nodes"]
    nodes = np.flatnonzero(np.isin(records["split_kind"], (_BITSET_SPLIT, _HASH_SPLIT)))
    if not len(nodes):
        return tree
    bitsets = records["left_cat_bitset"][nodes]
    goes_left = unpack_bitsets(bitsets)
    goes_left = np.pad(goes_left, ((0, 0), (0, category_count)))[:, : category_count + 1]
    is_hashed = records["split_kind"][nodes] == _HASH_SPLIT
    codes = np.arange(category_count, dtype=np.uint32)
    goes_left[is_hashed, 1:] = _mix_bits(bitsets[is_hashed, :1] ^ codes) & 1
    return replace(tree, category_splits=CategorySplits(nodes, goes_left))


def _mix_bits(values: np.ndarray) -> np.ndarray:
    """Apply scikit-learn's `mix_uint32`, by which extra trees route categories at random."""
    values = (values ^ values >> 16) * np.uint32(0x7FEB352D)
    values = (values ^ values >> 15) * np.uint32(0x846CA68B)
    return values ^ values >> 16


def _make_zero_base(estimator: Any) -> np.ndarray:
    return np.zeros(len(estimator.classes_) if is_classifier(estimator) else 1)
