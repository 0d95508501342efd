"""Convert a DataFrame, whose columns already have names and dtypes, to a `RawTable`."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ensemble_core.errors import InputError
from ensemble_core.readers.raw_table import RawTable
from ensemble_core.tables.columns import convert_to_cells, infer_cast_dtype
from ensemble_core.tables.recipe import Recipe
from ensemble_core.tables.table import Table

MAX_EXACT_INTEGER = 2**53  # in float64


def make_raw_table(frame: pd.DataFrame, recipe: Recipe | None = None) -> RawTable:
    """Convert `frame` to a `RawTable`. A named or non-integer index becomes the first columns.

    `recipe` describes the file that `frame` was read from, if there is one.
    """
    if frame.empty:
        raise InputError("The table has no rows or no columns.")
    index = frame.index
    keeps_index = any(name is not None for name in index.names) or index.dtype.kind not in "iu"
    columns = list(frame.items())
    if keeps_index:
        levels = (index.get_level_values(level) for level in range(index.nlevels))
        columns[:0] = [(level.name or "", level.to_series()) for level in levels]
    casts = tuple(_get_cast(column) for _, column in columns)
    return RawTable(
        tuple(
            " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
            for name, _ in columns
        ),
        [convert_to_cells(column, cast) for (_, column), cast in zip(columns, casts, strict=True)],
        np.arange(len(frame)),
        replace(recipe or Recipe("frame"), keeps_index=keeps_index),
        casts,
        category_columns=frozenset(
            column_index
            for column_index, (_, column) in enumerate(columns)
            if _is_numeric_categorical(column)
        ),
        source_columns=tuple(column for _, column in columns),
    )


def restore_source_types(table: Table, source: pd.DataFrame) -> Table:
    """Return `table` with the integer index and Boolean values of `source` restored.

    Results then compare equal to the values in `source`.
    """
    assert table.recipe
    frame = table.frame.copy(deep=False)
    index_column_count = source.index.nlevels if table.recipe.keeps_index else 0
    for name, column in table.recipe.columns.items():
        is_cast = column.cast == "str" and column.column_index >= index_column_count
        if is_cast and _is_boolean_column(source.iloc[:, column.column_index - index_column_count]):
            frame[name] = frame[name].map({"True": True, "False": False})
    if source.index.dtype.kind in "iu":
        frame.index = source.index.rename(None)  # a named index is also a column
    return replace(table, frame=frame)


def _get_cast(column: pd.Series) -> str | None:
    """Return `plain_dtype(column)`, or "str" for integers that float64 would round."""
    cast = infer_cast_dtype(column)
    if cast == "float64" and infer_dtype(column) == "integer":
        values = column.dropna()
        if len(values) and max(int(values.max()), -int(values.min())) > MAX_EXACT_INTEGER:
            return "str"
    return cast


def _is_boolean_column(column: pd.Series) -> bool:
    return infer_dtype(getattr(column.dtype, "categories", column)) == "boolean"


def _is_numeric_categorical(column: pd.Series) -> bool:
    """Return True for an unordered categorical column with more than one numeric value.

    An ordered one stays numeric, so that trees can use the order.
    """
    if not isinstance(dtype := column.dtype, pd.CategoricalDtype):
        return False
    return dtype.categories.dtype.kind in "iuf" and not dtype.ordered and column.nunique() > 1
