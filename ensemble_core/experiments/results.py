"""Partial or complete results of evaluating several models on the same splits.

A *point* is the index of one model configuration: a grid combination, a training size or a
candidate. A *trial* evaluates one point on one split.
"""

import math
import warnings
from collections import deque
from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from ensemble_core.problems.metrics import Metric


class TrialResult(NamedTuple):
    """Scores and cost of one model on one split."""

    training: float  # score on the training rows
    held_out: float  # score on the validation rows
    rows: int  # number of validation rows
    size: float  # total leaf count, or the weight count of a neural network
    seconds: float  # fit time; prorated by rounds for a prefix of a longer fit
    out_of_bag: float = math.nan
    coverage: float = math.nan  # fraction of training rows with an out-of-bag prediction


@dataclass(frozen=True)
class CostEstimate:
    """Upper bound on the remaining work of an experiment."""

    fit_count: int
    seconds: float  # approximate, on one core

    def __add__(self, other: CostEstimate) -> CostEstimate:
        return CostEstimate(self.fit_count + other.fit_count, self.seconds + other.seconds)


# Keyed by trial index. A string is the error message of a trial that could not be fitted.
TrialResultMap = dict[int, TrialResult | str]


@dataclass(frozen=True, eq=False)
class ExperimentResults:
    """Results of an experiment, by point and split.

    The key of a trial in `trial_results` is `point * n_splits + split`.
    """

    metric: Metric
    n_points: int
    n_splits: int
    trial_results: TrialResultMap
    remaining_cost: CostEstimate | None = None  # None unless the experiment tracks it

    @property
    def completed_fraction(self) -> float:
        """Fraction of the trials that have finished or failed."""
        return len(self.trial_results) / (self.n_points * self.n_splits)

    @cached_property
    def finished_split_count(self) -> int:
        """Number of leading splits on which every point has finished or failed."""
        trial_count = self.n_points * self.n_splits
        for split in range(self.n_splits):
            if any(
                trial not in self.trial_results
                for trial in range(split, trial_count, self.n_splits)
            ):
                return split
        return self.n_splits

    def select_splits(self, split_count: int) -> ExperimentResults:
        """Return the results of the first `split_count` splits."""
        trial_results = {
            trial // self.n_splits * split_count + trial % self.n_splits: result
            for trial, result in self.trial_results.items()
            if trial % self.n_splits < split_count
        }
        return ExperimentResults(self.metric, self.n_points, split_count, trial_results)

    @cached_property
    def error_messages(self) -> dict[int, str]:
        """Error message of each point that could not be fitted."""
        results = sorted(self.trial_results.items())
        return {
            trial // self.n_splits: result for trial, result in results if isinstance(result, str)
        }

    def get_values(self, field: str) -> np.ndarray:
        """Return the `TrialResult` field named `field`, with shape (n_points, n_splits).

        A point's values are NaN until all of its splits have finished.
        """
        return self._result_array[:, :, TrialResult._fields.index(field)]

    def mean(self, field: str) -> np.ndarray:
        """Return each point's mean of `field` over the splits, ignoring NaN."""
        with warnings.catch_warnings(action="ignore"):
            return np.nanmean(self.get_values(field), axis=1)

    def std(self, field: str) -> np.ndarray:
        """Return each point's sample standard deviation of `field`; NaN for a single split."""
        with warnings.catch_warnings(action="ignore"):
            return np.nanstd(self.get_values(field), axis=1, ddof=1)

    @cached_property
    def signed_mean_score(self) -> np.ndarray:
        """Mean validation score of each point, signed so that higher is better."""
        return self.metric.sign * self.mean("held_out")

    @cached_property
    def ranking(self) -> list[int]:
        """Points that have a score, best first; ties keep their order."""
        order = np.argsort(-self.signed_mean_score.round(12 - self._score_magnitude), kind="stable")
        return order[: np.isfinite(self.signed_mean_score).sum()].tolist()

    @property
    def best_point(self) -> int | None:
        """Point with the best mean validation score, or None if no point has a score."""
        return self.ranking[0] if self.ranking else None

    @cached_property
    def scored_split_counts(self) -> np.ndarray:
        """Number of splits on which each point's validation score is defined."""
        return np.isfinite(self.get_values("held_out")).sum(axis=1)

    @cached_property
    def standard_errors(self) -> np.ndarray:
        """Standard error of each point's mean validation score."""
        return self.std("held_out") / np.sqrt(np.maximum(self.scored_split_counts, 1))

    def to_columns(self) -> dict[str, Any]:
        """Return the columns of a DataFrame that has one row for each point."""
        columns: dict[str, Any] = {"train_score": self.mean("training")}
        columns["validation_score"] = self.mean("held_out")
        if self.n_splits > 1:
            columns["standard_error"] = self.standard_errors
            columns |= {
                f"fold_{fold}": scores
                for fold, scores in enumerate(self.get_values("held_out").T, 1)
            }
        if np.isfinite(self.get_values("coverage")).any():
            columns["out_of_bag_score"] = self.mean("out_of_bag")
            columns["out_of_bag_coverage"] = self.mean("coverage")
        columns["leaves"] = self.mean("size")
        if self.error_messages:
            columns["refusal"] = [
                self.error_messages.get(point, "") for point in range(self.n_points)
            ]
        return columns

    @property
    def _score_magnitude(self) -> int:
        # Sets the rounding for ties: summation order changes the last digits of equal scores.
        return int(np.log10(np.abs(np.nan_to_num(self.signed_mean_score)).max() or 1))

    @cached_property
    def _result_array(self) -> np.ndarray:
        """Array of shape (n_points, n_splits, n_fields); NaN for incomplete points."""
        flat = np.full((self.n_points * self.n_splits, len(TrialResult._fields)), np.nan)
        if fitted := {
            trial: result
            for trial, result in self.trial_results.items()
            if not isinstance(result, str)
        }:
            flat[list(fitted)] = list(fitted.values())
        array = flat.reshape(self.n_points, self.n_splits, -1)
        array[np.isnan(array[:, :, TrialResult._fields.index("size")]).any(axis=1)] = np.nan
        return array


class Experiment(Protocol):
    """A set of fits that supports cost estimation, streaming, cancellation and resumption."""

    @property
    def key(self) -> object:
        """Hashable identity of the experiment."""

    def estimate_cost(self) -> CostEstimate:
        """Estimate the cost of the fits that are not cached."""

    def run(self) -> Generator[ExperimentResults]:
        """Yield the cached results immediately, then the cumulative results after each fit."""


def run_to_completion(experiment: Experiment) -> ExperimentResults:
    """Run `experiment` and return its final results."""
    return deque(experiment.run(), maxlen=1).pop()
