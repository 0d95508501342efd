"""Benchmark `sweep` against `GridSearchCV`, and the tree-count curve against one fit.

Usage: python -m benchmarks.sweeps
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV

import ensemble_core as ec
from benchmarks.measuring import (
    format_duration,
    measure_median_seconds,
    print_speedups,
    print_table,
    time_call,
)
from ensemble_core.execution import jobs
from ensemble_core.execution.cache import CACHE

PARAM_GRID: dict[str, list[Any]] = {
    "max_depth": [1, 2, 3, 4, 6, 8, 12, 16, None],
    "n_estimators": [1, 2, 5, 10, 20, 30, 50, 75, 100, 150, 200],
}
FOLD_COUNT = 3
SEED = 55
MAX_TREE_COUNT = 500
TARGET_SPEEDUP = "3; goal 5"


def load_heart_problem() -> tuple[ec.Problem, pd.DataFrame, pd.Series]:
    """Return the heart problem, and its training rows as one-hot `X` and `y` for scikit-learn."""
    problem = ec.make_problem(
        ec.load_dataset("heart"), "HeartDisease", metric="accuracy", seed=SEED, stratify=False
    )
    features = pd.get_dummies(problem.train.drop(columns=problem.target))
    return problem, features.astype(np.float32), problem.train[problem.target]


def benchmark_grid_search() -> None:
    """Time `sweep` with and without the worker pool, and assert that it matches `GridSearchCV`."""
    problem, X, y = load_heart_problem()
    forest = RandomForestClassifier(random_state=SEED)
    search = GridSearchCV(forest, PARAM_GRID, cv=FOLD_COUNT, n_jobs=2, refit=False)
    search.fit(X, y)  # warm-up: starts the joblib workers, which are reused
    baseline_seconds, _ = time_call(lambda: search.fit(X, y))

    def time_sweep() -> float:
        CACHE.clear()
        seconds, result = time_call(
            lambda: ec.sweep(problem, "random_forest", PARAM_GRID, FOLD_COUNT, random_state=SEED)
        )
        expected = search.cv_results_["mean_test_score"]
        np.testing.assert_allclose(result.frame["validation_score"], expected, atol=1e-12, rtol=0)
        return seconds

    timings = {"`ec.sweep` in a script": time_sweep()}
    jobs.start_pool()
    try:
        time_sweep()  # warm-up: starts the workers, which a server also does only once
        timings["in the server's worker pool"] = time_sweep()
    finally:
        jobs.stop_pool()
    print_speedups(
        "`GridSearchCV(n_jobs=2)`, same scores",
        (
            (f"99 combinations x 3 folds, {mode}", seconds, baseline_seconds, TARGET_SPEEDUP)
            for mode, seconds in timings.items()
        ),
    )


def benchmark_tree_count_curve() -> None:
    """Time the validation scores of every tree count against one fit of the largest forest."""
    problem, X, y = load_heart_problem()
    grid = {"n_estimators": range(1, MAX_TREE_COUNT + 1)}

    def compute_curve() -> pd.DataFrame:
        CACHE.clear()
        return ec.sweep(problem, "random_forest", grid, folds=None, random_state=SEED).frame

    forest = RandomForestClassifier(MAX_TREE_COUNT, random_state=SEED)
    seconds = measure_median_seconds(compute_curve, 5)
    fit_seconds = measure_median_seconds(lambda: forest.fit(X, y), 5)
    header = "Operation", "Ensemble Explorer", f"One {MAX_TREE_COUNT}-tree fit", "Ratio", "Target"
    row = (
        f"Tree-count curve, 1 to {MAX_TREE_COUNT}",
        format_duration(seconds),
        format_duration(fit_seconds),
        f"{seconds / fit_seconds:.2f}",
        "at most 1.5",
    )
    print_table(header, [row])


if __name__ == "__main__":
    benchmark_grid_search()
    benchmark_tree_count_curve()
