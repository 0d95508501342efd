"""Perturb the training rows of a problem, and transfer hyperparameters between families."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_core.execution.cache import get_or_compute
from ensemble_core.problems.problem import Problem


@dataclass(frozen=True, eq=False, repr=False)
class PerturbedProblem(Problem):
    """A problem with edited or resampled training rows.

    It keeps the original encoding and validation rows, so that the models are comparable. An edit
    affects `feature_values`, `X` and `y`; the shared table is not modified.
    """

    perturbed_values: np.ndarray
    perturbation_key: str

    @cached_property
    def feature_values(self) -> np.ndarray:
        """Feature values of the training and validation rows, after the perturbation."""
        return self.perturbed_values

    @cached_property
    def data_key(self) -> tuple[str, str]:
        """Cache key of the perturbed data."""
        return self.table.digest, self.perturbation_key


@dataclass(frozen=True, eq=False)
class RowEdit:
    """A replacement or removal of one training row."""

    sample_index: int  # less than `n_train`
    feature_values: np.ndarray | None  # None removes the row
    target_value: float  # a class index or a value

    @property
    def key(self) -> tuple[Any, ...]:
        """Hashable identity of the edit."""
        values = None if self.feature_values is None else self.feature_values.tobytes().hex()
        return self.sample_index, values, self.target_value


def make_label_flip(problem: Problem, sample_index: int) -> RowEdit:
    """Return an edit that changes a row's target to the next class, or to the farthest value."""
    old_target = problem.y[sample_index]
    y = problem.y[: problem.n_train]
    new_target = (
        (old_target + 1) % len(problem.classes)
        if problem.classes
        else y[np.abs(y - old_target).argmax()]
    )
    return RowEdit(sample_index, problem.feature_values[sample_index], float(new_target))


def apply_edit(problem: Problem, edit: RowEdit) -> Problem:
    """Return a copy of `problem` with `edit` applied."""

    def make_perturbed() -> PerturbedProblem:
        train_indices = np.arange(problem.n_train)
        if edit.feature_values is None:
            return _make_perturbed_problem(
                problem, np.delete(train_indices, edit.sample_index), edit.key
            )
        perturbed = _make_perturbed_problem(problem, train_indices, edit.key)
        perturbed.perturbed_values[edit.sample_index] = edit.feature_values
        encoded_target = problem.encoded_target.copy()
        encoded_target[problem.rows[edit.sample_index]] = edit.target_value
        return replace(perturbed, encoded_target=encoded_target)

    return get_or_compute((*problem.key, "edited", edit.key), make_perturbed)


def resample_problem(problem: Problem, size: int, seed: int) -> Problem:
    """Return `problem` with a bootstrap sample of `size` training rows."""
    perturbation = "resampled", size, seed
    return get_or_compute(
        (*problem.key, *perturbation),
        lambda: _make_perturbed_problem(
            problem, draw_bootstrap_indices(problem.n_train, size, seed), perturbation
        ),
    )


def make_three_resamples(problem: Problem, size: int, seed: int) -> list[Problem]:
    """Return three bootstrap samples of `problem`; each `seed` gives a different three."""
    return [resample_problem(problem, size, 3 * seed + index) for index in range(3)]


def draw_bootstrap_indices(population_size: int, size: int, seed: int) -> np.ndarray:
    """Draw `size` indices from `range(population_size)` with replacement."""
    return np.random.default_rng(seed).integers(population_size, size=size)


def _make_perturbed_problem(
    problem: Problem, train_indices: np.ndarray, perturbation: tuple[Any, ...]
) -> PerturbedProblem:
    sample_indices = np.concatenate([train_indices, np.arange(problem.n_train, len(problem.rows))])
    field_values = {field.name: getattr(problem, field.name) for field in fields(Problem)}
    field_values["split"] = replace(problem.split, train=problem.rows[train_indices])
    return PerturbedProblem(
        **field_values,
        perturbed_values=problem.feature_values[sample_indices],
        perturbation_key=f"{problem.data_key[1]}{perturbation}",
    )
