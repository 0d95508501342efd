"""Detect stray quotation marks, which merge the rows between them into one cell."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

from ensemble_core.errors import InputError
from ensemble_core.readers.formats.csv_delimiter import make_csv_reader, make_unclosed_quote_error
from ensemble_core.readers.patterns import classify_cell
from ensemble_core.tables.recipe import WHITESPACE

_SAMPLE_SIZE = 20  # rows that determine the column types, and lines examined in a cell


@dataclass(frozen=True)
class _RowPattern:
    """The shape of a data row, to tell merged rows from the lines of a multi-line cell."""

    separator: str
    width: int
    value_columns: frozenset[int]  # indices of the columns that hold numbers or dates
    is_padded: bool  # a space follows each separator

    def matches_row(self, cells: Sequence[str]) -> bool:
        """Return True if `cells` has the width and the column types of a data row."""
        if len(cells) != self.width:
            return False
        if not self.is_padded and any(cell.startswith(" ") for cell in cells[1:]):
            return False  # punctuation, as in "Springfield, IL"
        return all(classify_cell(cells[index].strip()) != "word" for index in self.value_columns)

    def is_merged_cell(self, record: list[str], index: int) -> bool:
        """Return True if the first and most other lines of `record[index]` are table rows."""
        delimiter = None if self.separator == WHITESPACE else self.separator
        if "\n" not in record[index] or record[index].count(delimiter or " ") < self.width - 1:
            return False
        first_line, *lines = record[index].split("\n")
        if not self.matches_row(record[:index] + first_line.split(delimiter)):
            return False
        rows = [line.split(delimiter) for line in lines[:_SAMPLE_SIZE]]
        if len(lines) <= _SAMPLE_SIZE:
            rows[-1] += record[index + 1 :]
        rows = [row for row in rows if len(row) > 1 or "".join(row).strip()]
        return sum(map(self.matches_row, rows)) > len(rows) / 2


def validate_quotes(data: bytes, separator: str, sample: Sequence[list[str]], width: int) -> None:
    """Raise InputError, with line numbers, if a multi-line cell of `data` holds merged rows.

    `sample` holds the first data rows, and `width` is their most common number of cells.
    """
    pattern = _infer_row_pattern(data, separator, sample, width)
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader = make_csv_reader(lines, separator, strict=True)
    while True:
        first_line = reader.line_num + 1
        try:
            record = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if reader.line_num > first_line and "expected after" in str(error):
                raise make_unclosed_quote_error(first_line) from None
            continue
        if reader.line_num > first_line and any(
            pattern.is_merged_cell(record, index) for index in range(len(record))
        ):
            raise InputError(
                f'Stray quotation marks (") on line {first_line} and line {reader.line_num} merge '
                f"{reader.line_num - first_line + 1:,} rows into one. Remove both marks."
            )


def _infer_row_pattern(
    data: bytes, separator: str, sample: Sequence[list[str]], width: int
) -> _RowPattern:
    rows = [row for row in sample[:_SAMPLE_SIZE] if len(row) == width]
    value_columns = frozenset(
        index
        for index, cells in enumerate(zip(*rows, strict=True))
        if sum(classify_cell(cell.strip()) in ("number", "date") for cell in cells) > len(rows) / 2
    )
    unquoted_prefix = data.partition(b'"')[0]
    padding_count = unquoted_prefix.count(f"{separator} ".encode())
    is_padded = padding_count > unquoted_prefix.count(separator.encode()) / 2
    return _RowPattern(separator, width, value_columns, is_padded)
