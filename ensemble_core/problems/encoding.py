"""Encode table columns as the estimators' input matrix, using only the training rows.

The intermediate form, *feature values*, has one float per feature: a number in its original units,
a category index, or NaN for missing. Plots, what-if predictions and permutations use it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_exact, format_list, format_number, truncate_middle
from ensemble_core.problems.cardinality import find_high_cardinality_columns
from ensemble_core.tables.columns import FLOAT32_MAX
from ensemble_core.tables.label_order import sort_labels
from ensemble_core.tables.table import Role, Table

UNSEEN_CODE = -1  # of a category that no training row has; `pandas.Index.get_indexer` returns it
DATE_PARTS = ("year", "month", "day", "day_of_week", "hour")
MIN_SPLIT_GAP = 1e-7  # scikit-learn does not split between values closer than this
MAX_ENCODED_CELLS = 250_000_000  # of the encoded matrix: 1 GB
_MAX_RESCALING_ROWS = 5000


@dataclass(frozen=True)
class Feature:
    """One model input derived from a table column: a number, a date part or a category."""

    name: str
    source: str  # the table's column
    date_part: str | None = None  # of a date: an attribute of pandas' `.dt`
    categories: tuple[Any, ...] | None = None  # of a one-hot or indexed feature
    coded_categories: tuple[Any, ...] | None = None  # of an ordinal-encoded feature
    offset: float = 0.0  # the encoded value is (value - offset) * scale
    scale: float = 1.0
    is_indexed: bool = False  # of an imported category: one matrix column holds its index
    dtype: type[np.floating] = np.float32  # in which the model compares; equal for all features

    @property
    def is_category(self) -> bool:
        """Whether the feature's values are indices into `categories`."""
        return self.categories is not None

    @property
    def is_one_hot(self) -> bool:
        """Whether the feature has one matrix column for each category."""
        return self.is_category and not self.is_indexed

    @property
    def is_passthrough(self) -> bool:
        """Whether the feature is a number that reaches the matrix unchanged."""
        is_derived = self.date_part or self.is_category or self.coded_categories
        return not is_derived and (self.offset, self.scale) == (0, 1)

    @property
    def training_categories(self) -> tuple[Any, ...] | None:
        """The training categories of a one-hot or ordinal-encoded feature; otherwise None."""
        return self.categories or self.coded_categories

    @cached_property
    def levels(self) -> tuple[str, ...]:
        """The label of each category; empty for a number."""
        return tuple(map(format_label, self.categories or ()))

    @property
    def width(self) -> int:
        """The number of matrix columns that the feature occupies."""
        return len(self.levels) if self.is_one_hot else 1

    def read_values(self, column: pd.Series) -> np.ndarray:
        """Return the feature value of each cell in the source `column`."""
        if self.training_categories is None:
            cells = getattr(column.dt, self.date_part) if self.date_part else column
            return cells.to_numpy(dtype=np.float64, na_value=np.nan)
        codes, labels = pd.factorize(column.array)  # a missing cell's code is -1
        indices = {label: index for index, label in enumerate(self.training_categories)}
        unseen_value = np.nan if self.is_one_hot else UNSEEN_CODE
        return np.array([*(indices.get(label, unseen_value) for label in labels.tolist()), np.nan])[
            codes
        ]

    def encode(self, feature_values: np.ndarray) -> np.ndarray:
        """Encode `feature_values` of shape (n,) as the feature's (n, width) matrix block."""
        if self.is_one_hot:
            return (feature_values[:, None] == np.arange(self.width)).astype(np.float32)
        return _cast((feature_values[:, None] - self.offset) * self.scale, self.dtype)

    def unscale(self, encoded: Any) -> Any:
        """Convert `encoded` values of a numeric feature to its original units."""
        return encoded / self.scale + self.offset

    def format_value(self, value: float) -> str:
        """Return the display text of the feature value `value`, without rounding."""
        if math.isnan(value):
            return "missing"
        if self.coded_categories and float(value).is_integer():
            if value == UNSEEN_CODE:
                return f"{UNSEEN_CODE} (unseen category)"
            if 0 <= value < len(self.coded_categories):
                return f"{format_exact(value)} ({format_label(self.coded_categories[int(value)])})"
        if self.is_indexed and value == UNSEEN_CODE:
            return "unseen category"
        return self.levels[int(value)] if self.is_category else format_exact(value)

    def format_short_value(self, value: float, max_length: int) -> str:
        """Return `format_value(value)`, truncating a label to `max_length` or rounding a number."""
        text = self.format_value(value)
        if self.training_categories:
            return truncate_middle(text, max_length)
        return text if len(text) <= min(max_length, 12) else format_number(value, 6)


@dataclass(frozen=True)
class Encoding:
    """The features in matrix order: numeric ones in file order, then one-hot ones.

    One-hot columns follow `sort_labels`, which matches `pandas.get_dummies` unless the labels have
    a natural order.
    """

    features: tuple[Feature, ...]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The feature names, in matrix order."""
        return tuple(feature.name for feature in self.features)

    @property
    def dtype(self) -> type[np.floating]:
        """The type of the matrix: float32, unless an imported model compares in float64."""
        return self.features[0].dtype

    @cached_property
    def source_columns(self) -> tuple[str, ...]:
        """The names of the distinct table columns that the features derive from."""
        return tuple(dict.fromkeys(feature.source for feature in self.features))

    @cached_property
    def column_offsets(self) -> np.ndarray:
        """The index of each feature's first matrix column, followed by the matrix width."""
        return np.cumsum([0, *(feature.width for feature in self.features)])

    @cached_property
    def column_feature_indices(self) -> np.ndarray:
        """The feature index of each matrix column."""
        return np.repeat(np.arange(len(self.features)), np.diff(self.column_offsets))

    @cached_property
    def _rescaling(self) -> np.ndarray:
        pairs = [
            (feature.offset, feature.scale) for feature in self.features if not feature.is_one_hot
        ]
        return np.array(pairs).reshape(-1, 2).T

    def get_column_feature(self, index: int) -> tuple[Feature, str | None]:
        """Return the feature of matrix column `index`, and its category if it is one-hot."""
        feature_index = self.column_feature_indices[index]
        feature = self.features[feature_index]
        return feature, feature.levels[
            index - self.column_offsets[feature_index]
        ] if feature.is_one_hot else None

    def read_values(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the feature values of `frame`, with shape (rows, features).

        Columns are matched by name. Raise InputError if one is absent or has the wrong type.
        """
        if absent := [name for name in self.source_columns if name not in frame.columns]:
            raise InputError(
                f"The model needs a column that these rows lack: {format_list(absent)}."
            )
        feature_values = np.empty((len(frame), len(self.features)), order="F")
        numeric_columns = _read_numeric_columns(frame, self.source_columns)
        for feature_index, feature in enumerate(self.features):
            if feature.source in numeric_columns and not (
                feature.training_categories or feature.date_part
            ):
                feature_values[:, feature_index] = numeric_columns[feature.source]
                continue
            try:
                feature_values[:, feature_index] = feature.read_values(frame[feature.source])
            except ValueError, TypeError, AttributeError:
                kind = "dates" if feature.date_part else "numbers"
                raise InputError(f"{feature.source} must hold {kind}, as in training.") from None
        return feature_values

    def encode(self, feature_values: np.ndarray) -> np.ndarray:
        """Encode `feature_values` of shape (rows, features) as a (rows, columns) matrix."""
        offsets, scales = self._rescaling
        numeric_count = len(offsets)
        matrix = np.empty((len(feature_values), self.column_offsets[-1]), self.dtype)
        matrix[:, :numeric_count] = _cast(
            (feature_values[:, :numeric_count] - offsets) * scales, self.dtype
        )
        for feature_index in range(numeric_count, len(self.features)):
            block = self.features[feature_index].encode(feature_values[:, feature_index])
            matrix[
                :, self.column_offsets[feature_index] : self.column_offsets[feature_index + 1]
            ] = block
        return matrix

    def iter_unseen_category_notes(self, frame: pd.DataFrame) -> Iterator[str]:
        """Yield a message for each feature that has unseen categories in `frame`."""
        for feature in self.features:
            if feature.training_categories:
                known = set(feature.training_categories)
                labels = pd.factorize(frame[feature.source].array)[1].tolist()
                if unseen := [label for label in labels if label not in known]:
                    effect = "An unseen category is 0 in every one-hot column."
                    if feature.is_indexed:
                        effect = "It follows the model's own rule for unseen categories."
                    elif not feature.is_category:
                        effect = f"An unseen category gets the code {UNSEEN_CODE}."
                    yield (
                        f"{feature.source} has a value that no training row has "
                        f"({format_list(map(format_label, unseen))}). {effect}"
                    )

    def iter_notes(self) -> Iterator[str]:
        """Yield messages about ordinal-encoded, date and rescaled features."""
        if coded := [feature.source for feature in self.features if feature.coded_categories]:
            yield (
                f"One-hot columns for the many categories "
                f"of {format_list(coded)} would make training "
                "too slow, so each category gets a number instead (ordinal encoding)."
            )
        if dates := [feature.name for feature in self.features if feature.date_part]:
            yield f"Dates became the features {format_list(dates)}."
        if rescaled := [
            feature.name for feature in self.features if (feature.offset, feature.scale) != (0, 1)
        ]:
            yield (
                f"The values of {format_list(rescaled)} lie too close together for a tree to "
                "split, so they are rescaled for training. Charts and rules keep your units."
            )


def learn_encoding(table: Table, training: pd.DataFrame) -> Encoding:
    """Learn the encoding of every column of `training`, which holds training rows of `table`."""
    features: list[Feature] = []
    numeric_columns = _read_numeric_columns(training.iloc[:_MAX_RESCALING_ROWS], training.columns)
    high_cardinality_columns = find_high_cardinality_columns(table)
    for name in training.columns.tolist():
        if name in numeric_columns and table.roles[name] is not Role.CATEGORY:
            features.append(
                Feature(name, name, None, None, None, *_compute_rescaling(numeric_columns[name]))
            )
        elif (column := training[name]).dtype.kind == "M":
            features += _make_date_features(name, column)
        else:
            features += _make_category_features(name, column, name in high_cardinality_columns)
    if not features:
        raise InputError("No feature varies over the training rows. Choose other columns.")
    return Encoding(tuple(sorted(features, key=lambda feature: feature.is_category)))


def format_label(label: Any) -> str:
    """Return the display text of a class or category `label`."""
    return format_exact(label) if isinstance(label, float) else str(label)


def _read_numeric_columns(frame: pd.DataFrame, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Return the numeric columns among `names` as float arrays.

    They are converted together: on a wide table, one Series per column is several times slower.
    """
    is_number = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
    is_unique_match = frame.columns.isin(names) & ~frame.columns.duplicated(keep=False)
    selected = frame.loc[:, is_number & is_unique_match]
    values = selected.to_numpy(dtype=np.float64, na_value=np.nan)
    return dict(zip(selected.columns.tolist(), values.T, strict=True))


def _make_date_features(name: str, column: pd.Series) -> Sequence[Feature]:
    varying = [part for part in DATE_PARTS if getattr(column.dt, part).nunique() > 1]
    return [Feature(f"{name} ({part.replace('_', ' ')})", name, part) for part in varying]


def _make_category_features(name: str, column: pd.Series, uses_codes: bool) -> Sequence[Feature]:
    labels = tuple(sort_labels(pd.factorize(column)[1].tolist()))
    if not labels:
        return []
    if uses_codes:
        return [Feature(f"{name} (code)", name, coded_categories=labels)]
    return [Feature(name, name, categories=labels)]


def _compute_rescaling(values: np.ndarray) -> tuple[float, float]:
    """Return (offset, scale), which is (0, 1) unless a tree could not separate many `values`."""
    distinct = np.unique(values)
    distinct = distinct[np.isfinite(distinct)]
    if len(distinct) < 2:
        return 0.0, 1.0
    # Quartiles, so that one outlier does not hide a narrow column.
    low, high = distinct[(len(distinct) - 1) // 4], distinct[len(distinct) * 3 // 4]
    resolution = max(MIN_SPLIT_GAP, float(np.spacing(np.float32(max(abs(low), abs(high))))))
    if high - low > 10_000 * resolution:
        return 0.0, 1.0
    if (np.diff(distinct.astype(np.float32)) > MIN_SPLIT_GAP).all():
        return 0.0, 1.0
    return float(low), 10.0 ** min(300, max(0, -math.floor(math.log10(high - low))))


def _cast(values: np.ndarray, dtype: type[np.floating]) -> np.ndarray:
    return np.clip(values, -FLOAT32_MAX, FLOAT32_MAX).astype(dtype, copy=False)
