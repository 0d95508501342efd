"""Read the rows that come with an imported model, without inferring types or missing codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy import sparse

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list
from ensemble_core.problems.encoding import MAX_ENCODED_CELLS

_NUMERIC_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """The fitted steps between the user's columns and a library's model.

    Attributes
    ----------
    steps : tuple
        Transformers, in order.
    input_names : tuple of str
        The names that this application gives the user's columns.
    input_labels : tuple or None
        The user's own column labels, which may not be strings; None if the steps take an array.
    is_sparse : bool
        Whether the user's matrix is sparse, which changes how XGBoost reads a zero.
    """

    steps: tuple[Any, ...]
    input_names: tuple[str, ...]
    input_labels: tuple[Any, ...] | None
    is_sparse: bool = False

    def to_inputs(self, frame: pd.DataFrame) -> Any:
        """Return the columns `input_names` of `frame` in the form that the first step takes."""
        frame = frame[list(self.input_names)]
        if self.is_sparse:
            return sparse.csr_array(frame.to_numpy())
        if self.input_labels is None:
            return frame.to_numpy(copy=True)  # a step may write to its input
        return frame.set_axis(list(self.input_labels), axis=1)

    def transform(self, inputs: Any) -> Any:
        """Apply every step to `inputs`, and return what the model receives."""
        for step in self.steps:
            inputs = step.transform(inputs)
        return inputs

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle by value any step that a script or notebook defines, for other processes."""
        return _restore_preprocessor, (cloudpickle.dumps(vars(self)),)


def _restore_preprocessor(state: bytes) -> Preprocessor:
    return Preprocessor(**cloudpickle.loads(state))


def to_frame(rows: Any, argument_name: str, names: Sequence[str] | None = None) -> pd.DataFrame:
    """Return a DataFrame, a 2-D array or a sparse matrix as a frame with string column names.

    An array's columns get `names`, or by default x0, x1 and so on.

    Raises
    ------
    InputError
        If `rows` is not two-dimensional, repeats a column name, or is an array of another width.
        The message refers to it as `argument_name`.
    """
    if isinstance(rows, pd.DataFrame):
        frame = rows.set_axis(list(map(str, rows.columns)), axis=1).reset_index(drop=True)
        if len(repeated := frame.columns[frame.columns.duplicated()]):
            raise InputError(f"{argument_name} repeats the column {format_list(repeated)}.")
        return frame
    if sparse.issparse(rows):
        if rows.shape[0] * rows.shape[-1] > MAX_ENCODED_CELLS:
            raise InputError(
                f"As a dense matrix, {argument_name} has over {MAX_ENCODED_CELLS:,} cells. "
                "Pass fewer rows."
            )
        rows = rows.toarray()
    elif isinstance(rows, list | tuple):
        rows = pd.DataFrame(rows).to_numpy() if all(map(np.ndim, rows)) else None
    if np.ndim(rows) != 2:
        raise InputError(f"{argument_name} must be a DataFrame or a two-dimensional array.")
    column_count = np.shape(rows)[1]
    if names is not None and len(names) != column_count:
        raise InputError(
            f"{argument_name} has {column_count} columns, but the model takes {len(names)}: "
            f"{format_list(names, 8)}."
        )
    return pd.DataFrame(np.asarray(rows), columns=names or [f"x{i}" for i in range(column_count)])


def is_numeric_column(column: pd.Series) -> bool:
    """Return whether `column` holds numbers, as opposed to categories, Booleans, text or dates."""
    if column.dtype == object:
        return infer_dtype(column) in _NUMERIC_KINDS
    return column.dtype.kind in "iuf"


def to_table_column(column: pd.Series) -> pd.Series:
    """Return `column` in one of the dtypes of `Table.frame`, with the same values."""
    if column.dtype.kind == "M":
        return column
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if is_numeric_column(column):
        is_integer = infer_dtype(column) == "integer" and not column.hasnans
        values = column.to_numpy(np.int64) if is_integer else _to_floats(column)
        return pd.Series(values, name=column.name)
    return column.astype("boolean" if infer_dtype(column) == "boolean" else "str")


def _to_floats(column: pd.Series) -> np.ndarray:
    return column.to_numpy(np.float64, na_value=np.nan)
