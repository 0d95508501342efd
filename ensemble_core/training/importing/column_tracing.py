"""Trace each output column of a fitted scikit-learn transformer back to one input column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

type ColumnFunction = Callable[[np.ndarray], np.ndarray]
_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)


class UntraceableStepError(Exception):
    """A step's output cannot be expressed in the input columns. The message names the step."""


@dataclass(frozen=True)
class TracedColumn:
    """How one column derives from the input column `source`.

    Attributes
    ----------
    source : int
    functions : tuple of callable
        Applied in order to a numeric source. Each is non-decreasing, apart from NaN.
    labels : tuple or None
        The source's categories, if an encoder produced this column; `functions` are then unused.
    is_scaled : bool
        Whether one of `functions` changes the values that are not missing.
    is_indicator : bool
        Whether the column only tells if the source is missing.
    """

    source: int
    functions: tuple[ColumnFunction, ...] = ()
    labels: tuple[Any, ...] | None = None
    is_scaled: bool = False
    is_indicator: bool = False

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Return this column's float64 values for the source's `values`."""
        for function in self.functions:
            values = function(values)
        return values.astype(np.float64)

    def add_function(self, function: ColumnFunction, **changes: Any) -> TracedColumn:
        """Return a copy with `function` applied last, and the fields in `changes` replaced."""
        return replace(self, functions=(*self.functions, function), **changes)


def trace_columns(step: Any, columns: Sequence[TracedColumn], sample: Any) -> list[TracedColumn]:
    """Return the output columns of the fitted `step`, given its input `columns`.

    `sample` holds some input rows, which determine the precision of the step's arithmetic.

    Raises
    ------
    UntraceableStepError
        If a step does more than select, impute, scale, one-hot encode or ordinal encode.
    """
    kind = type(step)  # a subclass may transform differently
    is_identity = kind is preprocessing.FunctionTransformer and step.func is None
    if is_identity or step in (None, "passthrough"):
        return list(columns)
    if kind is Pipeline:
        for _, member in step.steps:
            columns = trace_columns(member, columns, sample)
            sample = sample if member in (None, "passthrough") else member.transform(sample)
        return list(columns)
    if kind is ColumnTransformer and not step.transformer_weights:
        return _trace_column_transformer(step, columns, sample)
    if isinstance(step, SelectorMixin):
        return [columns[index] for index in step.get_support(indices=True)]
    if kind in (SimpleImputer, MissingIndicator):
        return _trace_imputer(step, columns)
    if kind in _SCALERS:
        dtype = np.result_type(*pd.DataFrame(_to_dense(step.transform(sample.copy()))).dtypes)
        operations = _list_operations(step, dtype, sparse.issparse(sample))
        return [
            column.add_function(partial(_scale, operations, index, dtype), is_scaled=True)
            for index, column in enumerate(columns)
        ]
    if kind in (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder):
        return _trace_encoder(step, columns)
    raise UntraceableStepError(kind.__name__)


def _trace_column_transformer(
    step: Any, columns: Sequence[TracedColumn], sample: Any
) -> list[TracedColumn]:
    outputs = []
    for name, member, _ in step.transformers_:
        indices = step._transformer_to_input_indices[name]
        if member != "drop" and len(indices):
            selected = [columns[index] for index in indices]
            outputs += trace_columns(member, selected, _safe_indexing(sample, indices, axis=1))
    return outputs


def _trace_imputer(step: Any, columns: Sequence[TracedColumn]) -> list[TracedColumn]:
    if not pd.isna(step.missing_values):
        raise UntraceableStepError(f"{type(step).__name__}(missing_values={step.missing_values!r})")
    if isinstance(step, MissingIndicator):
        return [
            columns[index].add_function(np.isnan, is_indicator=True) for index in step.features_
        ]
    imputed = [
        column.add_function(partial(_impute, statistic))
        for column, statistic in zip(columns, step.statistics_, strict=True)
        if step.keep_empty_features or not pd.isna(statistic)
    ]
    return imputed + (_trace_imputer(step.indicator_, columns) if step.add_indicator else [])


def _trace_encoder(step: Any, columns: Sequence[TracedColumn]) -> list[TracedColumn]:
    is_one_hot = isinstance(step, preprocessing.OneHotEncoder)
    widths = step._n_features_outs if is_one_hot else [1] * len(columns)
    outputs = []
    for column, categories, width in zip(columns, step.categories_, widths, strict=True):
        if column.labels is None:
            if column.is_scaled or column.is_indicator:
                raise UntraceableStepError(f"{type(step).__name__} of computed values")
            column = replace(column, labels=tuple(categories[~pd.isna(categories)].tolist()))
        outputs += [column] * width
    return outputs


def _list_operations(scaler: Any, dtype: np.dtype, is_sparse: bool) -> list[tuple[np.ufunc, Any]]:
    """Return the scaler's in-place arithmetic, as (ufunc, one operand per column) pairs."""
    operations: list[tuple[np.ufunc, Any]] = []
    low, high = getattr(scaler, "feature_range", (-1.0, 1.0))
    if isinstance(scaler, preprocessing.MinMaxScaler):
        operations = [(np.multiply, scaler.scale_), (np.add, scaler.min_)]
    elif is_sparse and scaler.scale_ is not None:
        operations = [(np.multiply, 1 / scaler.scale_)]
    elif isinstance(scaler, preprocessing.StandardScaler):
        if scaler.with_mean:
            operations.append((np.subtract, scaler.mean_.astype(dtype)))
        if scaler.with_std:
            operations.append((np.divide, scaler.scale_.astype(dtype)))
    else:
        if getattr(scaler, "center_", None) is not None:
            operations.append((np.subtract, scaler.center_))
        if scaler.scale_ is not None:
            operations.append((np.divide, scaler.scale_))
    if getattr(scaler, "clip", False):
        ones = np.ones(scaler.n_features_in_, dtype)
        operations += [(np.maximum, low * ones), (np.minimum, high * ones)]
    return operations


def _scale(
    operations: Sequence[tuple[np.ufunc, Any]], index: int, dtype: np.dtype, values: np.ndarray
) -> np.ndarray:
    values = values.astype(dtype)
    for ufunc, operands in operations:
        ufunc(values, operands[index], out=values)
    return values


def _impute(statistic: Any, values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.asarray(statistic, values.dtype), values)


def _to_dense(matrix: Any) -> Any:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
