"""Size limits on files and tables, enforced before the data is decompressed or parsed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ensemble_core.config import load_config
from ensemble_core.errors import InputError
from ensemble_core.execution.memory_budget import MemoryFullError
from ensemble_core.readers.structure.header import HEAD_ROW_COUNT

_MB = 2**20
_BYTES_PER_CELL = 8
_BYTES_PER_SHEET_CELL = 32  # calamine allocates a sheet's whole bounding box, empty cells too

_max_table_bytes: ContextVar[float] = ContextVar("max_table_bytes", default=math.inf)


@contextmanager
def limit_table_size(max_bytes: float) -> Iterator[None]:
    """In the block, make `validate_shape` raise MemoryFullError for a table above `max_bytes`."""
    token = _max_table_bytes.set(max_bytes)
    try:
        yield
    finally:
        _max_table_bytes.reset(token)


def validate_file_size(size: int) -> None:
    """Raise InputError if `size`, in bytes, exceeds ENSEMBLE_MAX_FILE_MB."""
    if size > (max_file_mb := load_config().max_file_mb) * _MB:
        raise InputError(
            f"The file is larger than the limit of {max_file_mb:,} MB. Keep fewer rows or columns, "
            "or raise ENSEMBLE_MAX_FILE_MB."
        )


def get_max_unpacked_size() -> int:
    """Return ENSEMBLE_MAX_UNPACKED_MB in bytes."""
    return load_config().max_unpacked_mb * _MB


def get_max_row_count(column_count: int) -> int:
    """Return the largest row count that `validate_shape` accepts."""
    row_size = max(1, column_count) * _BYTES_PER_CELL
    return min(load_config().max_rows, get_max_unpacked_size() // row_size)


def validate_unpacked_size(size: int) -> None:
    """Raise InputError if `size`, in bytes, exceeds ENSEMBLE_MAX_UNPACKED_MB."""
    if size > (max_size := get_max_unpacked_size()):
        raise InputError(
            f"Unpacked, the table is larger than the limit of {max_size // _MB:,} MB. Keep fewer "
            "rows or columns, or raise ENSEMBLE_MAX_UNPACKED_MB."
        )


def validate_shape(row_count: int, column_count: int) -> None:
    """Raise InputError if a table of this shape exceeds the row, column or unpacked size limit."""
    limits = load_config()
    for count, max_count, noun in (
        (column_count, limits.max_columns, "columns"),
        (row_count, limits.max_rows, "rows"),
    ):
        if count > max_count:
            raise InputError(
                f"The table has more than the limit of {max_count:,} {noun}. Keep fewer {noun}, "
                f"or raise ENSEMBLE_MAX_{noun.upper()}."
            )
    validate_unpacked_size(size := row_count * column_count * _BYTES_PER_CELL)
    if size > _max_table_bytes.get():
        raise MemoryFullError


def validate_sheet_size(row_count: int, column_count: int, extra_bytes: int = 0) -> int:
    """Return a sheet's size in bytes, or raise InputError if it exceeds a limit.

    The limits allow for title rows and one margin column. `extra_bytes` is the memory needed in
    addition to the cells, such as for their text.
    """
    validate_shape(row_count - HEAD_ROW_COUNT, column_count - 1)
    validate_unpacked_size(size := row_count * column_count * _BYTES_PER_SHEET_CELL + extra_bytes)
    return size
