"""Select the samples to plot on a feature plane, and compute their x and y values."""

from dataclasses import dataclass

import numpy as np

from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import format_count
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.plane import FeaturePlane

MAX_POINT_COUNT = 1200


@dataclass(frozen=True, eq=False)
class Scatter:
    """The plotted samples. Values on a categorical axis include jitter."""

    sample_indices: np.ndarray  # ascending, so training rows come first
    x: np.ndarray
    y: np.ndarray  # the target, on a plane of one feature
    note: str  # which rows are not drawn, if any


def get_scatter(problem: Problem, plane: FeaturePlane) -> Scatter:
    """Return the cached scatter points of `problem` on `plane`."""
    return get_or_compute(
        (*problem.key, "scatter", plane.axes_key), lambda: _compute_scatter(problem, plane)
    )


def sample_plot_indices(count: int, max_count: int = MAX_POINT_COUNT) -> np.ndarray:
    """Return a deterministic, ascending sample of at most `max_count` indices below `count`."""
    if count <= max_count:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, max_count, replace=False))


def _compute_scatter(problem: Problem, plane: FeaturePlane) -> Scatter:
    values = problem.feature_values[:, [axis.feature_index for axis in plane.axes]]
    low, high = np.transpose([(axis.low, axis.high) for axis in plane.axes])
    in_range_indices = np.flatnonzero(((values >= low) & (values <= high)).all(axis=1))
    sample_indices = in_range_indices[sample_plot_indices(len(in_range_indices))]
    notes = []
    if len(sample_indices) < len(in_range_indices):
        notes.append(f"Showing {len(sample_indices):,} of {len(in_range_indices):,} points.")
    if missing_count := int(np.isnan(values).any(axis=1).sum()):
        notes.append(
            f"Not drawn, for lack of a value on an axis: {format_count(missing_count, 'row')}."
        )
    y_values = problem.y if plane.y is None else values[:, 1]
    is_y_categorical = problem.is_classification if plane.y is None else plane.y.feature.is_category
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, (2, len(sample_indices))).round(3)
    return Scatter(
        sample_indices,
        values[sample_indices, 0] + jitter[0] * plane.x.feature.is_category,
        y_values[sample_indices] + jitter[1] * is_y_categorical,
        " ".join(notes),
    )
