"""Grid search: score every combination of hyperparameter values on validation rows."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from pydantic import SkipValidation

from ensemble_core.errors import InputError
from ensemble_core.experiments.folds import get_folds
from ensemble_core.experiments.results import CostEstimate, ExperimentResults, run_to_completion
from ensemble_core.experiments.trials import Trials
from ensemble_core.formatting.display import FrameDisplay
from ensemble_core.problems.metrics import Metric
from ensemble_core.problems.problem import Problem
from ensemble_core.training.cost_estimates import estimate_fit_seconds
from ensemble_core.training.families import ModelSpec, make_spec
from ensemble_core.training.model import Model, fit_spec
from ensemble_core.training.parameters import N_ESTIMATORS, Parameter
from ensemble_core.validation.arguments import validate_arguments

MAX_COMBINATIONS = 10_000
_COST_SAMPLE_SIZE = 100


@dataclass(frozen=True, eq=False)
class Sweep:
    """A hyperparameter grid and the method of scoring it.

    A *point* is the index of a combination, with the last parameter varying fastest.
    """

    problem: Problem
    base_spec: ModelSpec  # supplies the parameters that are not swept
    grid: Mapping[str, tuple[Any, ...]]
    metric: Metric
    folds: int | None = None  # None scores on the problem's validation rows
    out_of_bag: bool = False
    is_preview: bool = False  # `problem` is a subsample, whose best point may not generalize

    def __post_init__(self) -> None:
        if (count := math.prod(self.shape)) > MAX_COMBINATIONS:
            raise InputError(
                f"The grid has {count:,} combinations, and the limit is {MAX_COMBINATIONS:,}. "
                "Give fewer values."
            )

    @property
    def shape(self) -> tuple[int, ...]:
        """Number of values of each swept parameter."""
        return tuple(map(len, self.grid.values()))

    @cached_property
    def specs(self) -> tuple[ModelSpec, ...]:
        """The spec of each point."""
        combinations = product(*self.grid.values())
        return tuple(
            self.base_spec.with_params(**dict(zip(self.grid, values, strict=True)))
            for values in combinations
        )

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The swept parameters, in grid order."""
        return tuple(self.base_spec.parameters[name] for name in self.grid)

    @cached_property
    def value_labels(self) -> tuple[list[str], ...]:
        """Formatted values of each swept parameter."""
        return tuple(
            list(map(parameter.format_value, self.grid[parameter.name]))
            for parameter in self.parameters
        )

    @cached_property
    def current_point(self) -> int | None:
        """The point that equals `base_spec`, or None if the grid does not contain it."""
        base_labels = self.format_values(self.base_spec)
        return next(
            (
                point
                for point, labels in enumerate(product(*self.value_labels))
                if labels == base_labels
            ),
            None,
        )

    def format_values(self, spec: ModelSpec) -> tuple[str, ...]:
        """Return the formatted value in `spec` of each swept parameter."""
        return tuple(
            parameter.format_value(spec.values[parameter.name]) for parameter in self.parameters
        )

    def describe_point(self, point: int) -> str:
        """Return the values of `point` as text, such as "Max depth 4, Number of trees 50"."""
        pairs = zip(self.parameters, self.format_values(self.specs[point]), strict=True)
        return ", ".join(f"{parameter.label} {label}" for parameter, label in pairs)

    def estimate_max_cost(self) -> CostEstimate:
        """Estimate the cost with nothing cached, from a sample of points, without `trials`."""
        grid = dict(self.grid)
        if N_ESTIMATORS.name in grid:  # the largest count's fit serves the others
            grid[N_ESTIMATORS.name] = (max(grid[N_ESTIMATORS.name]),)
        generator = np.random.default_rng(0)
        splits = get_folds(self.problem, self.folds)
        seconds = []
        for _ in range(_COST_SAMPLE_SIZE):
            params = {
                name: values[generator.integers(len(values))] for name, values in grid.items()
            }
            seconds.append(estimate_fit_seconds(splits[0], self.base_spec.with_params(**params)))
        fit_count = math.prod(map(len, grid.values())) * len(splits)
        return CostEstimate(fit_count, fit_count * float(np.mean(seconds)))

    @cached_property
    def trials(self) -> Trials:
        """The experiment that scores each point on each fold."""
        splits = get_folds(self.problem, self.folds)
        pairs = [(split, spec) for spec in self.specs for split in splits]
        return Trials(pairs, self.metric, len(splits), self.out_of_bag)


@dataclass(frozen=True, eq=False, repr=False)
class SweepResult(FrameDisplay):
    """Scores of a `Sweep`, and the combinations that they recommend."""

    sweep: Sweep
    results: ExperimentResults

    @cached_property
    def frame(self) -> pd.DataFrame:
        """One row for each combination, in grid order."""
        sweep = self.sweep
        results = self.results
        columns: dict[str, Any] = {
            name: _make_column([spec.values[name] for spec in sweep.specs]) for name in sweep.grid
        }
        ranks = {point: rank for rank, point in enumerate(results.ranking, 1)}
        rank_column = pd.array([ranks.get(point) for point in range(results.n_points)], "Int64")
        return pd.DataFrame(columns | results.to_columns() | {"rank": rank_column})

    @property
    def best_point(self) -> int | None:
        """The point to recommend; None in a preview, or if no point has a score."""
        return None if self.sweep.is_preview else self.results.best_point

    @property
    def best(self) -> dict[str, Any]:
        """The swept parameters' values with the best mean score; the first wins a tie."""
        return self._get_point_values(self.results.best_point)

    @property
    def simplest(self) -> dict[str, Any]:
        """The values with the fewest leaves among those within one standard error of the best."""
        return self._get_point_values(self.simplest_point)

    def refit(self, simplest: bool = False) -> Model:
        """Fit the selected combination on all training rows.

        Parameters
        ----------
        simplest : bool, default=False
            Whether to fit `simplest` instead of `best`.

        Returns
        -------
        Model

        Raises
        ------
        InputError
            If no combination has a score.
        """
        values = self.simplest if simplest else self.best
        return fit_spec(self.sweep.problem, self.sweep.base_spec.with_params(**values))

    @cached_property
    def simplest_point(self) -> int | None:
        """The point that the one-standard-error rule selects; None if `best_point` is None."""
        results = self.results
        if (best := self.best_point) is None:
            return None
        min_score = results.signed_mean_score[best] - np.nan_to_num(results.standard_errors[best])
        near_best = [
            point
            for point in results.ranking
            if results.signed_mean_score[point] >= min_score - 1e-12 * abs(min_score)
        ]
        return min(near_best, key=results.mean("size").__getitem__)

    @cached_property
    def one_at_a_time_point(self) -> int | None:
        """The point found by tuning each parameter with the others fixed at their base values."""
        if self.sweep.current_point is None or self.results.best_point is None:
            return None
        shape = self.sweep.shape
        scores = np.nan_to_num(self.results.signed_mean_score, nan=-np.inf).reshape(shape)
        start = np.unravel_index(self.sweep.current_point, shape)
        axis_scores = (
            scores[(*start[:axis], slice(None), *start[axis + 1 :])] for axis in range(len(shape))
        )
        return int(np.ravel_multi_index([line.argmax() for line in axis_scores], shape))

    @property
    def refit_points(self) -> dict[str, int]:
        """Points that are offered for refitting, keyed by the label of their selection rule."""
        points = {
            "Best of the grid": self.results.best_point,
            "Simplest within one standard error": self.simplest_point,
            "One parameter at a time": self.one_at_a_time_point,
            "Current": self.sweep.current_point,
        }
        return {name: point for name, point in points.items() if point is not None}

    def _get_point_values(self, point: int | None) -> dict[str, Any]:
        if point is None:
            reason = next(
                iter(self.results.error_messages.values()), "Choose another metric or fewer folds."
            )
            raise InputError(f"No combination has a score. {reason}")
        return {name: self.sweep.specs[point].values[name] for name in self.sweep.grid}

    def _summarize(self) -> list[str]:
        return [] if self.results.best_point is None else [f"Best: {self.best}"]


@validate_arguments
def sweep(
    problem: Problem,
    family: str,
    grid: Mapping[str, SkipValidation[Iterable[Any]]],  # _validate_grid names an invalid entry
    folds: int | None = 5,
    *,
    metric: str | None = None,
    out_of_bag: bool = False,
    **fixed: Any,
) -> SweepResult:
    """Cross-validate every combination in `grid` on the training rows, like `GridSearchCV`.

    Parameters
    ----------
    problem : Problem
        Supplies the rows and the split strategy. The test set is not used.
    family : str
        Model family name, such as "random_forest".
    grid : mapping of str to iterable
        Values of each swept hyperparameter; at most 10,000 combinations.
    folds : int or None, default=5
        Number of cross-validation folds. None scores on the problem's validation rows.
    metric : str, optional
        Metric name. Defaults to the problem's metric.
    out_of_bag : bool, default=False
        Whether to also compute out-of-bag scores, for models that have them.
    **fixed
        Other hyperparameters. `grid` overrides one of the same name.

    Returns
    -------
    SweepResult
        `frame` holds the scores, `best` and `simplest` hold hyperparameter values, and `refit()`
        fits either on all training rows.

    Raises
    ------
    InputError
        If `grid` is empty or too large, or if `family`, `folds`, `metric` or a hyperparameter is
        invalid for `problem`.
    """
    base_spec = make_spec(family, problem.task, **fixed)
    scoring = problem.get_metric(metric)
    grid = {base_spec.family.resolve_alias(name): values for name, values in grid.items()}
    search = Sweep(problem, base_spec, _validate_grid(grid), scoring, folds, out_of_bag)
    return SweepResult(search, run_to_completion(search.trials))


def _validate_grid(grid: Mapping[str, Iterable[Any]]) -> dict[str, tuple[Any, ...]]:
    example = "such as {'max_depth': [2, 4, None]}"
    if not grid:
        raise InputError(f"Give the grid as parameter names with their values, {example}.")
    normalized = {
        name: tuple(values) if isinstance(values, Iterable) and not isinstance(values, str) else ()
        for name, values in grid.items()
    }
    if empty := [name for name, values in normalized.items() if not values]:
        raise InputError(f"Give {empty[0]} a list of one or more values, {example}.")
    return normalized


def _make_column(values: list[Any]) -> pd.Series:
    """Return `values` as a Series, without converting None to NaN or integers to floats."""
    return pd.Series(values, dtype=object if len(set(map(type, values))) > 1 else None)
