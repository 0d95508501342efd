"""Baseline scores, scores by round, and score formatting."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ensemble_core.analysis.caching import run_inline_or_in_worker
from ensemble_core.analysis.evaluation.intervals import ScoreEstimate
from ensemble_core.execution.jobs import Job
from ensemble_core.formatting.text import format_number
from ensemble_core.problems.metrics import Metric
from ensemble_core.problems.problem import Problem
from ensemble_core.training.model import Model, make_threshold
from ensemble_core.trees.ensemble import Ensemble


@dataclass(frozen=True)
class Baseline:
    """The constant prediction of a dummy model, and its validation score."""

    prediction_text: str
    validation_score: float


def get_default_score_name(problem: Problem) -> str:
    """Return the label of the task's default metric: accuracy or R²."""
    return "accuracy" if problem.is_classification else "R²"


def format_score(score: float) -> str:
    """Return `score` with four decimals, fewer from a magnitude of 1000, or a dash for NaN."""
    if np.isnan(score):
        return "–"
    return format_number(score) if abs(score) >= 1000 else f"{score:z.4f}"


def format_estimate(estimate: ScoreEstimate) -> str:
    """Return the interval in words, such as "95% interval 0.81 to 0.92"."""
    if np.isnan(estimate.low):
        return "too few rows or groups for an interval"
    is_unit_scale = 0.1 <= max(abs(estimate.low), abs(estimate.high)) < 10
    digits = 2 if estimate.high - estimate.low >= 0.1 else 3
    low, high = (
        f"{bound:z.{digits}f}" if is_unit_scale else format_number(bound, 3)
        for bound in (estimate.low, estimate.high)
    )
    return f"95% interval {low} to {high}"


def compute_baseline(problem: Problem) -> Baseline:
    """Score scikit-learn's dummy model: the training class proportions, or the training mean."""
    y = problem.y[: problem.n_train]
    weights = None if problem.weights is None else problem.weights[: problem.n_train]
    metric = problem.get_metric()
    if problem.is_classification:
        class_weights = np.bincount(y, weights, len(problem.classes))
        priors = class_weights[None] / class_weights.sum()
        threshold = make_threshold(problem)
        prediction = threshold.apply(priors) if threshold else priors.argmax(axis=1)
        output = priors if metric.needs_probabilities else prediction
    else:
        prediction = output = np.array([np.average(y, weights=weights)])
    outputs = np.broadcast_to(output, (len(problem.y), *output.shape[1:]))
    score = problem.score_samples(metric, outputs, slice(problem.n_train, None))
    return Baseline(problem.format_target(prediction[0]), score)


def compute_scores_by_round(model: Model) -> np.ndarray:
    """Return the training and validation score after each fitted round, shape (rounds, 2)."""
    problem = model.problem
    metric = model.problem.get_metric()
    if model.has_fit_scores(metric):
        return model.fit.staged_scores[: model.fitted_round_count]
    ensemble = model.fit.fitted.ensemble.truncate(math.ceil(model.fitted_round_count / 100) * 100)
    leaf_indices = model.fit.leaf_indices[: len(ensemble.trees)]
    function = partial(
        _score_rounds, ensemble, leaf_indices, metric, problem.y, problem.weights, problem.n_train
    )
    estimated_seconds = leaf_indices.size * (3e-7 if metric.needs_probabilities else 5e-8)
    job = Job(
        (*model.fit_key, "round scores", ensemble.round_count),
        function,
        estimated_seconds,
        2 * model.fit.nbytes,
    )
    return run_inline_or_in_worker(job)[: model.fitted_round_count]


def _score_rounds(
    ensemble: Ensemble,
    leaf_indices: np.ndarray,
    metric: Metric,
    y: np.ndarray,
    weights: np.ndarray | None,
    train_count: int,
) -> np.ndarray:
    scores = np.empty((ensemble.round_count, 2))
    for index, summed_outputs in enumerate(ensemble.iter_staged_outputs(leaf_indices)):
        outputs = ensemble.compute_outputs(summed_outputs, metric.needs_probabilities, index + 1)
        for set_index, rows in enumerate((slice(train_count), slice(train_count, None))):
            row_weights = None if weights is None else weights[rows]
            scores[index, set_index] = metric.score(y[rows], outputs[rows], row_weights)
    return scores
