"""Convert a sheet's cells to numbers, or to the text that `pandas.read_excel(dtype=str)` gives."""

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CellError

from ensemble_core.tables.conversion_steps import Cells

# Between these magnitudes, Arrow and Python write a float with the same digits and no exponent.
_MIN_PLAIN_MAGNITUDE = 1e-4
_MAX_PLAIN_MAGNITUDE = 1e9
_MIN_CODE_MAGNITUDE = 1e15  # type inference keeps integers of 16 or more digits as text


@dataclass(frozen=True)
class SheetColumn:
    """One column as floats or text, with empty cells and formula errors as missing values."""

    cells: Cells
    error_count: int
    has_fractions: bool


def format_cell(cell: Any) -> str:
    """Return the text of one cell; empty for a formula error."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if type(cell) is datetime.date:
        return f"{cell} 00:00:00"
    return "" if isinstance(cell, CellError) else str(cell)


def convert_column(cells: np.ndarray, keep_text: bool) -> SheetColumn:
    """Convert an object array to text, or to floats if all its values are, unless `keep_text`."""
    types = np.fromiter(map(type, cells), object, len(cells))
    is_float = types == np.array(float)
    numbers = np.where(is_float, cells, np.nan).astype(np.float64) + 0.0  # -0.0 becomes 0.0
    non_float_types = types[~is_float]
    error_count = int((non_float_types == np.array(CellError)).sum())
    has_fractions = bool((numbers != np.trunc(numbers))[is_float].any())
    is_numeric = (
        not keep_text
        and np.fmax.reduce(np.abs(numbers)) < _MIN_CODE_MAGNITUDE
        and (cells[~is_float] == "").sum() + error_count == len(non_float_types)
    )
    converted = numbers if is_numeric else _format_cells(cells, types, numbers)
    return SheetColumn(converted, error_count, has_fractions)


def _format_cells(cells: np.ndarray, types: np.ndarray, numbers: np.ndarray) -> Cells:
    """Apply `format_cell` to `cells`, without a Python call for text or for most `numbers`."""
    magnitudes = np.abs(numbers)
    is_plain = (numbers == 0) | (
        (magnitudes >= _MIN_PLAIN_MAGNITUDE) & (magnitudes < _MAX_PLAIN_MAGNITUDE)
    )
    is_other = ~is_plain & (types != np.array(str))
    other_texts = np.where(is_plain, "", cells)
    other_texts[is_other] = list(map(format_cell, cells[is_other]))
    texts = pc.if_else(
        is_plain,
        pa.array(numbers, mask=~is_plain).cast(pa.large_string()),
        pa.array(other_texts, pa.large_string()),
    )
    return pc.if_else(pc.equal(texts, ""), None, texts)
