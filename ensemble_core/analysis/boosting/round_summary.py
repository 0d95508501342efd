"""One boosting round: its residuals or sample weights, and its effect on the training error."""

from dataclasses import dataclass

import numpy as np

from ensemble_core.analysis.boosting.round_inputs import (
    compute_adaboost_weights,
    compute_gradients,
    compute_outputs_after,
    find_misclassified_rows,
)
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.training.model import Model


@dataclass(frozen=True, eq=False)
class RoundSummary:
    """The inputs of one boosting round, and the training error before and after it."""

    round_number: int  # counted from 1
    tree_index: int  # the displayed tree
    residuals_or_weights: np.ndarray  # per fitted row: weight (AdaBoost) or residual (XGBoost)
    error_before: float  # on the fitted rows: the misclassification count, or the RMSE
    error_after: float
    weighted_error: float | None = None  # of AdaBoost's tree


def summarize_round(
    model: Model, round_number: int, class_index: int | None = None
) -> RoundSummary:
    """Return the cached summary of round `round_number`, counted from 1.

    If a round has one tree per class, `class_index` selects the tree; by default, the first.
    """

    def compute_summary() -> RoundSummary:
        ensemble = model.fit.fitted.ensemble
        completed_rounds = round_number - 1
        errors = (
            _compute_training_error(model, completed_rounds),
            _compute_training_error(model, round_number),
        )
        if ensemble.estimator_weights is not None:
            weights = compute_adaboost_weights(model, completed_rounds)
            return RoundSummary(
                round_number,
                completed_rounds,
                weights,
                *errors,
                float(weights @ find_misclassified_rows(model, completed_rounds)),
            )
        column = list_scored_classes(model).index(class_index) if class_index is not None else 0
        residuals = -compute_gradients(model, completed_rounds).gradient[:, column]
        return RoundSummary(
            round_number, completed_rounds * ensemble.trees_per_round + column, residuals, *errors
        )

    return get_or_compute(
        (*model.fit_key, "round summary", round_number, class_index), compute_summary
    )


def list_scored_classes(model: Model) -> list[int]:
    """Return the class index of each tree in a round; empty if a round has one tree."""
    trees_per_round = model.ensemble.trees_per_round
    return (
        [tree.output_index or 0 for tree in model.ensemble.trees[:trees_per_round]]
        if trees_per_round > 1
        else []
    )


def find_largest_residual_class(model: Model) -> int:
    """Return the scored class with the largest sum of absolute residuals after round 1."""

    def find_class() -> int:
        return list_scored_classes(model)[
            np.abs(compute_gradients(model, 1).gradient).sum(axis=0).argmax()
        ]

    return get_or_compute((*model.fit_key, "largest residual class"), find_class)


def _compute_training_error(model: Model, completed_rounds: int) -> float:
    ensemble = model.fit.fitted.ensemble
    row_count = model.fit.fitted.n_fitted
    predicted = ensemble.compute_predictions(
        compute_outputs_after(model, completed_rounds)[:row_count], completed_rounds
    )
    actual = model.problem.y[:row_count]
    if ensemble.is_classifier:
        return float((predicted != actual).sum())
    return float(np.sqrt(np.mean((predicted - actual) ** 2)))
