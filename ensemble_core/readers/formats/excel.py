"""Read a workbook: select a sheet and convert its cells."""

from typing import Any

import numpy as np
from python_calamine import SheetVisibleEnum

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_count, format_list
from ensemble_core.readers.formats.excel_cells import convert_column, format_cell
from ensemble_core.readers.formats.excel_sheets import Workbook, open_workbook
from ensemble_core.readers.limits import validate_sheet_size
from ensemble_core.readers.options import ReadOptions
from ensemble_core.readers.raw_table import RawTable
from ensemble_core.readers.structure.header import HEAD_ROW_COUNT, detect_layout
from ensemble_core.tables.columns import is_text
from ensemble_core.tables.notes import Notes, quote_text
from ensemble_core.tables.recipe import Recipe


def read_workbook(data: bytes, options: ReadOptions, notes: Notes, keep_text: bool) -> RawTable:
    """Parse the sheet `options.sheet` of the workbook `data`, or else the default sheet.

    With `keep_text`, no column is returned as numbers.
    """
    with open_workbook(data) as workbook:
        sheet_names = workbook.sheet_names
        sheet = _select_sheet(workbook, options.sheet)
        validate_sheet_size(sheet.end[0] + 1, sheet.end[1] + 1)
        cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        merged_ranges = workbook.get_merged_ranges(sheet)
    if len(sheet_names) > 1:
        other_sheets = format_list(quote_text(name) for name in sheet_names if name != sheet.name)
        notes.add_message(
            f"Read the sheet {quote_text(sheet.name)}. The workbook also has {other_sheets}."
        )
    merged = _fill_merged_cells(cells, merged_ranges, notes)
    head = [
        list(map(format_cell, row)) for row in cells[: (options.header_row or 0) + HEAD_ROW_COUNT]
    ]
    layout = detect_layout(head, options.header_row, notes)
    body = cells[layout.first_data_row :]
    row_indices = [index for index, row in enumerate(body) if row.count("") < len(row)]
    if not row_indices:
        raise InputError(
            f"The sheet {quote_text(sheet.name)} has a header but no rows of data.", option="sheet"
        )
    grid = np.array([body[index] for index in row_indices], dtype=object)
    columns = [convert_column(column_cells, keep_text) for column_cells in grid.T]
    if error_count := sum(column.error_count for column in columns):
        notes.add_message(
            f"Read {format_count(error_count, 'formula error')}, such as #DIV/0!, as missing."
        )
    recipe = Recipe(
        "excel",
        sheet=sheet.name,
        sheets=sheet_names,
        reader_arguments={"sheet_name": sheet.name},
        header_row=layout.header_row,
        skipped_rows=layout.first_data_row,
        merged_ranges=merged,
        has_empty_rows=len(row_indices) < len(body),
    )
    return RawTable(
        None if layout.header_index is None else tuple(layout.names),
        [column.cells for column in columns],
        np.array(row_indices),
        recipe,
        casts=tuple(None if is_text(column.cells) else "float" for column in columns),
        decimal_point_columns=frozenset(
            index for index, column in enumerate(columns) if column.has_fractions
        ),
    )


def _select_sheet(workbook: Workbook, requested_name: str | None) -> Any:
    """Return the sheet `requested_name`, or the default sheet if that is None.

    The default is the first visible sheet, unless a later one is much larger: the first is then
    taken to be a cover sheet.
    """
    book = workbook.book
    sheets = workbook.sheet_names
    if requested_name is not None and requested_name not in sheets:
        raise InputError(
            f"There is no sheet {quote_text(requested_name)}. "
            f"Choose {format_list(map(quote_text, sheets))}.",
            option="sheet",
        )
    visible = {
        metadata.name
        for metadata in book.sheets_metadata
        if metadata.visible == SheetVisibleEnum.Visible
    }
    best_sheet = None
    best_score = 0.0
    for name in (
        [requested_name]
        if requested_name is not None
        else [name for name in sheets if name in visible]
    ):
        sheet = workbook.load_sheet(name)
        if sheet.end is None:
            continue
        head = sheet.to_python(nrows=HEAD_ROW_COUNT)
        multi_cell_rows = [row for row in head if len(row) - row.count("") > 1]
        numeric_row_count = sum(
            any(not isinstance(cell, str) for cell in row) for row in multi_cell_rows
        )
        score = (
            (len(multi_cell_rows) + 2 * numeric_row_count + 0.1)
            / 3
            * max(1, sheet.height / HEAD_ROW_COUNT)
        )
        if score > 2 * best_score:
            best_sheet = sheet
            best_score = score
        if best_score > HEAD_ROW_COUNT / 2:
            break
    if best_sheet is None:
        if requested_name is not None:
            raise InputError("That sheet is empty.", option="sheet")
        has_hidden_sheets = not visible.issuperset(sheets)
        raise InputError("The workbook is empty.", option="sheet" if has_hidden_sheets else None)
    return best_sheet


def _fill_merged_cells(cells: list[list[Any]], merged_ranges: Any, notes: Notes) -> tuple[Any, ...]:
    """Copy each vertically merged cell into the rows that it spans, modifying `cells`.

    Return the (top row, bottom row, column) of each range that was filled.
    """
    merged = tuple(
        (top, min(bottom, len(cells) - 1), left)
        for (top, left), (bottom, right) in merged_ranges
        if top < min(bottom, len(cells) - 1) and left == right < len(cells[0])
    )
    for top, bottom, column in merged:
        for row in cells[top + 1 : bottom + 1]:
            row[column] = cells[top][column]
    if merged:
        notes.add_message(
            f"Copied {format_count(len(merged), 'merged cell')} into each row covered."
        )
    return merged
