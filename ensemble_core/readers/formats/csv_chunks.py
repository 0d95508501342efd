"""Parse delimited text with pandas in parallel chunks, stopping once a size limit is exceeded."""

import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.readers.inference.unique_values import may_contain
from ensemble_core.readers.limits import validate_shape, validate_unpacked_size
from ensemble_core.readers.patterns import classify_cell
from ensemble_core.readers.structure.header import HEAD_ROW_COUNT
from ensemble_core.tables.columns import THREAD_COUNT, convert_to_cells, is_text, thread_map
from ensemble_core.tables.conversion_steps import Cells
from ensemble_core.tables.recipe import WHITESPACE, Recipe

MAX_SCAN_BYTES = 2**22  # length of the prefix that is searched for rare patterns
_CHUNK_BYTES = 2**22
# Each chunk has a fixed cost per column, so a fixed chunk size is quadratic in the column count.
_MIN_CHUNK_BYTES_PER_COLUMN = 2**12
_IDENTIFIER_PATTERN = r'[,;|\s"](0\d+|\d{16,})([,;|\s"]|$)'  # leading zero, or 16+ digits


@dataclass(frozen=True)
class ParsedRows:
    """The parsed columns of a file's data rows, or of one chunk of them."""

    columns: list[Cells]
    row_indices: np.ndarray  # of the non-empty rows
    total_count: int  # of rows, including the empty ones


def get_parser_arguments(recipe: Recipe) -> dict[str, Any]:
    """Return the arguments of `pandas.read_csv` that split a file as `recipe` specifies."""
    return {
        "sep": r"\s+" if recipe.separator == WHITESPACE else recipe.separator,
        "skipinitialspace": recipe.skip_initial_space,
        "skip_blank_lines": False,
        "keep_default_na": False,
        "na_values": ["", recipe.parsed_marker] if recipe.parsed_marker else [""],
        "decimal": recipe.parsed_decimal,
    }


def parse_body(data: bytes, start: int, recipe: Recipe, text_columns: set[int]) -> ParsedRows:
    """Parse the rows of `data` from the byte offset `start`.

    Columns of plain numbers are returned as numeric arrays. All others, and those whose index is
    in `text_columns`, are returned as verbatim text.
    """
    try:
        chunks = _parse_chunks(
            data, _iter_chunk_spans(data, start, recipe.width), recipe, text_columns
        )
    except pd.errors.ParserError as error:
        if "EOF inside string" not in str(error):
            raise
        # A chunk boundary fell inside a quoted cell.
        chunks = _parse_chunks(data, iter([(start, len(data))]), recipe, text_columns)
    row_offsets = np.cumsum([0, *(chunk.total_count for chunk in chunks)])
    row_indices = np.concatenate(
        [chunk.row_indices + offset for chunk, offset in zip(chunks, row_offsets, strict=False)]
    )
    nonempty_chunks = [chunk.columns for chunk in chunks if len(chunk.row_indices)]
    column_chunks = [list(column) for column in zip(*nonempty_chunks, strict=True)]
    del chunks, nonempty_chunks
    misparsed = _find_misparsed_columns(data, column_chunks, recipe.parsed_decimal) - text_columns
    if misparsed:
        del column_chunks
        return parse_body(data, start, recipe, text_columns | misparsed)
    return ParsedRows(
        thread_map(_concatenate_chunks, column_chunks, row_count=len(row_indices)),
        row_indices,
        int(row_offsets[-1]),
    )


def _iter_chunk_spans(data: bytes, start: int, column_count: int) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) byte offsets of chunks that end at a line break."""
    chunk_bytes = max(_CHUNK_BYTES, column_count * _MIN_CHUNK_BYTES_PER_COLUMN)
    while True:
        end = data.find(b"\n", start + chunk_bytes) + 1 or len(data)
        yield start, end
        if (start := end) >= len(data):
            return


def _parse_chunks(
    data: bytes, spans: Iterator[tuple[int, int]], recipe: Recipe, text_columns: set[int]
) -> list[ParsedRows]:
    view = memoryview(data)
    chunks = []
    pool = ThreadPoolExecutor(THREAD_COUNT)
    try:
        for chunk in pool.map(
            lambda span: _parse_chunk(view[slice(*span)], recipe, text_columns), spans
        ):
            chunks.append(chunk)
            # Allow for footer rows, which are dropped later.
            row_count = sum(len(parsed.row_indices) for parsed in chunks) - HEAD_ROW_COUNT
            validate_shape(
                max(row_count, sum(parsed.total_count for parsed in chunks) // 10), recipe.width - 1
            )
    finally:
        pool.shutdown(cancel_futures=True)
    return chunks


def _parse_chunk(chunk: memoryview, recipe: Recipe, text_columns: set[int]) -> ParsedRows:
    line_count = int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
    validate_unpacked_size(8 * line_count * recipe.width)
    # A prepended row of zeros stops pandas from inferring an index from a long first row, and from
    # parsing "true" as True. An "x" there keeps its column as text, over ten times faster than
    # `dtype="str"` does.
    delimiter = " " if recipe.separator == WHITESPACE else str(recipe.separator)
    first_row = delimiter.join(
        "x" if index in text_columns else "0" for index in range(recipe.width)
    )
    frame = pd.read_csv(
        io.BytesIO(f"{first_row}\n".encode() + chunk),
        header=None,
        low_memory=False,
        **get_parser_arguments(recipe),
    )
    total_count = len(frame) - 1
    if frame[0].hasnans:
        frame = frame.dropna(how="all")
    columns = [convert_to_cells(column)[1:] for _, column in frame.items()]
    return ParsedRows(columns, frame.index.to_numpy()[1:] - 1, total_count)


def _find_misparsed_columns(
    data: bytes, column_chunks: list[list[Cells]], decimal: str
) -> set[int]:
    """Return the indices of the columns that must be parsed again as text.

    These are columns of mixed types, integers that may be identifiers, and floats such as 3.750
    in a file that also has numbers such as 1,5.
    """
    mixed = set()
    integral = set()
    fractional = set()
    has_commas = False
    for index, column in enumerate(column_chunks):
        kinds = {"text" if is_text(cells) else cells.dtype.kind for cells in column}
        if kinds == {"text"}:
            has_commas = has_commas or (decimal == "." and _has_commas_in_numbers(column))
        elif not kinds <= {"i", "f"}:
            mixed.add(index)
        elif "f" in kinds:
            fractional.add(index)
        if kinds <= {"i", "f"} and not any(value % 1 > 0 for value in column[0][:20].tolist()):
            integral.add(index)
    has_identifiers = (
        integral
        and pc.match_substring_regex(pa.scalar(data[:MAX_SCAN_BYTES]), _IDENTIFIER_PATTERN).as_py()
    )
    return mixed | (integral if has_identifiers else set()) | (fractional if has_commas else set())


def _has_commas_in_numbers(chunks: list[Cells]) -> bool:
    if not any(may_contain(cells, ",") for cells in chunks):
        return False
    sample = (cell.strip() for cell in chunks[0][:20].to_pylist() if cell)
    if all(classify_cell(cell) in ("word", "date") for cell in sample) and chunks[0][0].is_valid:
        return False
    return any(pc.any(pc.match_substring_regex(cells, r"\d,\d")).as_py() for cells in chunks)


def _concatenate_chunks(chunks: list[Cells]) -> Cells:
    """Concatenate one column's `chunks`, and clear the list to keep peak memory low."""
    column = pa.concat_arrays(chunks) if is_text(chunks[0]) else np.concatenate(chunks)
    chunks.clear()
    return column
