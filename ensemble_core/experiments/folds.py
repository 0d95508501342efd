"""Cross-validation folds, repeated splits and subsamples of a problem.

None of them contains test rows. All except `subsample_problem` refit the encoding.
"""

import math

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import format_count
from ensemble_core.problems.problem import Problem, make_strata

_DEFAULT_TRAIN_SIZE = 0.8


def get_folds(problem: Problem, folds: int | None) -> tuple[Problem, ...]:
    """Return one problem for each cross-validation fold of the training rows.

    Parameters
    ----------
    problem : Problem
    folds : int or None
        Number of folds. None returns `problem` itself, with its own validation rows.

    Raises
    ------
    InputError
        If `folds` is out of range, or is None and `problem` has no validation rows.
    """
    if folds is None:
        if not problem.n_validation:
            raise InputError("There are no validation rows to score on. Use cross-validation.")
        return (problem,)
    max_folds = problem.splitter.count_possible_folds(problem.split.train)
    if not 2 <= folds <= max_folds:
        raise InputError(
            f"{format_count(problem.n_train, 'training row')} "
            f"cannot make {folds!r} folds when split "
            f"{problem.splitter.description}. "
            + (
                f"Choose a whole number from 2 to {max_folds:,}."
                if max_folds > 1
                else "Score on the validation rows."
            )
        )
    return get_or_compute((*problem.key, "folds", folds), lambda: _make_folds(problem, folds))


def get_repeated_splits(problem: Problem, repeats: int) -> tuple[Problem, ...]:
    """Return `repeats` new splits of the pooled training and validation rows.

    Seeds count from 0 and skip the problem's own seed. A split by time returns consecutive
    windows instead, and fewer than `repeats` if there are too few periods.
    """
    plan = problem.plan
    train_size = plan.train_size if problem.n_validation else _DEFAULT_TRAIN_SIZE
    seeds = [seed for seed in range(repeats + 1) if seed != plan.seed][:repeats]

    def make_splits() -> tuple[Problem, ...]:
        pairs = problem.splitter.repeat_split(
            np.sort(problem.rows), problem.strata, train_size, seeds
        )
        return tuple(problem.with_split(*pair) for pair in pairs)

    splits = get_or_compute((*problem.key, "repeated splits", repeats), make_splits)
    if not splits[0].n_validation:
        raise InputError("There are too few rows to hold any out. Add rows to the table.")
    return splits


def limit_training_rows(problem: Problem, row_count: int) -> Problem:
    """Return `problem` with `row_count` training rows and the same validation rows.

    The splitter selects the rows: a random sample, whole groups, or the most recent rows.
    """
    if row_count >= problem.n_train:
        return problem
    train = problem.splitter.take_training_rows(problem.split.train, row_count)
    validation = problem.split.validation
    return get_or_compute(
        (*problem.key, "limited training rows", row_count),
        lambda: problem.with_split(train, validation),
    )


def subsample_problem(problem: Problem, train_count: int) -> Problem:
    """Return `train_count` training rows and proportional validation rows, in the same encoding."""
    validation_count = math.ceil(problem.n_validation * train_count / problem.n_train)
    return get_or_compute(
        (*problem.key, "sample", train_count),
        lambda: problem.select_subsample(train_count, validation_count),
    )


def _make_folds(problem: Problem, folds: int) -> tuple[Problem, ...]:
    strata = make_strata(problem.classes, problem.encoded_target)
    pairs = problem.splitter.make_folds(problem.split.train, strata, folds)
    return tuple(problem.with_split(*pair) for pair in pairs)
