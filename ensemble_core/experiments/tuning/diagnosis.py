"""Locate underfitting and overfitting along a validation curve."""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from ensemble_core.experiments.results import ExperimentResults

_MIN_SCORE_DIFFERENCE = 0.01  # absolute for a score of at most 1; relative for a loss


@dataclass(frozen=True)
class Diagnosis:
    """Points that underfit and overfit; each list runs inward from its end of the curve."""

    underfit: list[int]
    overfit: list[int]


def compute_min_difference(results: ExperimentResults, point: int) -> float:
    """Return the smallest relevant change in the score of `point`.

    It exceeds the effect of a single validation row.
    """
    scale = 1 if results.metric.sign > 0 else abs(results.signed_mean_score[point])
    return float(
        max(_MIN_SCORE_DIFFERENCE, 1.001 / results.get_values("rows")[point].sum()) * scale
    )


def compute_tolerance(results: ExperimentResults, point: int) -> float:
    """Return how far below the score of `point` another score must be to count as worse."""
    return float(np.fmax(results.standard_errors[point], compute_min_difference(results, point)))


def diagnose_curve(results: ExperimentResults, flexibility: int) -> Diagnosis:
    """Find the points at the ends of a validation curve that underfit or overfit.

    Both kinds have a worse validation score than the best point. An underfitting point also has
    a worse training score; an overfitting point does not.

    Parameters
    ----------
    results : ExperimentResults
        Results of a sweep over one parameter.
    flexibility : {1, -1, 0}
        Whether model complexity rises or falls with the parameter. 0 gives an empty diagnosis.
    """
    if (best := results.best_point) is None or not flexibility:
        return Diagnosis([], [])
    is_worse = results.signed_mean_score < results.signed_mean_score[best] - compute_tolerance(
        results, best
    )
    train_scores = results.metric.sign * results.mean("training")
    simplest_first = sorted(results.ranking)[::flexibility]
    underfits = is_worse & (train_scores < train_scores[best])
    overfits = is_worse & (train_scores >= train_scores[best])
    return Diagnosis(
        list(takewhile(underfits.__getitem__, simplest_first)),
        list(takewhile(overfits.__getitem__, simplest_first[::-1])),
    )


def find_plateau(results: ExperimentResults) -> int | None:
    """Return the first point from which the validation score stays near its final value.

    Return None if no point has a score.
    """
    if not (points := sorted(results.ranking)):
        return None
    is_near = np.abs(
        results.signed_mean_score - results.signed_mean_score[points[-1]]
    ) <= compute_tolerance(results, points[-1])
    return list(takewhile(is_near.__getitem__, points[::-1]))[-1]
