"""Fit a model's own library estimator, as a `Pipeline` from table columns to labels or values.

A `Model` keeps only the arrays of its trees, so the estimator is fitted again, on the same matrix
and class indices. Its outputs are then mapped back to the table's labels and units.
"""

from typing import Any

import numpy as np
from numpy.polynomial import Polynomial
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import AdaBoostClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder
from sklearn.utils import Bunch

from ensemble_core.errors import InputError
from ensemble_core.problems.problem import Problem
from ensemble_core.problems.target_scaling import TargetScaling
from ensemble_core.training.encoding_transformer import (
    make_column_transformer,
    make_method_transformer,
)
from ensemble_core.training.families import Booster, ModelSpec
from ensemble_core.training.fit_adapter import make_training_set
from ensemble_core.training.fitting import prepare_fit


def fit_pipeline(problem: Problem, spec: ModelSpec, fitted_row_count: int) -> Pipeline:
    """Return the fitted pipeline of `spec` on `problem`.

    `fitted_row_count` is the number of leading training rows outside the early-stopping set.
    """
    class_indices = np.unique(problem.y[:fitted_row_count])
    if problem.classes and len(class_indices) < 2:
        raise InputError("The training rows have only one class, so there is no model to export.")
    columns = problem.train[list(problem.encoding.source_columns)]
    steps = [("encode", make_column_transformer(problem.encoding).fit(columns))]
    estimator, training = prepare_fit(
        spec, make_training_set(problem), problem.n_train, problem.target_scaling
    )
    X = training.X
    if not spec.family.supports_missing_values:
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        X = imputer.fit_transform(X)
        steps.append(("impute", imputer))
    if spec.family.booster is Booster.HISTOGRAM:  # the only estimator that compares in float64
        steps.append(("round", make_method_transformer("astype", "float32").fit(X)))
    if spec.family.booster is Booster.XGBOOST:
        spec.family.grow(estimator, training)
    else:
        estimator.fit(X, training.y, sample_weight=training.weights)
    if problem.classes:
        estimator = _assign_labels(estimator, problem.decode_target(class_indices), spec)
    if problem.threshold is not None:
        estimator = _apply_threshold(estimator, problem)
    if not problem.target_scaling.is_identity:
        estimator = _unscale_target(estimator, problem.target_scaling)
    return Pipeline([*steps, ("model", estimator)])


def _assign_labels(estimator: Any, labels: np.ndarray, spec: ModelSpec) -> Any:
    """Return `estimator`, which was fitted on class indices, predicting `labels` instead."""
    if spec.family.booster is not Booster.XGBOOST:
        # AdaBoost compares each tree's predicted label with its own `classes_`.
        members = estimator.estimators_ if isinstance(estimator, AdaBoostClassifier) else []
        for member in (estimator, *members):
            member.classes_ = labels
        return estimator
    if labels.dtype.kind == "i" and np.array_equal(labels, estimator.classes_):
        return estimator
    # XGBoost predicts only 0..K-1. A soft vote of one estimator adds nothing but label encoding.
    voter = VotingClassifier([("xgboost", estimator)], voting="soft")
    voter.estimators_ = [estimator]
    voter.named_estimators_ = Bunch(xgboost=estimator)
    voter.le_ = LabelEncoder()
    voter.classes_ = voter.le_.classes_ = labels
    return voter


def _apply_threshold(estimator: Any, problem: Problem) -> FixedThresholdClassifier:
    classifier = FixedThresholdClassifier(
        estimator,
        threshold=problem.threshold,
        pos_label=problem.positive_class,
        response_method="predict_proba",
    )
    classifier.estimator_ = estimator
    return classifier


def _unscale_target(estimator: Any, scaling: TargetScaling) -> TransformedTargetRegressor:
    transformer = FunctionTransformer(
        Polynomial([-scaling.offset * scaling.scale, scaling.scale]),
        Polynomial([scaling.offset, 1 / scaling.scale]),
        check_inverse=False,
    )
    regressor = TransformedTargetRegressor(estimator, transformer=transformer)
    regressor.regressor_ = estimator
    regressor.transformer_ = transformer
    regressor._training_dim = 1
    return regressor
