"""Evaluate models on the test set and count the evaluations."""

import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ensemble_core.analysis.evaluation.intervals import ScoreEstimate
from ensemble_core.analysis.evaluation.model_evaluation import predict_test_rows
from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_count
from ensemble_core.problems.problem import Problem
from ensemble_core.tables.table import DEFAULT_TABLE_NAME
from ensemble_core.training.model import Model
from ensemble_core.validation.arguments import validate_arguments


@dataclass(frozen=True)
class TestSetEvaluation:
    """The result of `open_test_set`.

    Attributes
    ----------
    score : float
        The test score, by the problem's metric.
    low, high : float
        The bounds of its 95% confidence interval.
    metric : str
        The metric's label.
    rows : int
        The number of test rows.
    model : str
        The estimator's constructor call.
    """

    score: float
    low: float
    high: float
    metric: str
    rows: int
    model: str
    model_key: tuple[Any, ...] = field(repr=False)
    table_fingerprints: frozenset[int] = field(repr=False)

    @property
    def estimate(self) -> ScoreEstimate:
        """The score and its interval as a `ScoreEstimate`."""
        return ScoreEstimate(self.score, self.low, self.high)


class EvaluationLog:
    """One user's test evaluations, across all splits and settings. It stores no table values."""

    def __init__(self, earlier_counts: Mapping[int, int] | None = None) -> None:
        """Start from `earlier_counts`, the result of `get_counts` on a previous log."""
        self._evaluations: list[TestSetEvaluation] = []
        self._earlier_counts = Counter(earlier_counts)
        self._used_rows: dict[int, np.ndarray] = {}  # a row mask for each table fingerprint
        self._last_data_key: tuple[str, str] | None = None

    def record_used_rows(self, problem: Problem) -> None:
        """Record that the problem's training and validation rows have been used."""
        if problem.data_key == self._last_data_key:
            return
        self._last_data_key = problem.data_key
        is_used = self._get_used_mask(problem)
        is_used[problem.rows] = True
        self._used_rows |= dict.fromkeys(_compute_fingerprints(problem), is_used)

    def count_used_test_rows(self, problem: Problem) -> int:
        """Return how many of the problem's test rows were ever training or validation rows."""
        return int(self._get_used_mask(problem)[problem.split.test].sum())

    def _get_used_mask(self, problem: Problem) -> np.ndarray:
        is_used = np.zeros(len(problem.table.frame), bool)
        for fingerprint in _compute_fingerprints(problem) & self._used_rows.keys():
            is_used |= self._used_rows[fingerprint]
        return is_used

    def get_counts(self) -> dict[int, int]:
        """Return the number of test evaluations for each table fingerprint."""
        return self._earlier_counts + Counter(
            fingerprint
            for evaluation in self._evaluations
            for fingerprint in evaluation.table_fingerprints
        )

    def merge_counts(self, counts: Mapping[int, int]) -> None:
        """Raise each table's count of evaluations to at least its value in `counts`."""
        self._earlier_counts += Counter(counts) - Counter(self.get_counts())

    def add_evaluation(self, evaluation: TestSetEvaluation) -> None:
        """Append `evaluation` to the log."""
        self._evaluations.append(evaluation)

    def get_table_evaluations(self, problem: Problem) -> list[TestSetEvaluation]:
        """Return the logged evaluations on the table of `problem`, oldest first."""
        fingerprints = _compute_fingerprints(problem)
        return [
            evaluation
            for evaluation in self._evaluations
            if evaluation.table_fingerprints & fingerprints
        ]

    def get_model_evaluation(self, model: Model) -> TestSetEvaluation | None:
        """Return the logged evaluation of `model`, or None."""
        return next(
            (evaluation for evaluation in self._evaluations if evaluation.model_key == model.key),
            None,
        )

    def describe_usage(self, model: Model) -> str:
        """Return sentences on how often the test set was evaluated, and on any resulting bias."""
        problem = model.problem
        row_count = len(model.problem.split.test)
        earlier_count = max(
            self._earlier_counts[fingerprint] for fingerprint in _compute_fingerprints(problem)
        )
        evaluation_count = earlier_count + len(self.get_table_evaluations(problem))
        usage = f"was evaluated {format_count(evaluation_count, 'time')}"
        if earlier_count:
            usage += f", {earlier_count:,} of them before the page was reloaded"
        if not row_count:
            return "There is no test set" + (f" now, but one {usage}." if evaluation_count else ".")
        summary = f"The test set of {format_count(row_count, 'row')} {usage}."
        if used_count := self.count_used_test_rows(problem):
            summary += (
                f" {used_count:,} of its rows were used for training or validation earlier, so "
                "it is not untouched: choices made then can inflate its score."
            )
        if evaluation_count > 1:
            summary += " A model chosen by these scores will do worse on new data than they say."
        return summary


DEFAULT_LOG = EvaluationLog()  # for notebooks and scripts; the dashboard keeps one per session


@validate_arguments
def open_test_set(model: Model, log: EvaluationLog = DEFAULT_LOG) -> TestSetEvaluation:
    """Evaluate a model on the test set, and record the evaluation.

    A repeated call for the same model returns the recorded result and is not counted again.

    Parameters
    ----------
    model : Model
        A model whose problem has a test set.
    log : EvaluationLog, optional
        The log that counts the evaluations. By default, one log for the whole process.

    Returns
    -------
    TestSetEvaluation
        `score` by the problem's metric, its 95% interval from `low` to `high`, and the number of
        test rows as `rows`.

    Raises
    ------
    InputError
        If the problem has no test rows.
    """
    problem = model.problem
    if not len(rows := problem.split.test):
        raise InputError("There is no test set. Pass test_size=0.2 to make_problem to create one.")
    if evaluation := log.get_model_evaluation(model):
        return evaluation
    metric = problem.get_metric()
    estimate = predict_test_rows(model).estimate_subset_score(model, metric)
    constructor_call = str(model.spec.make_constructor())
    if model.threshold is not None:
        constructor_call += f", threshold {model.threshold:g}"
    evaluation = TestSetEvaluation(
        estimate.score,
        estimate.low,
        estimate.high,
        metric.label,
        len(rows),
        constructor_call,
        model.key,
        _compute_fingerprints(problem),
    )
    log.add_evaluation(evaluation)
    return evaluation


def _compute_fingerprints(problem: Problem) -> frozenset[int]:
    """Return checksums that identify a table even if its name, types or missing codes change."""
    table = problem.table
    identity = f"{table.name!r} {len(table.frame)}".encode()
    if (
        table.name == DEFAULT_TABLE_NAME
    ):  # every DataFrame is unnamed, so identify it by its target values
        identity = problem.encoded_target.tobytes()
    return frozenset(map(zlib.crc32, (table.digest.encode(), identity)))
