"""95% confidence intervals of a score on held-out rows."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from ensemble_core.problems.metrics import Metric, ScoredRows

_TAIL_PROBABILITY = 0.025
_RESAMPLE_COUNT = 1000
_MAX_UNIT_COUNT = 200  # more units are pooled at random, which leaves the variance unchanged
_MAX_PROBABILITY_LEVELS = 128


@dataclass(frozen=True)
class ScoreEstimate:
    """A score and the bounds of its 95% interval, which are NaN if it cannot be estimated."""

    score: float
    low: float = math.nan
    high: float = math.nan


def estimate_score(
    metric: Metric,
    y: np.ndarray,
    outputs: np.ndarray,
    weights: np.ndarray | None = None,
    units: np.ndarray | None = None,
) -> ScoreEstimate:
    """Score `outputs` against `y`, with a 95% interval.

    `units` numbers each row's group or time block from 0; None means independent rows. Unweighted
    accuracy on independent rows gets Wilson's interval. Everything else gets a percentile
    bootstrap over the units, widened for their number as Hesterberg (2015) describes.
    """
    score = metric.score(y, outputs, weights)
    if math.isnan(score):
        return ScoreEstimate(score)
    if metric.name == "accuracy" and weights is None and units is None:
        return ScoreEstimate(score, *_compute_wilson_interval(score, len(y)))
    units = np.arange(len(y)) if units is None else units
    if (unit_count := int(units.max()) + 1) < 2:
        return ScoreEstimate(score)
    if metric.task == "classification" and metric.sign > 0 and score in (0, 1):
        # Every bootstrap sample would have the same score, giving an interval of zero width.
        minority_count = int(np.unique(y, return_counts=True)[1].min())
        trial_count = unit_count if metric.name == "accuracy" else min(unit_count, minority_count)
        return ScoreEstimate(score, *_compute_wilson_interval(score, trial_count))
    if unit_count > _MAX_UNIT_COUNT:
        units = np.random.default_rng(0).permutation(unit_count)[units] % _MAX_UNIT_COUNT
        unit_count = _MAX_UNIT_COUNT
    weights = np.ones(len(y)) if weights is None else weights
    rows = ScoredRows(y, outputs, weights, units, unit_count, _MAX_PROBABILITY_LEVELS)
    low, high = _compute_bootstrap_deviations(metric, metric.summarize(metric, rows))
    upper_limit = 1 if metric.sign > 0 else math.inf
    return ScoreEstimate(score, score + min(low, 0), min(score + max(high, 0), upper_limit))


def _compute_wilson_interval(proportion: float, trial_count: int) -> tuple[float, float]:
    z_squared = ndtri(_TAIL_PROBABILITY) ** 2
    successes = proportion * trial_count
    center = successes + z_squared / 2
    radius = math.sqrt(z_squared * (successes * (1 - proportion) + z_squared / 4))
    low, high = ((center + side * radius) / (trial_count + z_squared) for side in (-1, 1))
    return max(0.0, float(low)), min(1.0, float(high))


def _compute_bootstrap_deviations(metric: Metric, statistics: np.ndarray) -> tuple[float, float]:
    """Return the interval's bounds relative to the score, given the statistics of each unit."""
    unit_count = len(statistics)
    scores = metric.score_statistics(np.tensordot(_draw_resamples(unit_count), statistics, 1))
    scores -= metric.score_statistics(statistics.sum(axis=0, keepdims=True))[0]
    t_quantile = stdtrit(unit_count - 1, _TAIL_PROBABILITY)
    tail = ndtr(t_quantile * math.sqrt(unit_count / (unit_count - 1)))
    low, high = np.quantile(scores[np.isfinite(scores)], [tail, 1 - tail])
    return float(low), float(high)


@lru_cache(maxsize=8)
def _draw_resamples(unit_count: int) -> np.ndarray:
    """Return shape (resamples, units): how often each resample draws each unit."""
    probabilities = np.full(unit_count, 1 / unit_count)
    counts = np.random.default_rng(0).multinomial(unit_count, probabilities, _RESAMPLE_COUNT)
    return counts.astype(np.float64)
