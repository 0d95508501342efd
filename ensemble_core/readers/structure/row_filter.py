"""Drop the rows that are not data: comments, repeated headers, totals and footnotes."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_count, format_list
from ensemble_core.readers.patterns import SPREADSHEET_ERRORS, classify_cell
from ensemble_core.readers.raw_table import NO_ROWS_ERROR, RawTable, get_cell_text
from ensemble_core.readers.structure.footer import (
    find_footer_rows,
    find_verified_footer_rows,
    is_below_numbers_or_dates,
    note_possible_summaries,
)
from ensemble_core.tables.columns import compute_missing_mask, is_text
from ensemble_core.tables.conversion_steps import PADDING, Cells
from ensemble_core.tables.notes import Notes, quote_text


def drop_non_data_rows(raw_table: RawTable, notes: Notes, verify_totals: bool) -> RawTable:
    """Return `raw_table` without its non-data rows, and list those in `notes` and the recipe.

    With `verify_totals`, a label such as "Total" is not sufficient to drop a row: its numbers
    must aggregate the rows above. Raise InputError if no row remains or one has too many cells.
    """
    find_footer = find_verified_footer_rows if verify_totals else find_footer_rows
    if raw_table.recipe.has_empty_rows:
        notes.add_message("Skipped the empty rows.")
    dropped_rows: list[int] = []
    for find_rows, noun in (
        (_find_blank_rows, "blank row{}"),
        (_find_repeated_headers, "repeat{} of the header"),
        (_find_comment_rows, "comment line{}"),
        (find_footer, "line{} of totals or notes below the table"),
        (_find_section_headings, "heading{} between the rows"),
    ):
        rows = find_rows(raw_table)
        if len(rows) == len(raw_table.row_indices):
            raise InputError(NO_ROWS_ERROR, option="header_row")
        if len(rows):
            preview = " ".join(raw_table.get_row_texts(rows[0]))
            plural_suffix = "s" if len(rows) > 1 else ""
            file_row = raw_table.get_row_number(raw_table.row_indices[rows[0]])
            notes.add_message(
                f"Skipped {len(rows):,} {noun.format(plural_suffix)}, from row {file_row}"
                + (f": {quote_text(preview)}." if preview.strip() else ".")
            )
            dropped_rows += raw_table.row_indices[rows].tolist()
            raw_table = _drop_rows(raw_table, rows)
    _validate_row_widths(raw_table, notes)
    note_possible_summaries(raw_table, notes)
    return replace(
        raw_table, recipe=replace(raw_table.recipe, dropped_rows=tuple(sorted(dropped_rows)))
    )


def _drop_rows(raw_table: RawTable, rows: list[int]) -> RawTable:
    keep = np.ones(len(raw_table.row_indices), dtype=bool)
    keep[rows] = False
    columns = [cells.filter(keep) if is_text(cells) else cells[keep] for cells in raw_table.columns]
    return replace(raw_table, columns=columns, row_indices=raw_table.row_indices[keep])


def _find_true_indices(mask: Cells) -> list[int]:
    return pc.indices_nonzero(mask).to_pylist()


def _find_blank_rows(raw_table: RawTable) -> list[int]:
    blank = np.ones(len(raw_table.row_indices), dtype=bool)
    for cells in sorted(raw_table.columns, key=is_text):
        if is_text(cells):
            is_blank = pc.equal(pc.utf8_trim(cells, PADDING), "").fill_null(True)
            blank &= is_blank.to_numpy(zero_copy_only=False)
        else:
            blank &= compute_missing_mask(cells)
        if not blank.any():
            break
    return np.flatnonzero(blank).tolist()


def _find_repeated_headers(raw_table: RawTable) -> list[int]:
    names = [name.strip(PADDING) for name in raw_table.header or ()]
    named_columns = [
        (name, cells) for name, cells in zip(names, raw_table.columns, strict=False) if name
    ]
    word_columns = [
        (name, cells) for name, cells in named_columns if classify_cell(name) == "word"
    ][:20]
    if not word_columns or not all(is_text(cells) for _, cells in word_columns):
        return []
    header_rows: set[int] | None = None
    for name, cells in word_columns:
        matching_rows = set(_find_true_indices(pc.equal(pc.utf8_trim(cells, PADDING), name)))
        header_rows = matching_rows if header_rows is None else header_rows & matching_rows
        if not header_rows:
            break
    return sorted(header_rows or ())


def _find_comment_rows(raw_table: RawTable) -> list[int]:
    first_column = raw_table.columns[0]
    if not is_text(first_column):
        return []
    prefixed_rows = _find_true_indices(pc.starts_with(first_column, "#"))
    if len(prefixed_rows) > len(first_column) / 2:  # colors, ranks or tags
        return []

    def is_comment(row: int) -> bool:
        first_cell, *rest = raw_table.get_row_texts(row)
        is_prose = not any(classify_cell(cell) == "number" for cell in rest) and not rest[-1]
        has_comment_prefix = first_cell == "#" or first_cell.startswith(("# ", "##"))
        return first_cell not in SPREADSHEET_ERRORS and (
            not any(rest) or (has_comment_prefix and is_prose)
        )

    return list(filter(is_comment, prefixed_rows)) if len(raw_table.columns) > 1 else []


def _find_section_headings(raw_table: RawTable) -> list[int]:
    """Return the rows whose only cell is a horizontal rule, or a word in a number or date column.

    Only cells of the first column are considered.
    """
    first_column, *other_columns = raw_table.columns
    if not is_text(first_column) or not other_columns:
        return []
    is_only_value = ~compute_missing_mask(first_column)
    for cells in other_columns:
        if not (is_only_value := is_only_value & compute_missing_mask(cells)).any():
            return []
    has_numbers_or_dates = is_below_numbers_or_dates(first_column, len(first_column))
    texts = {
        row: get_cell_text(first_column, row) for row in np.flatnonzero(is_only_value).tolist()
    }
    return [
        row
        for row, text in texts.items()
        if re.fullmatch("[-=+]{4,}", text)
        or (has_numbers_or_dates and classify_cell(text) == "word")
    ]


def _validate_row_widths(raw_table: RawTable, notes: Notes) -> None:
    """Raise InputError for a row with too many cells, and add a note for rows with too few."""
    width = raw_table.expected_width
    for cells in raw_table.columns[width:] if width else ():
        if len(overflowing := np.flatnonzero(~compute_missing_mask(cells))):
            row = int(overflowing[0])
            file_row = raw_table.get_row_number(raw_table.row_indices[row])
            extra_cell = quote_text(get_cell_text(cells, row))
            raise InputError(
                f"Row {file_row} has more cells than the table has columns "
                f"({width}): {extra_cell} is left over. Put quotes around "
                "values that contain the separator, or choose another separator or header row.",
                option="separator",
            )
    if short_rows := raw_table.row_indices[
        np.isin(raw_table.row_indices, raw_table.short_rows)
    ].tolist():
        row_numbers = format_list(str(raw_table.get_row_number(row)) for row in short_rows)
        notes.add_message(
            f"Found {format_count(len(short_rows), 'row')} with too few cells ({row_numbers}), "
            "and read the last cells as missing."
        )
