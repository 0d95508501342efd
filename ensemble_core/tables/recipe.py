"""The record of how a file was read: the inferred options and each column's conversion steps.

The reader applies these steps, and `export.reading_code` writes the same steps as pandas code.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ensemble_core.tables.conversion_steps import ConversionStep

WHITESPACE = "whitespace"  # the separator of columns aligned with spaces


@dataclass(frozen=True)
class ColumnRecipe:
    """The source index, inferred format and conversion steps of one column."""

    column_index: int  # 0-based, in the file
    format: str  # human-readable, such as "number, decimal comma"
    steps: tuple[ConversionStep, ...] = ()
    from_text: bool = False  # the steps start from text, not from numbers that pandas parsed
    cast: str | None = None  # the dtype that a typed format's column gets before the steps
    decimal: str | None = None  # the decimal mark that the numbers were parsed with, if any


@dataclass(frozen=True)
class Recipe:
    """The file format, layout and column conversions that reproduce a table from its file."""

    format: Literal["text", "excel", "parquet", "json", "jsonl", "arff", "stata", "frame"]
    encoding: str | None = None
    separator: str | None = None  # one character, or WHITESPACE
    sheet: str | None = None  # a workbook's sheet, or one of several tables in a zip archive
    sheets: tuple[str, ...] = ()
    header_row: int | None = None  # 1-based; 0 if there is none; None if the format stores names
    decimal: str = "."
    day_first: bool | None = None  # None if no date format depends on the day/month order
    columns: Mapping[str, ColumnRecipe] = field(default_factory=dict)
    skipped_rows: int = 0  # rows above the first data row, including the header
    skipped_lines: int | None = None  # the same in lines, set if pandas would miscount the rows
    width: int = 0  # column count of the widest row
    skip_initial_space: bool = False  # spaces follow the separators
    parsed_marker: str | None = None  # a missing-value marker passed to pandas as `na_values`
    parsed_decimal: str = "."  # the decimal mark of the numbers that pandas parses
    has_plain_header: bool = False  # the first row contains exactly the table's column names
    merged_ranges: tuple[tuple[int, int, int], ...] = ()  # 0-based (top row, bottom row, column)
    keeps_index: bool = False  # a Parquet file's index became its first columns
    has_empty_rows: bool = False
    dropped_rows: tuple[int, ...] = ()  # 0-based indices, counted after the skipped rows
    compression: Literal["gzip", "zip"] | None = None
    member: str | None = None  # the table's path in a zip archive
    reader_arguments: Mapping[str, Any] = field(default_factory=dict)  # for pandas, except for CSV
    missing_codes: tuple[str, ...] = ()  # declared by the user, for every column
