"""Convert scikit-learn's fitted `GradientBoosting*` and `HistGradientBoosting*` estimators."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

from ensemble_core.errors import InputError
from ensemble_core.training.from_sklearn import read_tree, unpack_bitsets
from ensemble_core.trees.category_splits import CategorySplits
from ensemble_core.trees.ensemble import Ensemble, Link, make_boosted_ensemble
from ensemble_core.trees.tree import LEAF, Tree


def read_gradient_boosting(estimator: Any, class_count: int | None = None) -> Ensemble:
    """Return the ensemble of a fitted `GradientBoostingClassifier` or `GradientBoostingRegressor`.

    Node values include the learning rate. With the exponential loss they are also doubled, so that
    their sum is a log-odds.

    Parameters
    ----------
    estimator : GradientBoostingClassifier or GradientBoostingRegressor
    class_count : int, optional
        The number of classes in the problem, if `estimator.classes_` are class indices and some may
        be absent. By default, the outputs are in the order of `estimator.classes_`.

    Raises
    ------
    InputError
        If `estimator.init` is an estimator whose prediction depends on the row.
    """
    initial = estimator.init_
    if initial != "zero" and (
        not isinstance(initial, DummyClassifier | DummyRegressor)
        or initial.strategy == "stratified"
    ):
        raise InputError(
            f"The model starts from the predictions of init={type(initial).__name__}, which are "
            "not a constant. Fit it with the default init."
        )
    margin_scale = 2 if estimator.loss == "exponential" else 1
    trees = []
    for tree_estimator in estimator.estimators_.ravel():
        tree = read_tree(tree_estimator.tree_)
        total_impurity = tree.weight * np.asarray(tree.impurity)
        decrease = total_impurity - total_impurity[tree.left] - total_impurity[tree.right]
        trees.append(
            replace(
                tree,
                value=tree.value * estimator.learning_rate * margin_scale,
                gain=np.where(tree.left == LEAF, 0, decrease),
            )
        )
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32))[0]
    ensemble = _make_ensemble(estimator, trees, base * margin_scale, class_count)
    return replace(ensemble, min_positive_margin=0.0)


def read_hist_gradient_boosting(estimator: Any, class_count: int | None = None) -> Ensemble:
    """Return the ensemble of a fitted `HistGradientBoosting` classifier or regressor.

    The thresholds are float64, so the trees route a float32 or a float64 matrix as the estimator
    does. `Tree.weight` is the row count, and node values include the learning rate. A categorical
    column must hold each category's index in the estimator's ordinal encoder, or NaN.

    `class_count` is as in `read_gradient_boosting`.
    """
    # The estimator moves its categorical columns to the front.
    is_categorical = estimator.is_categorical_
    input_columns = (
        np.arange(estimator.n_features_in_)
        if is_categorical is None
        else np.argsort(~is_categorical, kind="stable")
    )
    trees = [
        _read_predictor(predictor, input_columns, estimator.learning_rate)
        for predictors in estimator._predictors
        for predictor in predictors
    ]
    ensemble = _make_ensemble(estimator, trees, estimator._baseline_prediction.ravel(), class_count)
    has_log_link = type(estimator._loss.link).__name__ == "LogLink"
    return replace(
        ensemble,
        link=Link.LOG if has_log_link else Link.IDENTITY,
        min_positive_margin=float(np.nextafter(0, 1)),
    )


def _read_predictor(predictor: Any, input_columns: np.ndarray, learning_rate: float) -> Tree:
    nodes = predictor.nodes
    is_leaf = nodes["is_leaf"].astype(bool)
    category_nodes = np.flatnonzero(nodes["is_categorical"].astype(bool) & ~is_leaf)
    category_splits = None
    if len(category_nodes):
        bitsets = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][category_nodes]]
        category_splits = CategorySplits(category_nodes, unpack_bitsets(bitsets))
    return Tree(
        left=np.where(is_leaf, LEAF, nodes["left"].astype(np.int32)),
        right=np.where(is_leaf, LEAF, nodes["right"].astype(np.int32)),
        column=input_columns[nodes["feature_idx"]].astype(np.int32),
        threshold=nodes["num_threshold"].copy(),
        missing_left=nodes["missing_go_to_left"].astype(bool),
        value=np.where(is_leaf, nodes["value"], nodes["value"] * learning_rate)[:, None],
        weight=nodes["count"].astype(np.float64),
        gain=np.where(is_leaf, 0, nodes["gain"]),
        category_splits=category_splits,
    )


def _make_ensemble(
    estimator: Any, trees: Sequence[Tree], base: np.ndarray, class_count: int | None
) -> Ensemble:
    if not is_classifier(estimator):
        return make_boosted_ensemble(trees, base, np.zeros(1, int), 0)
    if class_count is None:
        class_count = len(estimator.classes_)
        return make_boosted_ensemble(trees, base, np.arange(class_count), class_count)
    return make_boosted_ensemble(trees, base, estimator.classes_, class_count)
