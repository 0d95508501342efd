"""Resolve the arguments that several plot functions share: a row, the axes, a tree and a node."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.prediction.initial_view import find_typical_sample, rank_axis_features
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.base.chart import Trace
from ensemble_core.charts.base.plane import make_selection_trace
from ensemble_core.errors import InputError
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import format_list
from ensemble_core.problems.encoding import Feature, format_label
from ensemble_core.problems.new_rows import read_feature_values
from ensemble_core.problems.problem import Problem
from ensemble_core.tables.columns import FLOAT32_MAX
from ensemble_core.training.model import Model
from ensemble_core.trees.plane import FeaturePlane, make_plane

type Row = int | pd.Series | pd.DataFrame | Mapping[str, Any] | None
FeatureNames = str | Iterable[str] | None
AxisRanges = Iterable[float] | None


@dataclass(frozen=True, eq=False)
class Point:
    """The point that a chart explains."""

    feature_values: np.ndarray  # shape (features,)
    sample_index: int | None  # None unless it is a training or validation row
    description: str  # such as "row 7"

    def make_marker(self, problem: Problem, plane: FeaturePlane) -> Trace:
        """Return the trace that marks the point on `plane`."""
        return make_selection_trace(problem, plane, self.feature_values, self.sample_index)


def resolve_point(problem: Problem, row: Row) -> Point:
    """Return the point that `row` denotes.

    None is a typical row, an integer is a 0-based index into `problem.table.frame`, and a Series or
    a one-row DataFrame holds the table's columns. A mapping holds values by feature name, and takes
    the other features from the typical row.
    """
    if row is None:
        key = *problem.key, "typical"
        return make_sample_point(problem, get_or_compute(key, lambda: find_typical_sample(problem)))
    if isinstance(row, pd.Series | pd.DataFrame):
        return _read_point(problem, pd.DataFrame([row]) if isinstance(row, pd.Series) else row)
    if isinstance(row, Mapping):
        values = replace_values(problem, resolve_point(problem, None).feature_values, row)
        return Point(values, None, "your point")
    validate_index("row", row, len(problem.table.frame))
    if (sample_index := problem.find_sample_index(row)) is None:
        raise InputError(
            f"row={row} is not a training or validation row: it is in the test set, outside the "
            "sample or without a target. Choose another row."
        )
    return make_sample_point(problem, sample_index)


def make_sample_point(problem: Problem, sample_index: int) -> Point:
    """Return the training or validation row at `sample_index`, named by its 1-based number."""
    description = f"row {problem.rows[sample_index] + 1}"
    return Point(problem.feature_values[sample_index], sample_index, description)


def replace_values(
    problem: Problem, feature_values: np.ndarray, changes: Mapping[str, Any]
) -> np.ndarray:
    """Return a copy of `feature_values` with `changes`, by feature name. None means missing."""
    changed = feature_values.copy()
    for name, value in changes.items():
        index = get_feature_index(problem, name)
        changed[index] = parse_feature_value(problem.encoding.features[index], value)
    return changed


def parse_feature_value(feature: Feature, value: Any) -> float:
    """Return the index of the category `value`, or the number `value`; NaN if it is missing."""
    if pd.isna(value) is True:
        return math.nan
    if feature.is_category:
        if (label := format_label(value)) not in feature.levels:
            raise InputError(
                f"{feature.name} has no category {label}. It has {format_list(feature.levels, 12)}."
            )
        return feature.levels.index(label)
    if not isinstance(value, Real) or math.isinf(value):
        raise InputError(f"{feature.name} needs a finite number or None; got {value!r}.")
    return float(value)


def get_feature_index(problem: Problem, name: str) -> int:
    """Return the index of the feature `name`, or raise InputError."""
    names = problem.encoding.names
    if name not in names:
        raise InputError(f"The model has no feature {name}. It has {format_list(names, 12)}.")
    return names.index(name)


def resolve_plane(
    problem: Problem, features: FeatureNames, point: Point, window: AxisRanges = None
) -> FeaturePlane:
    """Return the plane over one or two `features` through `point`; by default, the best two."""
    names = [features] if isinstance(features, str) else features
    names = _choose_axes(problem) if names is None else list(names)
    if not 1 <= len(set(names)) == len(names) <= 2:
        raise InputError(f"features must name one feature, or two different ones; got {names!r}.")
    for name in names:
        get_feature_index(problem, name)
    y = names[1] if len(names) == 2 else None
    return make_plane(problem, names[0], y, point.feature_values, _validate_window(window))


def resolve_tree(model: Model, tree: int, node: int = 0) -> TreeView:
    """Return the tree at the 0-based index `tree`, after checking that it has `node`."""
    validate_index("tree", tree, len(model.ensemble.trees))
    tree_view = TreeView(model, int(tree))
    validate_index("node", node, len(tree_view.tree.left))
    return tree_view


def validate_index(name: str, index: int, count: int) -> None:
    """Raise InputError unless the argument `name` is a 0-based index below `count`."""
    validate_range(name, index, 0, count - 1)


def validate_range(name: str, value: float, low: float, high: float) -> None:
    """Raise InputError unless the argument `name` is from `low` to `high`, inclusive."""
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low:,} to {high:,}; got {value}.")


def _read_point(problem: Problem, frame: pd.DataFrame) -> Point:
    """Read a one-row `frame`. It counts as a table row if its label and its values match one."""
    if len(frame) != 1:
        raise InputError(
            f"row must be exactly one row, such as problem.validation.iloc[0]; got {len(frame)}."
        )
    values = read_feature_values(problem, frame)[0]
    has_label = problem.table.frame.index[problem.rows].isin(frame.index)
    for sample_index in np.flatnonzero(has_label).tolist():
        if np.array_equal(problem.feature_values[sample_index], values, equal_nan=True):
            return make_sample_point(problem, sample_index)
    return Point(values, None, "your point")


def _choose_axes(problem: Problem) -> list[str]:
    if len(names := problem.encoding.names) <= 2:
        return list(names)
    return get_or_compute((*problem.data_key, "axes"), lambda: rank_axis_features(problem)[:2])


def _validate_window(window: AxisRanges) -> tuple[float, float, float, float] | None:
    if window is None:
        return None
    bounds = list(window)
    is_numeric = all(isinstance(v, Real) and abs(float(v)) <= FLOAT32_MAX for v in bounds)
    if not (is_numeric and len(bounds) == 4 and bounds[0] < bounds[1] and bounds[2] < bounds[3]):
        raise InputError(f"window must be (x min, x max, y min, y max); got {bounds!r}.")
    return bounds[0], bounds[1], bounds[2], bounds[3]
