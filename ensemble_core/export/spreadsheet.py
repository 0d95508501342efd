"""Write CSV files with formula injection escaped. Every exported CSV file uses this module."""

import re
import uuid
from itertools import chain, groupby
from typing import Any

import numpy as np
import orjson
import pandas as pd

from ensemble_core.validation.arguments import validate_arguments

_FORMULA_PREFIX = re.compile(r"[\t\r]|\s*[-=+@＝＋－＠]")
_SIGN_OR_NUMBER = re.compile(r"\s*[-+]+\s*|\s*[-+][\d.,]+([eE][-+]?\d+)?%?\s*")
_SAFE_TEXT_PATTERN = r"(?:[0-9A-Za-z]|-[0-9.]+$)"
_OTHER_SEPARATORS = ";\t"  # spreadsheets also split at these, depending on the locale
_FIELD = re.compile(
    rf'"[^"]*"|(?<![^,\n])(?P<unquoted>[^",\r\n{_OTHER_SEPARATORS}]*+[{_OTHER_SEPARATORS}][^,\r\n]*)'
)
_NON_TEXT_KINDS = "biufcmM"
_MIN_BLOCK_COLUMNS = 3  # pandas writes fewer adjacent float columns
_MIN_BLOCK_CELLS = 10_000


@validate_arguments
def export_csv(frame: pd.DataFrame) -> bytes:
    """Serialize a DataFrame as CSV in which no cell is evaluated as a formula.

    Text that starts like a formula is prefixed with an apostrophe, and text with a semicolon or
    tab is quoted.

    Parameters
    ----------
    frame : pandas.DataFrame
        The data to write. Its index is omitted.

    Returns
    -------
    bytes
        CSV in UTF-8, with the byte order mark that Excel needs.

    Raises
    ------
    InputError
        If `frame` is not a DataFrame.
    """
    return serialize_header(frame) + serialize_rows(frame)


def serialize_header(frame: pd.DataFrame) -> bytes:
    """Return the byte order mark and the header line of `export_csv(frame)`."""
    names = [_escape_formula(str(name)) for name in frame.columns]
    text = frame.iloc[:0].to_csv(index=False, header=names, lineterminator="\r\n")
    return _quote_other_separators(text).encode("utf-8-sig")


def serialize_rows(frame: pd.DataFrame) -> bytes:
    """Return the data lines of `export_csv(frame)`.

    orjson writes a large block of floats, such as class probabilities, many times faster than
    pandas. Both write the shortest digits that identify each value.
    """
    block = _find_float_block(frame)
    if len(block) < _MIN_BLOCK_COLUMNS or len(block) * len(frame) < _MIN_BLOCK_CELLS:
        return _serialize_with_pandas(frame)
    values = np.ascontiguousarray(frame.iloc[:, block].to_numpy())
    block_lines = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].split(b"],[")
    placeholder = uuid.uuid4().hex
    others = frame.iloc[:, np.delete(np.arange(frame.shape[1]), block)]
    others.insert(block[0], placeholder, placeholder)
    first_part, *parts = _serialize_with_pandas(others).split(placeholder.encode())
    return b"".join([first_part, *chain.from_iterable(zip(block_lines, parts, strict=True))])


def _find_float_block(frame: pd.DataFrame) -> list[int]:
    """Return the indices of the longest run of finite float columns with one dtype."""
    sizes = [
        column.to_numpy().itemsize
        if column.dtype in (np.float32, np.float64) and np.isfinite(column.to_numpy()).all()
        else 0
        for _, column in frame.items()
    ]
    runs = (list(run) for size, run in groupby(range(len(sizes)), sizes.__getitem__) if size)
    return max(runs, key=len, default=[])


def _serialize_with_pandas(frame: pd.DataFrame) -> bytes:
    escaped = frame.reset_index(drop=True)
    for index, (_, column) in enumerate(frame.items()):
        if column.dtype.kind not in _NON_TEXT_KINDS:
            escaped.isetitem(index, _escape_column(column))
    text = escaped.to_csv(index=False, header=False, lineterminator="\r\n")
    return _quote_other_separators(text).encode()


def _escape_column(column: pd.Series) -> pd.Series:
    if column.dtype != "str":
        return pd.Series([_escape_formula(cell) for cell in column], dtype=object)
    cells = column.to_numpy(object, copy=True)
    is_safe = column.str.match(_SAFE_TEXT_PATTERN, na=True).to_numpy(bool)  # vectorized
    for index in np.flatnonzero(~is_safe):
        cells[index] = _escape_formula(cells[index])
    return pd.Series(cells, dtype=object)


def _quote_other_separators(csv_text: str) -> str:
    """Quote the fields that hold a semicolon or tab, for which the csv module has no option."""
    if not any(separator in csv_text for separator in _OTHER_SEPARATORS):
        return csv_text
    return _FIELD.sub(lambda field: f'"{field[0]}"' if field["unquoted"] else field[0], csv_text)


def _escape_formula(cell: Any) -> Any:
    is_formula = (
        isinstance(cell, str)
        and _FORMULA_PREFIX.match(cell)
        and not _SIGN_OR_NUMBER.fullmatch(cell)
    )
    return f"'{cell}" if is_formula else cell
