"""Benchmark `plot_tree` against dtreeviz, and `plot_boundary` against `DecisionBoundaryDisplay`.

Usage: python -m benchmarks.plots

The baselines need `pip install dtreeviz matplotlib`, and Graphviz's `dot` on the PATH. Each side
starts from a fitted model and ends with what a notebook sends to the browser: JSON for Plotly, SVG
for dtreeviz and PNG for Matplotlib. The cache is cleared before each of our calls.
"""

import io
import logging
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import dtreeviz
import matplotlib
from matplotlib import pyplot
from plotly.graph_objects import Figure
from sklearn.inspection import DecisionBoundaryDisplay

import ensemble_core as ec
from benchmarks.measuring import SpeedupRow, measure_median_seconds, print_speedups
from benchmarks.plane import CASES
from ensemble_core.execution.cache import CACHE

RESOLUTION = 400
TREE_DEPTH = 3
BASELINE_REPEAT_COUNT = 3


def time_plot(plot: Callable[[], Figure]) -> float:
    """Return the median seconds to build and serialize the figure, with nothing cached."""

    def render_figure() -> None:
        CACHE.clear()
        plot().to_json()

    return measure_median_seconds(render_figure)


def time_tree(dataset: str) -> SpeedupRow:
    """Time the diagram of one tree, with the path of one row."""
    problem = ec.make_problem(ec.load_dataset(dataset))
    model = ec.fit(problem, "decision_tree", max_depth=TREE_DEPTH)
    X, y = problem.X[: problem.n_train], problem.y[: problem.n_train]
    encoding = problem.encoding
    names = {
        "feature_names": [encoding.names[index] for index in encoding.column_feature_indices],
        "target_name": problem.target,
        "class_names": list(problem.class_names) or None,
    }
    estimator = model.spec.make_constructor().build().fit(X, y)
    baseline_seconds = measure_median_seconds(
        lambda: dtreeviz.model(estimator, X, y, **names).view(x=X[0]).svg(), BASELINE_REPEAT_COUNT
    )
    seconds = time_plot(partial(ec.plot_tree, model, row=int(problem.rows[0])))
    return f"`plot_tree`, {dataset}, depth {TREE_DEPTH}", seconds, baseline_seconds, "10"


def time_boundary(case_name: str) -> Iterator[SpeedupRow]:
    """Time the regions and rows of a 100-tree forest, with and without the baseline's PNG."""
    dataset, target, features = CASES[case_name]
    problem = ec.make_problem(ec.load_dataset(dataset), target, features=features, train_size=1.0)
    model = ec.fit(problem, "random_forest")
    forest = model.spec.make_constructor().build().fit(problem.X, problem.y)

    def render_baseline(saves_png: bool) -> None:
        display = DecisionBoundaryDisplay.from_estimator(
            forest, problem.X, grid_resolution=RESOLUTION, response_method="predict_proba"
        )
        display.ax_.scatter(*problem.X.T, c=problem.y)
        if saves_png:
            display.figure_.savefig(io.BytesIO(), format="png")
        pyplot.close(display.figure_)

    seconds = time_plot(partial(ec.plot_boundary, model, resolution=RESOLUTION))
    for saves_png, suffix in ((True, ""), (False, "; baseline not rendered")):
        baseline_seconds = measure_median_seconds(
            partial(render_baseline, saves_png), BASELINE_REPEAT_COUNT
        )
        yield f"`plot_boundary`, {case_name}{suffix}", seconds, baseline_seconds, "5"


def main() -> None:
    matplotlib.use("agg")
    warnings.simplefilter("ignore")
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # silences missing-font warnings
    print_speedups("dtreeviz", map(time_tree, ("iris", "heart", "diabetes")))
    print_speedups(
        "`DecisionBoundaryDisplay`", (row for name in CASES for row in time_boundary(name))
    )


if __name__ == "__main__":
    main()
