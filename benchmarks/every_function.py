"""Measure the time and memory of every public `ensemble_core` function."""

import os
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

import ensemble_core as ec
from benchmarks.measuring import time_call
from ensemble_core.execution.cache import CACHE

TREE_COUNT = 20  # large enough to show the per-tree cost, small enough to run every family


@dataclass(frozen=True)
class FunctionCost:
    """The time and memory of one function call."""

    function_name: str
    seconds: float
    megabytes: float  # peak increase in resident memory


def measure_functions(csv_content: bytes, family: str) -> list[FunctionCost]:
    """Return the cost of each public function on `csv_content` with a model of `family`.

    The entry "library" is the same fit in scikit-learn or XGBoost. `find_cost_threshold` is
    measured only for a binary target.
    """
    CACHE.clear()
    costs: list[FunctionCost] = []

    def measure_call[T](name: str, function: Callable[[], T]) -> T:
        with _sample_memory() as samples:
            seconds, result = time_call(function)
        costs.append(FunctionCost(name, seconds, max(samples) - samples[0]))
        return result

    table = measure_call("read_table", lambda: ec.read_table(csv_content))
    problem = measure_call("make_problem", lambda: _make_encoded_problem(table))
    params = {} if family == "decision_tree" else {"n_estimators": TREE_COUNT}
    model = measure_call("fit", lambda: ec.fit(problem, family, **params))
    X, y = model.fitted_matrix, problem.y[: problem.n_train]
    estimator = measure_call("library", lambda: model.spec.make_constructor().build().fit(X, y))
    rows = problem.validation
    calls = {
        "predict": lambda: model.predict(rows),
        "predict_file": lambda: ec.predict_file(model, csv_content),
        "importances": lambda: ec.importances(model, rows=1000),
        "partial_dependence": lambda: ec.partial_dependence(model, "m0"),
        "shap_values": lambda: ec.shap_values(model, rows.iloc[0]),
        "open_test_set": lambda: ec.open_test_set(model),
        "export_script": lambda: ec.export_script(model),
        "export_notebook": lambda: ec.export_notebook(model),
        "export_report": lambda: ec.export_report(model),
        "export_csv": lambda: ec.export_csv(rows),
        "with_noise": lambda: ec.with_noise(model),
        "sweep": lambda: ec.sweep(problem, family, {"max_depth": [2, 4]}, folds=2, **params),
        "learning_curve": lambda: ec.learning_curve(
            problem, family, folds=2, max_depth=2, **params
        ),
        "compare": lambda: ec.compare(problem, ["baseline", model], repeats=2),
        "load_dataset": lambda: ec.load_dataset("digits"),
        "evaluate_model": lambda: ec.evaluate_model(model),
        "find_cost_threshold": lambda: ec.find_cost_threshold(model, miss_cost=5),
        "import_model": lambda: ec.import_model(estimator, X, y),
        "plot_boundary": lambda: ec.plot_boundary(model),
        "plot_votes": lambda: ec.plot_votes(model),
        "plot_tree": lambda: ec.plot_tree(model),
    }
    # The page benchmarks measure the other plot functions' charts, and `importing` the dashboard.
    public_names = {name for name in ec.__all__ if name.islower() and "plot_" not in name}
    public_names.remove("explore_model")
    missing_names = public_names - calls.keys() - {cost.function_name for cost in costs}
    assert not missing_names, f"`calls` has no entry for {sorted(missing_names)}"
    if problem.positive_index is None:
        del calls["find_cost_threshold"]
    for name, function in calls.items():
        measure_call(name, function)
    return costs


def _make_encoded_problem(table: ec.Table) -> ec.Problem:
    problem = ec.make_problem(table, "target", test_size=0.1)
    assert problem.X.size  # X is computed lazily; include it in the measurement
    return problem


@contextmanager
def _sample_memory() -> Generator[list[float]]:
    """Yield a list that collects this process's RSS in MB: on entry, every 20 ms, and on exit."""
    process, stop_event = psutil.Process(os.getpid()), threading.Event()
    samples = [process.memory_info().rss / 1e6]

    def poll_memory() -> None:
        while not stop_event.wait(0.02):
            samples.append(process.memory_info().rss / 1e6)

    thread = threading.Thread(target=poll_memory)
    thread.start()
    try:
        yield samples
    finally:
        stop_event.set()
        thread.join()
        samples.append(process.memory_info().rss / 1e6)
