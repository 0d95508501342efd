"""Split, encode and check a large table in a worker instead of a server thread."""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any

from ensemble_core.analysis.data_quality.checks import find_data_quality_warnings
from ensemble_core.execution.activity import SPLITTING
from ensemble_core.execution.cache import CACHE, CacheKey
from ensemble_core.execution.jobs import Job, run_job
from ensemble_core.problems.problem import Problem
from ensemble_core.problems.problem_builder import SECONDS_PER_CELL, make_problem
from ensemble_core.tables.table import Table

_MAX_INLINE_CELLS = 200_000
_PRECOMPUTED_PROPERTIES = ("X", "y", "weights", "data_key", "n_available")


def prepare_problem(table: Table, target: str, problem_kwargs: Mapping[str, Any]) -> Problem:
    """Return `make_problem(table, target, **problem_kwargs)`, from a worker if `table` is large.

    The worker also encodes the rows and finds the data quality warnings, which are then cached.
    """
    if table.frame.size <= _MAX_INLINE_CELLS:
        return make_problem(table, target, **problem_kwargs)
    job = Job(
        (table.digest, "detached problem", table.has_fixed_split, target, *problem_kwargs.items()),
        partial(_make_detached_problem, table, target, problem_kwargs),
        estimated_seconds=table.frame.size * SECONDS_PER_CELL,
        estimated_bytes=0,
        activity=SPLITTING,
        is_cached=False,
    )
    problem, cache_values = run_job(job)
    CACHE.import_values(cache_values)
    return replace_table(problem, table)


def _make_detached_problem(
    table: Table, target: str, problem_kwargs: Mapping[str, Any]
) -> tuple[Problem, dict[CacheKey, Any]]:
    """Return the problem without its table, which the caller has, and the values cached for it."""
    problem = make_problem(table, target, **problem_kwargs)
    for name in _PRECOMPUTED_PROPERTIES:
        getattr(problem, name)
    find_data_quality_warnings(problem)
    return replace_table(problem, None), CACHE.export_values(table.digest)


def replace_table(problem: Problem, table: Table | None) -> Problem:
    """Return a copy of `problem` that, unlike one from `replace`, keeps its cached properties."""
    result = copy.copy(problem)
    vars(result)["table"] = table
    return result
