"""Convert between a DataFrame and uniquely named arrays of numbers, dates or text."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from ensemble_core.tables.conversion_steps import PADDING, Cells, MaskValues
from ensemble_core.tables.notes import Notes

FLOAT32_MAX = float(np.finfo(np.float32).max)  # scikit-learn and XGBoost both split on float32
THREAD_COUNT = min(os.cpu_count() or 1, 6)
NEGATIVE_MISSING_CODES = (
    -99,
    -200,
    -999,
    -9999,
    -99999,
    -99.9,
    -999.9,
)  # conventional for "missing"
_DATE_DTYPE = "datetime64[us]"
_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal"}
_MAX_UNCONSOLIDATED_COLUMNS = 100  # with more blocks, pandas slows down and warns
_MIN_THREADED_ROWS = 30_000


def thread_map[Result](
    function: Callable[..., Result], *iterables: Iterable, row_count: int
) -> list[Result]:
    """Map `function` over `iterables`, on a thread pool if `row_count` is large.

    Threads run in parallel here because NumPy, Arrow and hashlib release the GIL.
    """
    if row_count < _MIN_THREADED_ROWS:
        return list(map(function, *iterables, strict=False))
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        return list(pool.map(function, *iterables))


def is_text(cells: Cells) -> bool:
    """Return whether `cells` is a text column, which is stored as an Arrow array."""
    return not isinstance(cells, np.ndarray)


def is_number(cells: Cells) -> bool:
    """Return whether `cells` is a NumPy array of integers or floats."""
    return not is_text(cells) and cells.dtype.kind in "if"


def is_integer_valued(numbers: np.ndarray) -> bool:
    """Return whether every value is a non-missing integer: of integer dtype, or within ±2**53."""
    if numbers.dtype.kind == "i":
        return True
    if not all(value.is_integer() for value in numbers[:8].tolist()):
        return False
    return bool(((numbers == np.trunc(numbers)) & (np.abs(numbers) <= 2**53)).all())


def compute_missing_mask(cells: Cells) -> np.ndarray:
    """Return a Boolean mask of the missing values in `cells`."""
    return cells.is_null().to_numpy(zero_copy_only=False) if is_text(cells) else pd.isna(cells)


def infer_cast_dtype(column: pd.Series) -> str | None:
    """Return the dtype to cast `column` to, or None if its dtype is already supported.

    The supported dtypes are int64, float64, str and datetime64[us]. The result "seconds" means
    that timedeltas are converted to float seconds.
    """
    if column.dtype in (np.float64, np.int64) or column.dtype == "str":
        return None
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    inferred_type = infer_dtype(values)
    if inferred_type == "integer" and not column.hasnans and int(values.max()) < 2**63:
        return "int64"
    if inferred_type in _NUMBER_KINDS:
        return "float64"
    if inferred_type in ("timedelta64", "timedelta"):
        return "seconds"
    if inferred_type in ("datetime64", "date") or (
        inferred_type == "datetime" and values.dtype != object
    ):
        return None if column.dtype == _DATE_DTYPE else _DATE_DTYPE
    return "str"


def convert_to_cells(column: pd.Series, cast: str | None = None) -> Cells:
    """Convert `column` to a NumPy array, or to an Arrow array if it is text.

    `cast` is a result of `infer_cast_dtype`, and is applied first.
    """
    if cast == _DATE_DTYPE:
        column = pd.to_datetime(column.astype(object)).dt.tz_localize(None).dt.as_unit("us")
    elif cast == "seconds":
        column = pd.to_timedelta(column).dt.total_seconds()
    elif cast == "str":
        column = column.astype(object).map(str, na_action="ignore").astype("str")
    elif cast:
        column = column.astype("Float64" if column.dtype == object else cast).astype(cast)
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    text = pa.array(column.array, pa.large_string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def make_frame(columns: Mapping[str, Cells]) -> pd.DataFrame:
    """Build a DataFrame from `columns`. The arrays are copied only if there are very many."""
    arrays = {
        name: pd.array(cells, dtype="str") if is_text(cells) else cells
        for name, cells in columns.items()
    }
    return pd.DataFrame(arrays, copy=len(arrays) > _MAX_UNCONSOLIDATED_COLUMNS)


def build_overflow_steps(name: str, numbers: np.ndarray, notes: Notes) -> list[MaskValues]:
    """Return a step that masks the values outside the float32 range, or [] if there are none.

    scikit-learn and XGBoost reject such values. A note on the column `name` is added to `notes`.
    """
    if numbers.dtype.kind != "f":
        return []
    if np.fmax.reduce(numbers) <= FLOAT32_MAX and np.fmin.reduce(numbers) >= -FLOAT32_MAX:
        return []
    out_of_range = numbers[np.abs(numbers) > FLOAT32_MAX]
    if not len(out_of_range):
        return []
    template = "Read {cells} in {columns} as missing: infinite, or too large for the models."
    notes.add_column_note(name, template, cell_count=len(out_of_range))
    return [MaskValues(tuple(np.unique(out_of_range).tolist()))]


def is_likely_missing_code(minimum: float, numbers: np.ndarray) -> bool:
    """Return whether `minimum` is a conventional missing code far below the other `numbers`."""
    return (
        minimum in NEGATIVE_MISSING_CODES
        and not ((numbers > minimum) & (numbers < minimum / 2)).any()
    )


def make_unique_names(raw_names: Iterable[str], notes: Notes) -> list[str]:
    """Return trimmed, unique column names, and add a note on those that were replaced.

    A blank name becomes "(unnamed 3)" and a repeated one "age (2)".
    """
    normalized = [_normalize_name(name) for name in raw_names]
    reserved = set(normalized)
    occurrence_counts = dict.fromkeys(normalized, 0)
    names = []
    for column_number, name in enumerate(normalized, start=1):
        occurrence_counts[name] += 1
        if name and occurrence_counts[name] == 1:
            names.append(name)
            continue
        new_name = f"{name} ({occurrence_counts[name]})" if name else f"(unnamed {column_number})"
        while new_name in reserved:
            new_name += "'"
        reserved.add(new_name)
        names.append(new_name)
        notes.add_column_note(new_name, "Blank or repeated column names became {columns}.")
    return names


def _normalize_name(name: str) -> str:
    """Trim `name`, replace its line breaks with spaces and apply Unicode NFC."""
    return unicodedata.normalize("NFC", re.sub(r"\s*[\r\n]\s*", " ", name.strip(PADDING)))
