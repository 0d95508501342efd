"""Detect data problems that make scores misleading. Test rows are not used."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ensemble_core.analysis.data_quality.leaks import find_leaks
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import format_count, format_list, truncate_middle
from ensemble_core.problems.duplicates import find_duplicates
from ensemble_core.problems.metrics import IMBALANCED_MAJORITY_FRACTION
from ensemble_core.problems.problem import Problem
from ensemble_core.tables.columns import is_likely_missing_code

MIN_CLASS_ROW_COUNT = 10
_IMBALANCE_RATIO = 10


@dataclass(frozen=True)
class DataQualityWarning:
    """A detected data problem, with its message and any fix."""

    kind: str  # "leak", "missing code", "duplicates", "imbalance" or "tiny classes"
    message: str
    columns: tuple[str, ...] = ()  # dropping these columns fixes the problem
    missing_code: str = ""  # parsing this value as missing fixes the problem


def find_data_quality_warnings(problem: Problem) -> list[DataQualityWarning]:
    """Return the warnings for `problem`, suspected leaks first. The result is cached."""
    return get_or_compute(
        (*problem.data_key, "data quality warnings"), lambda: _run_checks(problem)
    )


def _run_checks(problem: Problem) -> list[DataQualityWarning]:
    advice = "Leave out what is known only after the outcome."
    leaks = [
        DataQualityWarning("leak", f"Possible leak. {leak.evidence} {advice}", leak.columns)
        for leak in find_leaks(problem)
    ]
    checks = _check_missing_codes, _check_duplicates, _check_imbalance, _check_tiny_classes
    return [*leaks, *(warning for check in checks for warning in check(problem))]


def count_copied_validation_rows(problem: Problem) -> int:
    """Return how many validation rows have a copy among the training rows."""
    # A split by group keeps copies together, and copies share their time.
    duplicates = find_duplicates(problem.table) if problem.split_strategy == "random" else None
    if duplicates is None:
        return 0
    train, validation = np.split(duplicates.record_ids[problem.rows], [problem.n_train])
    return int(np.isin(validation, train).sum())


def _check_missing_codes(problem: Problem) -> Iterator[DataQualityWarning]:
    columns = {} if problem.classes else {problem.target: problem.y}
    columns |= zip(problem.encoding.names, problem.feature_values.T, strict=True)
    columns_by_code: dict[float, list[str]] = {}
    for name, values in columns.items():
        if is_likely_missing_code(minimum := float(np.fmin.reduce(values)), values):
            columns_by_code.setdefault(minimum, []).append(name)
    for code, names in columns_by_code.items():
        cell_count = sum(int((columns[name] == code).sum()) for name in names)
        yield DataQualityWarning(
            "missing code",
            f"Possible missing code. {code:g} lies far below the other values of "
            f"{format_list(map(truncate_middle, names))}, in {format_count(cell_count, 'cell')}. "
            "If it means missing, the charts and scores mistake it for a measurement.",
            missing_code=f"{code:g}",
        )


def _check_duplicates(problem: Problem) -> Iterator[DataQualityWarning]:
    if copy_count := count_copied_validation_rows(problem):
        yield DataQualityWarning(
            "duplicates",
            f"Duplicates. {copy_count:,} of the {problem.n_validation:,} validation rows "
            f"({copy_count / problem.n_validation:.0%}) are copies of a training row, so the "
            "validation score is too high. A split by group keeps copies on one side.",
        )


def _check_imbalance(problem: Problem) -> Iterator[DataQualityWarning]:
    if not problem.is_classification:
        return
    counts = np.bincount(problem.y)
    majority_fraction = counts.max() / counts.sum()
    minority_count = counts[counts > 0].min()
    if (
        majority_fraction >= IMBALANCED_MAJORITY_FRACTION
        or counts.max() >= _IMBALANCE_RATIO * minority_count
    ):
        yield DataQualityWarning(
            "imbalance",
            f"Imbalance. Always predicting {problem.class_names[counts.argmax()]} is correct in "
            f"{majority_fraction:.1%} of rows, and the rarest class has "
            f"{format_count(minority_count, 'row')}. Accuracy says little about rare classes.",
        )


def _check_tiny_classes(problem: Problem) -> Iterator[DataQualityWarning]:
    if not problem.is_classification:
        return
    counts = zip(problem.class_names, np.bincount(problem.y), strict=False)
    if tiny_classes := [
        f"{truncate_middle(name)} ({format_count(count, 'row')})"
        for name, count in counts
        if 0 < count < MIN_CLASS_ROW_COUNT
    ]:
        yield DataQualityWarning(
            "tiny classes",
            f"Tiny classes. Scores for {format_list(tiny_classes)} are largely luck.",
        )
