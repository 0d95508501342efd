"""Benchmark permutation importance and partial dependence against scikit-learn.

Usage: python -m benchmarks.explain

Both implementations get the same model, rows, permutations and grid, and their results must match.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn import inspection
from sklearn.datasets import make_classification

import ensemble_core as ec
from benchmarks.measuring import (
    SpeedupRow,
    format_duration,
    measure_median_seconds,
    print_speedups,
    print_table,
)
from ensemble_core.analysis.inspection.dependence import compute_ice_curves
from ensemble_core.analysis.inspection.importance import DEFAULT_REPEAT_COUNT, compute_score_drops

TARGET_SPEEDUP = "at least 2x"
TIMING_REPEAT_COUNT = 3


def make_synthetic_problem(row_count: int) -> ec.Problem:
    """Return a binary classification problem with 20 numeric features."""
    X, y = make_classification(row_count, 20, n_informative=10, flip_y=0.05, random_state=0)
    return ec.make_problem(ec.read_table(pd.DataFrame(X).add_prefix("x").assign(y=y)), "y")


def make_one_hot_heart_problem() -> ec.Problem:
    """Return the heart data set one-hot encoded, since scikit-learn permutes single columns."""
    frame = pd.get_dummies(ec.load_dataset("heart").frame, dtype=float)
    return ec.make_problem(ec.read_table(frame), "HeartDisease")


def time_inspection(case_name: str, model: ec.Model) -> Iterator[SpeedupRow]:
    """Assert that importance and dependence match scikit-learn's, and yield their timings."""
    problem, n_train = model.problem, model.problem.n_train
    estimator = model.spec.make_constructor().build().fit(problem.X[:n_train], problem.y[:n_train])

    compute_importance = partial(
        compute_score_drops,
        model.ensemble,
        problem.encoding,
        problem.feature_values[n_train:],
        problem.y[n_train:],
        repeats=DEFAULT_REPEAT_COUNT,
        seed=0,
        metric=problem.get_metric("accuracy"),  # scikit-learn's default for classifiers
        weights=None,
    )
    compute_baseline_importance = partial(
        inspection.permutation_importance,
        estimator,
        problem.X[n_train:],
        problem.y[n_train:],
        n_repeats=DEFAULT_REPEAT_COUNT,
        random_state=0,
    )
    np.testing.assert_allclose(
        compute_importance(), compute_baseline_importance().importances, atol=1e-6
    )
    yield _measure_speedup(
        f"Permutation importance: {case_name}", compute_importance, compute_baseline_importance
    )

    # The feature with the most splits is the worst case: it reroutes the most rows.
    split_columns = np.concatenate([tree.column[tree.left >= 0] for tree in model.ensemble.trees])
    column = int(np.bincount(split_columns).argmax())
    dependence = ec.partial_dependence(model, problem.encoding.names[column])
    row_count, grid = len(dependence.curves), dependence.grid
    compute_curves = partial(
        compute_ice_curves,
        model.ensemble,
        problem.encoding,
        problem.feature_values[:row_count],
        column,
        grid,
    )
    compute_baseline_curves = partial(
        inspection.partial_dependence,
        estimator,
        problem.X[:row_count],
        [column],
        custom_values={column: grid},
        kind="individual",
    )
    np.testing.assert_allclose(
        compute_curves()[..., -1], compute_baseline_curves().individual[-1], atol=1e-4
    )
    yield _measure_speedup(
        f"Partial dependence: {case_name}", compute_curves, compute_baseline_curves
    )


def time_shap_values(model: ec.Model) -> float:
    """Return the median seconds of `shap_values`, on a new row each time to avoid the cache."""
    rows = (row for _, row in model.problem.validation.iterrows())
    return measure_median_seconds(lambda: ec.shap_values(model, next(rows)), TIMING_REPEAT_COUNT)


def _measure_speedup(
    operation: str, function: Callable[[], object], baseline_function: Callable[[], object]
) -> SpeedupRow:
    seconds = measure_median_seconds(function, TIMING_REPEAT_COUNT)
    baseline_seconds = measure_median_seconds(baseline_function, TIMING_REPEAT_COUNT)
    return operation, seconds, baseline_seconds, TARGET_SPEEDUP


def main() -> None:
    problems = {"heart": make_one_hot_heart_problem(), "5,000 x 20": make_synthetic_problem(5000)}
    models = {}
    for problem_name, problem in problems.items():
        for family in ("random_forest", "xgboost"):
            model = ec.fit(problem, family)
            models[f"{problem_name}, {model.spec.family.label}"] = model
    print_speedups(
        "scikit-learn",
        (row for name, model in models.items() for row in time_inspection(name, model)),
    )
    print_table(
        ("SHAP values of one row", "Time"),
        ((name, format_duration(time_shap_values(model))) for name, model in models.items()),
    )


if __name__ == "__main__":
    main()
