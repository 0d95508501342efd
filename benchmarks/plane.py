"""Benchmark rasterizing 400 x 400 pixels against `predict_proba` on the same grid.

Usage: python -m benchmarks.plane
"""

from collections.abc import Iterator

import numpy as np

import ensemble_core as ec
from benchmarks.measuring import SpeedupRow, measure_median_seconds, print_speedups
from ensemble_core.trees.plane import make_plane
from ensemble_core.trees.rasterizing import DecisionRasterizer

# Case name: (data set, target, axis features)
CASES = {
    "Iris": ("iris", "species", ("sepal length (cm)", "sepal width (cm)")),
    "300 moons": ("moons", "class", ("x1", "x2")),
}
REPEAT_COUNT = 21


def time_rasterization(case_name: str) -> Iterator[SpeedupRow]:
    """Yield the timings of a new rasterizer at 100 trees and a reused one at 90."""
    dataset, target, features = CASES[case_name]
    problem = ec.make_problem(ec.load_dataset(dataset), target, features=features, train_size=1.0)
    model, plane = ec.fit(problem, "random_forest"), make_plane(problem, *features)
    pixel_indices = np.indices(plane.shape).reshape(2, -1)
    grid = problem.encoding.encode(plane.get_feature_values(*pixel_indices))

    def time_predict_proba(tree_count: int) -> float:
        forest = model.spec.with_params(n_estimators=tree_count).make_constructor().build()
        forest.fit(problem.X, problem.y)
        return measure_median_seconds(lambda: forest.predict_proba(grid))

    def rasterize_pixels(rasterizer: DecisionRasterizer, tree_count: int) -> object:
        raster = rasterizer.rasterize(tree_count)
        assert raster.confidence is not None  # None only for regression
        return (
            raster.expand_to_pixels(raster.prediction),
            raster.expand_to_pixels(raster.confidence),
        )

    cold_seconds = measure_median_seconds(
        lambda: rasterize_pixels(DecisionRasterizer(model.ensemble, plane), 100), REPEAT_COUNT
    )
    yield f"{case_name}, 100 trees", cold_seconds, time_predict_proba(100), "15"
    rasterizer = DecisionRasterizer(model.ensemble, plane)
    warm_seconds = measure_median_seconds(lambda: rasterize_pixels(rasterizer, 90), REPEAT_COUNT)
    yield f"{case_name}, then 90 trees", warm_seconds, time_predict_proba(90), "25"


if __name__ == "__main__":
    print_speedups("`predict_proba`", (row for name in CASES for row in time_rasterization(name)))
