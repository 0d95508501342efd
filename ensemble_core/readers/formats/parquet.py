"""Read Parquet files, enforcing the size limits before decompression."""

from itertools import product
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ensemble_core.errors import InputError
from ensemble_core.readers.formats.dataframe import MAX_EXACT_INTEGER, make_raw_table
from ensemble_core.readers.limits import validate_shape, validate_unpacked_size
from ensemble_core.readers.raw_table import RawTable
from ensemble_core.tables.recipe import Recipe


def read_parquet(data: bytes) -> RawTable:
    """Parse the Parquet file `data`. Raise InputError if it is damaged or exceeds a size limit."""
    try:
        _validate_size(data)
        arguments: dict[str, Any] = {}
        schema = pq.read_metadata(pa.BufferReader(data)).schema
        if any(column.physical_type == "INT96" for column in schema):
            arguments["coerce_int96_timestamp_unit"] = "us"  # nanoseconds overflow after 2262
        arrow_table = pq.ParquetFile(pa.BufferReader(data), **arguments).read()
        arrow_table.validate(full=True)
        if any(map(_would_round_to_float, arrow_table.columns)):
            arguments["to_pandas_kwargs"] = {"integer_object_nulls": True}
        frame = arrow_table.to_pandas(**arguments.get("to_pandas_kwargs", {}))
        return make_raw_table(frame, Recipe("parquet", reader_arguments=arguments))
    except InputError:
        raise
    except pa.ArrowException, OSError, ValueError, LookupError, TypeError, ArithmeticError:
        raise InputError(
            "The Parquet file is damaged or incomplete. Export or download it again."
        ) from None


def _would_round_to_float(column: pa.ChunkedArray) -> bool:
    """Return True if `column` would lose digits: pandas casts integers with nulls to float64."""
    if not pa.types.is_integer(column.type) or not column.null_count:
        return False
    return any(abs(bound or 0) > MAX_EXACT_INTEGER for bound in pc.min_max(column).as_py().values())


def _validate_size(data: bytes) -> None:
    metadata = pq.read_metadata(pa.BufferReader(data))
    columns = [metadata.schema.column(index) for index in range(metadata.num_columns)]
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    row_count = sum(group.num_rows for group in groups)
    validate_shape(row_count, len(columns))
    validate_unpacked_size(sum(group.total_byte_size for group in groups))
    text_paths = [column.path for column in columns if column.physical_type == "BYTE_ARRAY"]
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=text_paths)
    value_counts = [row_count] * len(columns)
    if any(column.max_repetition_level for column in columns):  # lists have many values per row
        # Reading one row raises on damage that would abort the process in the line after it.
        next(pq.ParquetFile(pa.BufferReader(data), pre_buffer=True).iter_batches(1), None)
        value_counts = [
            sum(group.column(index).num_values for group in groups)
            for index in range(len(value_counts))
        ]
    size = sum(
        count * max(8, column.length) for count, column in zip(value_counts, columns, strict=True)
    )
    validate_unpacked_size(size)
    # A dictionary-encoded string can repeat a million times, which no size in the metadata shows.
    for group, path in product(range(len(groups)), text_paths):
        group_columns = file.read_row_group(group, [path]).columns
        size += sum(
            _compute_text_size(chunk) for column in group_columns for chunk in column.chunks
        )
        validate_unpacked_size(size)


def _compute_text_size(cells: pa.Array) -> int:
    """Return the size of `cells` in bytes once dictionary encoding is expanded."""
    if pa.types.is_dictionary(cells.type):
        return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
    if pa.types.is_struct(cells.type):
        return sum(map(_compute_text_size, cells.flatten()))
    return _compute_text_size(cells.values) if pa.types.is_nested(cells.type) else cells.nbytes
