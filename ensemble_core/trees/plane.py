"""A pixel grid over one or two features, with the other features fixed."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ensemble_core.problems.encoding import Encoding, Feature
from ensemble_core.problems.problem import Problem

DEFAULT_PIXEL_COUNT = 400
Window = tuple[float, float, float, float]  # x min, x max, y min, y max


@dataclass(frozen=True)
class Axis:
    """The range of one feature from `low` to `high`, divided into equal pixels."""

    feature: Feature
    feature_index: int  # into `Encoding.features`
    low: float
    high: float
    pixel_count: int = DEFAULT_PIXEL_COUNT

    @property
    def pixel_size(self) -> float:
        """The width of one pixel in the feature's units."""
        return (self.high - self.low) / self.pixel_count

    @cached_property
    def centers(self) -> np.ndarray:
        """The center of each pixel, rounded to about a hundredth of `pixel_size`."""
        decimals = 2 - math.floor(math.log10(self.pixel_size))
        return np.round(self.to_feature_units(np.arange(self.pixel_count) + 0.5), decimals)

    @cached_property
    def values(self) -> np.ndarray:
        """The feature value of each pixel, in ascending order."""
        if self.feature.is_category:
            return np.clip(np.round(self.centers), 0, len(self.feature.levels) - 1) + 0.0
        return self.centers

    def to_feature_units(self, pixel_offsets: np.ndarray) -> np.ndarray:
        """Convert `pixel_offsets`, measured from `low`, to the feature's units."""
        return self.low + self.pixel_size * pixel_offsets


@dataclass(frozen=True, eq=False)
class FeaturePlane:
    """A pixel grid over the axes `x` and `y`, with other features at `fixed_values`."""

    encoding: Encoding
    x: Axis
    y: Axis | None  # None for a single feature
    fixed_values: np.ndarray  # shape (features,); the entries of the axis features are ignored

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        """The x axis, followed by the y axis if there is one."""
        return (self.x,) if self.y is None else (self.x, self.y)

    @property
    def shape(self) -> tuple[int, int]:
        """The pixel counts (rows, columns). Row 0 is at the bottom, and column 0 at the left."""
        return 1 if self.y is None else self.y.pixel_count, self.x.pixel_count

    @property
    def is_slice(self) -> bool:
        """Whether the model has features other than those on the axes."""
        return len(self.encoding.features) > len(self.axes)

    @cached_property
    def axes_key(self) -> tuple[object, ...]:
        """A cache key that depends on the axes but not on `fixed_values`."""
        return tuple(
            (axis.feature_index, axis.low, axis.high, axis.pixel_count) for axis in self.axes
        )

    @cached_property
    def key(self) -> tuple[object, ...]:
        """A cache key that depends on the axes and the values of the fixed features."""
        return *self.axes_key, np.delete(
            self.fixed_values, [axis.feature_index for axis in self.axes]
        ).tobytes()

    def with_resolution(self, pixel_count: int) -> FeaturePlane:
        """Return a copy with `pixel_count` pixels on each axis."""
        y_axis = None if self.y is None else replace(self.y, pixel_count=pixel_count)
        return replace(self, x=replace(self.x, pixel_count=pixel_count), y=y_axis)

    def get_feature_values(self, pixel_rows: np.ndarray, pixel_columns: np.ndarray) -> np.ndarray:
        """Return the feature values at the given pixels, with shape (pixels, features)."""
        points = np.tile(self.fixed_values, (len(pixel_columns), 1))
        for axis, pixel_indices in zip(self.axes, (pixel_columns, pixel_rows), strict=False):
            points[:, axis.feature_index] = axis.values[pixel_indices]
        return points


def make_plane(
    problem: Problem,
    x: str,
    y: str | None,
    fixed_values: np.ndarray | None = None,
    window: Window | None = None,
    pixel_count: int = DEFAULT_PIXEL_COUNT,
) -> FeaturePlane:
    """Build the plane over the features named `x` and `y`.

    Parameters
    ----------
    problem : Problem
    x : str
    y : str or None
        None gives a plane with one axis.
    fixed_values : ndarray of shape (features,), optional
        The values of the other features; by default, those of the first training row.
    window : Window, optional
        The ranges of numeric axes before padding; by default, those of the data.
    pixel_count : int
        The resolution of each axis.
    """
    x_axis = _make_axis(problem, x, window and window[:2], pixel_count)
    y_axis = None if y is None else _make_axis(problem, y, window and window[2:], pixel_count)
    fixed_values = problem.feature_values[0] if fixed_values is None else fixed_values
    return FeaturePlane(problem.encoding, x_axis, y_axis, fixed_values)


def _make_axis(
    problem: Problem, name: str, value_range: tuple[float, ...] | None, pixel_count: int
) -> Axis:
    feature_index = problem.encoding.names.index(name)
    feature = problem.encoding.features[feature_index]
    if feature.is_category:
        return Axis(feature, feature_index, -0.5, len(feature.levels) - 0.5, pixel_count)
    values = problem.feature_values[:, feature_index]
    low, high = value_range or np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
    padding = 0.04 * (high - low) or max(0.5, abs(high) * 0.01)
    # Align pixel centers with round numbers, so that a clicked point has few digits.
    pixel_size = float(f"{(high - low + 2 * padding) / pixel_count * 1.04:.2g}")
    start = (round((low + high) / 2 / pixel_size - pixel_count / 2) - 0.5) * pixel_size
    return Axis(feature, feature_index, start, start + pixel_count * pixel_size, pixel_count)
