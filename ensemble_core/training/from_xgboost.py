"""Fit XGBoost estimators and convert their trees to `Tree` arrays."""

from typing import Any

import numpy as np
import orjson

from ensemble_core.errors import InputError
from ensemble_core.training.fit_adapter import FittedEnsemble, TrainingSet
from ensemble_core.trees.ensemble import Aggregation, Ensemble
from ensemble_core.trees.tree import LEAF, Tree

_MIN_POSITIVE_VALUE = 1e-37  # XGBoost parses its parameters as float32


def grow_xgboost(estimator: Any, data: TrainingSet) -> FittedEnsemble:
    """Fit an XGBoost `estimator` on `data`.

    With early stopping, the rows from `data.fitted_count` onward form the early-stopping set.
    """
    for name, value in vars(estimator).items():
        if isinstance(value, float) and 0 < value < _MIN_POSITIVE_VALUE:
            raise InputError(
                f"{name} is too near 0 for XGBoost. Give {_MIN_POSITIVE_VALUE} or more."
            )
    uses_early_stopping = estimator.early_stopping_rounds is not None
    n_fitted = data.fitted_count if uses_early_stopping and data.fitted_count else len(data.y)
    y = data.y
    has_fitted_class = np.ones(len(data.y), bool)
    present_classes = np.zeros(1, int)
    if data.n_classes:
        # XGBoost requires the labels 0..K-1, each of them present.
        present_classes = np.unique(y[:n_fitted])
        has_fitted_class = np.isin(y, present_classes)
        y = np.searchsorted(present_classes, y)
    stopping_rows = n_fitted + np.flatnonzero(has_fitted_class[n_fitted:])
    if uses_early_stopping and not len(stopping_rows):
        raise InputError(
            "Too few training rows, groups or periods are left to stop early on. Turn it off."
        )
    eval_set = [(data.X[stopping_rows], y[stopping_rows])] if uses_early_stopping else None
    weight_kwargs: dict[str, Any] = {}
    if data.weights is not None:
        weight_kwargs["sample_weight"] = data.weights[:n_fitted]
        weight_kwargs["sample_weight_eval_set"] = (
            [data.weights[stopping_rows]] if uses_early_stopping else None
        )
    estimator.fit(
        data.X[:n_fitted], y[:n_fitted], eval_set=eval_set, verbose=False, **weight_kwargs
    )
    loss = None
    if uses_early_stopping:
        (history,) = estimator.evals_result()["validation_0"].values()
        loss = np.array(history)
    return FittedEnsemble(_read_booster(estimator, present_classes, data.n_classes), n_fitted, loss)


def _read_booster(estimator: Any, present_classes: np.ndarray, n_classes: int) -> Ensemble:
    try:
        learner = orjson.loads(memoryview(estimator.get_booster().save_raw("json")))["learner"]
    except orjson.JSONDecodeError:  # the model contains Infinity or NaN
        raise InputError(
            "XGBoost diverged: its leaf values grew each round until they overflowed "
            "float32. Lower 'Learning rate' (learning_rate)."
        ) from None
    model = learner["gradient_booster"]["model"]
    base_score = np.float32(orjson.loads(learner["learner_model_param"]["base_score"])).reshape(-1)
    base = np.full(max(1, n_classes), -np.inf, np.float32)
    base[present_classes] = 0
    output_indices = present_classes if len(present_classes) > 2 else present_classes[-1:]
    if not n_classes or len(present_classes) > 2:
        base[output_indices] = base_score
    elif len(present_classes) == 2:
        base[output_indices] = -np.log(1 / base_score - 1)  # stored as a probability
    learning_rate = 0.3 if estimator.learning_rate is None else estimator.learning_rate
    trees = tuple(
        read_tree(nodes, int(output_indices[group]), learning_rate)
        for nodes, group in zip(model["trees"], model["tree_info"], strict=True)
    )
    return Ensemble(trees, base, Aggregation.SUM, trees_per_round=len(output_indices))


def read_tree(nodes: dict[str, Any], output_index: int, learning_rate: float) -> Tree:
    """Convert one tree of XGBoost's JSON format, ignoring categorical splits."""
    left = np.array(nodes["left_children"], np.int32)
    # `split_conditions` holds a split's threshold, or a leaf's value times the learning rate.
    conditions = np.array(nodes["split_conditions"], np.float32)
    internal_values = np.array(nodes["base_weights"], np.float32) * np.float32(learning_rate)
    return Tree(
        left=left,
        right=np.array(nodes["right_children"], np.int32),
        column=np.array(nodes["split_indices"], np.int32),
        threshold=conditions,
        missing_left=np.array(nodes["default_left"], bool),
        value=np.where(left == LEAF, conditions, internal_values)[:, None],
        weight=np.array(nodes["sum_hessian"]),
        gain=np.array(nodes["loss_changes"]),
        strict=True,
        output_index=output_index,
    )
