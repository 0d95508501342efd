"""Read delimited text: detect the separator, the header and the row width, then parse the rows."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import pandas as pd
import pyarrow.compute as pc

from ensemble_core.errors import InputError
from ensemble_core.readers.formats.csv_chunks import MAX_SCAN_BYTES, ParsedRows, parse_body
from ensemble_core.readers.formats.csv_delimiter import (
    SEPARATOR_NAMES,
    detect_separator,
    iter_records,
    make_unclosed_quote_error,
)
from ensemble_core.readers.formats.csv_fast_path import (
    configure_fast_path,
    find_ambiguous_float_columns,
    find_ambiguous_text_columns,
)
from ensemble_core.readers.formats.csv_quoting import validate_quotes
from ensemble_core.readers.formats.prose import validate_not_prose
from ensemble_core.readers.formats.text_decoding import HEAD_BYTES
from ensemble_core.readers.limits import validate_shape
from ensemble_core.readers.options import ReadOptions
from ensemble_core.readers.raw_table import NO_ROWS_ERROR, RawTable
from ensemble_core.readers.structure.header import HEAD_ROW_COUNT, detect_layout
from ensemble_core.tables.columns import compute_missing_mask, is_text
from ensemble_core.tables.notes import Notes, quote_text
from ensemble_core.tables.recipe import WHITESPACE, Recipe

_LONG_LINE_BYTES = 2**20
_WIDE_ROW_CELLS = 500

Records = list[list[str]]


def read_delimited(
    data: bytes, encoding: str, options: ReadOptions, notes: Notes, keep_text: bool
) -> RawTable:
    """Parse UTF-8 `data`. With `keep_text`, no column is converted to numbers."""
    if has_cr_line_endings := re.search(b"\r[^\n]", data[:HEAD_BYTES]) is not None:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    separator = _resolve_separator(data[:HEAD_BYTES].decode(errors="ignore"), options)
    if separator != ",":
        notes.add_message(
            f"Split the columns at {SEPARATOR_NAMES.get(separator, quote_text(separator))}."
        )
    _validate_line_lengths(data, separator)
    head = _read_head(data, separator, options.header_row or 0)
    layout = detect_layout(head, options.header_row, notes)
    header_records = head[: layout.first_data_row]
    sample_rows = head[layout.first_data_row :]
    header = None
    if layout.header_index is not None:
        header = _normalize_header(layout.names, sample_rows, separator)
    header_line_count = len(header_records) + sum(
        cell.count("\n") for record in header_records for cell in record
    )
    body_offset = sum(map(len, islice(io.BytesIO(data), header_line_count)))
    # pandas miscounts `skiprows` if the skipped rows have CR line endings or quotes.
    is_miscounted = (
        has_cr_line_endings
        or header_line_count > len(header_records)
        or data.count(b'"', 0, body_offset) % 2 == 1
    )
    recipe = Recipe(
        "text",
        encoding,
        separator,
        header_row=layout.header_row,
        skipped_rows=layout.first_data_row,
        skipped_lines=header_line_count if is_miscounted else None,
        width=max(map(len, [header or (), *sample_rows])),
        skip_initial_space=separator != WHITESPACE
        and b" " in data
        and f"{separator} ".encode() in data,
    )
    text_columns = find_ambiguous_text_columns(sample_rows, recipe)
    is_large = len(data) > HEAD_BYTES
    if keep_text:
        text_columns = set(range(recipe.width))
    elif is_large:
        recipe = configure_fast_path(recipe, sample_rows, options)
    recipe, body = _read_body(data, body_offset, recipe, text_columns)
    is_decimal_overridden = options.decimal == "," != recipe.parsed_decimal
    if is_decimal_overridden and (ambiguous_columns := find_ambiguous_float_columns(body.columns)):
        recipe, body = _read_body(data, body_offset, recipe, text_columns | ambiguous_columns)
    width = len(header) if header else _compute_modal_width(sample_rows)
    if b'"' in data and _has_multiline_cells(header_records, body):
        validate_quotes(data, separator, sample_rows, _compute_modal_width(sample_rows))
    is_plain_header = (
        header_records == [list(header or ())] and width == recipe.width and not is_miscounted
    )
    return RawTable(
        header,
        body.columns,
        body.row_indices,
        replace(
            recipe,
            has_plain_header=is_plain_header,
            has_empty_rows=len(body.row_indices) < body.total_count,
        ),
        expected_width=width,
        short_rows=_find_short_rows(
            data, recipe, body, min(width, _compute_modal_width(sample_rows))
        ),
    )


def _resolve_separator(head: str, options: ReadOptions) -> str:
    if not head.strip():
        raise InputError("The file is empty.")
    if re.match(r"<(\?xml|!doctype|html|table)", head.lstrip(), re.IGNORECASE):
        raise InputError("This file is a web page or XML. Save the table as CSV, Excel or Parquet.")
    if options.separator:
        return options.separator
    validate_not_prose(head)
    return detect_separator(head)


def _validate_line_lengths(data: bytes, separator: str) -> None:
    """Raise InputError for a line with too many cells, without splitting the line."""
    delimiter = b" " if separator == WHITESPACE else separator.encode()
    for end in range(_LONG_LINE_BYTES, len(data), _LONG_LINE_BYTES):
        if data.find(b"\n", end - _LONG_LINE_BYTES, end) < 0:
            validate_shape(0, data.count(delimiter, end - _LONG_LINE_BYTES, end))


def _iter_data_records(data: bytes, separator: str, skip_count: int = 0) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    return islice(iter_records(lines, separator), skip_count, None)


def _read_head(data: bytes, separator: str, header_row: int) -> Records:
    head: Records = []
    for record in islice(_iter_data_records(data, separator), header_row + HEAD_ROW_COUNT):
        head.append(record)
        if len(record) > _WIDE_ROW_CELLS and len(head) > header_row + 20:
            break
    validate_shape(0, max(map(len, head)) - 1)  # one more for a trailing separator
    return head


def _compute_modal_width(sample_rows: Records) -> int:
    """Return the most common length of the multi-cell rows; the largest if there is a tie."""
    widths = [len(record) for record in sample_rows if len(record) > 1] or [1]
    return max(sorted(set(widths), reverse=True), key=widths.count)


def _normalize_header(
    raw_names: Sequence[str], sample_rows: Records, separator: str
) -> tuple[str, ...]:
    """Return the column names, without a comment prefix and aligned with the data rows."""
    names = list(raw_names) or [""]
    width = _compute_modal_width(sample_rows)
    if separator == WHITESPACE and names[0] == "#" and len(names) > width:
        del names[0]
    elif re.fullmatch(r"# \S+", names[0]):
        names[0] = names[0][2:]  # NumPy writes the header as a comment
    if separator == WHITESPACE and len(names) > width > 1:
        raise InputError(
            f"The header has {len(names)} words but the rows have {width} values. "
            "Put names that contain spaces in quotes, or save the file with commas.",
            option="separator",
        )
    if len(names) == width - 1 and _starts_with_row_labels(
        [row for row in sample_rows if row], width
    ):
        names.insert(0, "")  # R writes no name for the column of row labels
    return tuple(names)


def _starts_with_row_labels(rows: Records, width: int) -> bool:
    if any(len(row) != width for row in rows) or not any(row[-1] for row in rows):
        return False
    labels = [row[0] for row in rows]
    if all(re.fullmatch(r"[-\d.]+", label) for label in labels):
        row_numbers = [str(number) for number in range(len(labels) + 1)]
        return labels in (row_numbers[:-1], row_numbers[1:])
    return len(set(labels)) == len(labels)


def _read_body(
    data: bytes, start: int, recipe: Recipe, text_columns: set[int]
) -> tuple[Recipe, ParsedRows]:
    """Parse the data rows, retrying with a corrected `recipe`. Return that recipe and the rows."""
    try:
        body = parse_body(data, start, recipe, text_columns)
    except pd.errors.ParserError as error:
        rows = _iter_data_records(data, str(recipe.separator), recipe.skipped_rows)
        if (width := max(map(len, rows), default=0)) > recipe.width:
            validate_shape(0, width - 1)
            return _read_body(data, start, replace(recipe, width=width), text_columns)
        row_match = re.search(r"row (\d+)", str(error))
        raise make_unclosed_quote_error(
            int(row_match[1]) + recipe.skipped_rows if row_match else None
        ) from None
    if not len(body.row_indices):
        raise InputError(NO_ROWS_ERROR, option="header_row")
    if recipe.parsed_marker and any(is_text(cells) and cells.null_count for cells in body.columns):
        # In a text column, the marker may be a real label.
        return _read_body(data, start, replace(recipe, parsed_marker=None), text_columns)
    return recipe, body


def _has_multiline_cells(header_records: Records, body: ParsedRows) -> bool:
    if any("\n" in cell for record in header_records for cell in record):
        return True
    texts = filter(is_text, body.columns)
    return any(pc.any(pc.match_substring(cells, "\n")).as_py() for cells in texts)


def _find_short_rows(data: bytes, recipe: Recipe, body: ParsedRows, width: int) -> tuple[int, ...]:
    """Return the indices of the rows with fewer than `width` cells.

    pandas pads such rows silently, so finding them takes a second pass.
    """
    separator = str(recipe.separator)
    if not compute_missing_mask(body.columns[width - 1]).any():
        return ()
    expected_separator_count = (len(body.row_indices) + bool(recipe.header_row)) * (width - 1)
    if len(data) > MAX_SCAN_BYTES and data.count(separator.encode()) >= expected_separator_count:
        return ()
    rows = _iter_data_records(data, separator, recipe.skipped_rows)
    return tuple(index for index, record in enumerate(rows) if 0 < len(record) < width)
