"""The input and output types of the functions that fit an estimator and convert its trees."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_core.problems.problem import Problem
from ensemble_core.trees.ensemble import Ensemble


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """An encoded feature matrix with its target and sample weights."""

    X: np.ndarray
    y: np.ndarray  # class indices or values
    n_classes: int  # in the problem, including any absent from `y`; 0 for regression
    weights: np.ndarray | None = None  # the `sample_weight` of `fit`
    fitted_count: int | None = None  # the leading rows that are fitted under early stopping

    def select_rows(self, rows: slice | np.ndarray) -> TrainingSet:
        """Return a copy that holds only `rows`."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights)

    @cached_property
    def classes_present(self) -> np.ndarray:
        """The sorted class indices that occur in `y`."""
        return np.unique(self.y)


@dataclass(frozen=True, eq=False)
class FittedEnsemble:
    """A fitted ensemble with its early-stopping and imputation details."""

    ensemble: Ensemble  # all fitted rounds, including those after the best one
    n_fitted: int  # leading training rows that were fitted; the rest are the early-stopping set
    stopping_loss: np.ndarray | None = None  # after each round, under early stopping
    medians: np.ndarray | None = None  # of each column, if missing values were imputed


def make_training_set(problem: Problem) -> TrainingSet:
    """Return the problem's training rows, followed by its validation rows."""
    fitted_count = problem.splitter.count_fitted_rows(problem.split.train)
    return TrainingSet(problem.X, problem.y, len(problem.classes), problem.weights, fitted_count)


FitAdapter = Callable[[Any, TrainingSet], FittedEnsemble]  # takes the library's unfitted estimator
