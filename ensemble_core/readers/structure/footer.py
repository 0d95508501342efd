"""Detect totals, summary statistics and footnotes below the data rows."""

import math
import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ensemble_core.readers.patterns import classify_cell
from ensemble_core.readers.raw_table import RawTable, get_cell_text
from ensemble_core.tables.columns import FLOAT32_MAX, is_number, is_text, make_frame
from ensemble_core.tables.conversion_steps import Cells
from ensemble_core.tables.notes import Notes, quote_text

_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|totale?|totaal|sum|summe|suma|somme|gesamt(summe)?"
    r"|insgesamt|razem|итого|всего|合计|合計|总计|합계)( général| general| ?\(.*\))?:?",
    re.IGNORECASE,
)
_SUMMARY = re.compile(
    r"((class|group|overall|column) )?(averages?|avg|means?|median|mode|variance|(min|max)imum"
    r"|std|(std?\.? ?|standard )(dev|deviation|err|error)|highest|lowest|durchschnitt|mittelwert"
    r"|moyenne|promedio|média|gemiddelde|среднее|平均|평균)( (score|grade|mark))?\.?:?",
    re.IGNORECASE,
)
_SUMMARY_OR_LABEL = re.compile(r"(count|range|sd|sem)\.?:?", re.IGNORECASE)
_EXTREME_OR_NAME = re.compile(r"(min|max)\.?:?", re.IGNORECASE)
_FOOTNOTE = re.compile(
    r"(sources?|notes?|quelle|fuente|fonte|copyright|generated|exported|downloaded|end of)\b.*"
    r"|[*©†#`].*|\(?\d+ (rows?|records?)\b.*|[-=+_]{3,}|\x1a|[^:]{2,30}: .+",
    re.IGNORECASE | re.DOTALL,
)
_MAX_FOOTER_ROWS = 30


def find_footer_rows(raw_table: RawTable) -> list[int]:
    """Return the indices of the trailing rows that are totals, summaries or footnotes."""
    end = len(raw_table.row_indices)
    start = end
    for row in range(end - 1, max(0, end - 1 - _MAX_FOOTER_ROWS), -1):
        cells = raw_table.get_row_texts(row)
        filled_indices = [column_index for column_index, cell in enumerate(cells) if cell]
        is_sparse = len(filled_indices) == 1 or len(filled_indices) <= len(cells) / 2
        if _is_summary_row(raw_table, row, cells, filled_indices[0]) or _is_footnote_row(
            raw_table, row, cells, filled_indices
        ):
            start = row
        elif not is_sparse or any(classify_cell(cell) == "number" for cell in cells[1:]):
            break
    return list(range(start, end))


def find_verified_footer_rows(raw_table: RawTable) -> list[int]:
    """Return the footer rows, from the first summary that is the sum or mean of the rows above."""
    rows = find_footer_rows(raw_table)
    start = 0
    for index, row in enumerate(rows):
        cells = raw_table.get_row_texts(row)
        filled_indices = [column_index for column_index, cell in enumerate(cells) if cell]
        if len(filled_indices) == 1 or _is_footnote_row(raw_table, row, cells, filled_indices):
            continue
        if _aggregates_rows_above(raw_table, row):
            break
        start = index + 1
    return rows[start:]


def _aggregates_rows_above(raw_table: RawTable, row: int) -> bool:
    """Return True if most numbers in `row` are their column's sum or mean, as rounded."""
    numbers = _parse_numbers(raw_table, row)
    values = numbers.iloc[-1].dropna()
    above = numbers.iloc[:-1][values.index]
    tolerance = 0.51 * 10.0 ** -values.map(_count_decimals)
    is_sum = ((above.sum() - values).abs() <= tolerance) & (above.ne(0).sum() > 1)
    is_mean = ((above.mean() - values).abs() <= tolerance) & (above.count() > 1)
    label = next(filter(None, raw_table.get_row_texts(row)))
    return bool((is_sum if _TOTAL.fullmatch(label) else is_mean).mean() > 0.5)


def _parse_numbers(raw_table: RawTable, last_row: int) -> pd.DataFrame:
    """Return the first 20 columns up to `last_row` as numbers, with NaN for other cells."""
    columns = {
        str(index): cells[: last_row + 1] for index, cells in enumerate(raw_table.columns[:20])
    }
    return make_frame(columns).apply(pd.to_numeric, errors="coerce")


def _count_decimals(value: float) -> int:
    return min(len(np.format_float_positional(value).partition(".")[2]), 9)


def _is_summary_row(raw_table: RawTable, row: int, cells: list[str], label_index: int) -> bool:
    """Return True if `row` is a total or a summary statistic, by its label or its values.

    `cells` is the text of the row, and `label_index` the index of its first non-empty cell.
    """
    label = cells[label_index]
    column = raw_table.columns[label_index]
    for cell, other_column in zip(cells[:20], raw_table.columns, strict=False):
        if (
            classify_cell(cell) == "word"
            and is_text(other_column)
            and other_column[:row].index(other_column[row]).as_py() >= 0
        ):
            return False  # the label also occurs in a data row
    if _TOTAL.fullmatch(label):
        return True
    if _SUMMARY.fullmatch(label):
        is_new = pc.utf8_lower(column[:row]).index(label.lower()).as_py() < 0
        return is_new and (
            "" in cells or row >= 10 or _is_separated_from_data(raw_table, row, column)
        )
    if _SUMMARY_OR_LABEL.fullmatch(label):
        follows_extreme = _EXTREME_OR_NAME.fullmatch(get_cell_text(column, row - 1))
        return bool(follows_extreme) or _is_separated_from_data(raw_table, row, column)
    if _EXTREME_OR_NAME.fullmatch(label):
        return _is_separated_from_data(raw_table, row, column) or _has_column_extremes(
            raw_table, row, label[:3].lower()
        )
    # A row with a name, date or label of its own may be a design's center point, or imputed.
    is_unlabeled = label_index > 0 and all(
        is_number(other_column) or not cell
        for cell, other_column in zip(cells, raw_table.columns, strict=False)
    )
    return _has_column_sums(raw_table, row, "" in cells) or (
        is_unlabeled and _has_column_means(raw_table, row)
    )


def _is_separated_from_data(raw_table: RawTable, row: int, column: Cells) -> bool:
    """Return True if `row` follows a summary or an empty row, or `column` is numbers or dates."""
    previous_label = get_cell_text(column, row - 1)
    follows_summary = any(
        pattern.fullmatch(previous_label) for pattern in (_TOTAL, _SUMMARY, _SUMMARY_OR_LABEL)
    )
    return (
        follows_summary
        or _follows_empty_row(raw_table, row)
        or is_below_numbers_or_dates(column, row)
    )


def _has_column_extremes(raw_table: RawTable, row: int, statistic: str) -> bool:
    """Return True if each number in `row` is its column's `statistic`, "min" or "max".

    This distinguishes a summary from the data row of a person named Max.
    """
    numbers = _parse_numbers(raw_table, row)
    values = numbers.iloc[-1].dropna()
    return len(values) > 0 and bool(
        (values == numbers.iloc[:-1].agg(statistic)[values.index]).all()
    )


def _follows_empty_row(raw_table: RawTable, row: int) -> bool:
    """Return True if more empty rows precede `row` than separate the first two data rows."""
    return bool(
        raw_table.row_indices[row] - raw_table.row_indices[row - 1]
        > raw_table.row_indices[1] - raw_table.row_indices[0]
    )


def _has_column_sums(raw_table: RawTable, row: int, has_empty_cells: bool) -> bool:
    """Return True if each number in `row` is the sum of its column, whatever the row's label."""
    sum_count = 0
    for cells in filter(is_number, raw_table.columns):
        if math.isnan(cells[row]):
            continue
        above = cells[:row]
        if not math.isclose(cells[row], above.sum(dtype=float, where=np.abs(above) < FLOAT32_MAX)):
            return False
        sum_count += int(np.count_nonzero(above > 0) >= 4)
    return sum_count >= (1 if has_empty_cells else 2)


def _has_column_means(raw_table: RawTable, row: int) -> bool:
    """Return True if each number in `row` is its column's rounded mean.

    At least one of them must have more decimals than the data above it.
    """
    mean_count = 0
    for cells in filter(is_number, raw_table.columns):
        if math.isnan(value := float(cells[row])):
            continue
        above = cells[:row][np.abs(cells[:row]) < FLOAT32_MAX]
        decimal_count = _count_decimals(value)
        if len(above) < 4 or not abs(value - above.mean()) <= 0.51 * 10.0**-decimal_count:
            return False
        mean_count += decimal_count > 0 and bool((above == above.round(decimal_count - 1)).all())
    return mean_count > 0


def is_below_numbers_or_dates(column: Cells, row: int) -> bool:
    """Return True if numbers and dates outnumber words in the first 20 cells above `row`."""
    kinds = [classify_cell(get_cell_text(column, index)) for index in range(min(row, 20))]
    return kinds.count("number") + kinds.count("date") > kinds.count("word")


def _is_footnote_row(
    raw_table: RawTable, row: int, cells: list[str], filled_indices: list[int]
) -> bool:
    """Return True if `row` is a note, such as a source line, and not data."""
    text = cells[filled_indices[0]]
    column = raw_table.columns[filled_indices[0]]
    if not is_text(column) or (classify_cell(text) != "word" and not _FOOTNOTE.fullmatch(text)):
        return False
    above = [get_cell_text(column, other) for other in range(min(row, 20))]
    has_footnote_marker = _FOOTNOTE.fullmatch(text) and not any(map(_FOOTNOTE.fullmatch, above[:3]))
    follows_empty_row = _follows_empty_row(raw_table, row)
    if len(filled_indices) > 1:  # a sentence split at its commas
        is_prose = not any(classify_cell(cell) == "number" for cell in cells[2:])
        has_type_mismatch = any(
            classify_cell(cell) != "number" and is_below_numbers_or_dates(other, row)
            for cell, other in zip(cells[:20], raw_table.columns, strict=False)
        )
        return bool(has_footnote_marker and has_type_mismatch and (is_prose or follows_empty_row))
    if filled_indices[0] > 0 and any(
        get_cell_text(other, 0) for other in raw_table.columns[: filled_indices[0]]
    ):
        return bool(has_footnote_marker and follows_empty_row)
    is_long = len(text) > 2 * max(map(len, above)) and text.count(" ") > 1
    return bool(
        has_footnote_marker
        or follows_empty_row
        or is_long
        or is_below_numbers_or_dates(column, row)
    )


def note_possible_summaries(raw_table: RawTable, notes: Notes) -> None:
    """Add a note if one of the last data rows has a label such as "Total" or "Average".

    In a first column of unique names, such a row may be a summary that was kept because data
    rows or unrecognized summaries follow it.
    """
    names = raw_table.columns[0]
    end = len(raw_table.row_indices)
    last_rows = range(max(1, end - _MAX_FOOTER_ROWS), end) if is_text(names) else ()
    labels = {row: get_cell_text(names, row) for row in last_rows}
    rows = [
        row for row, text in labels.items() if _TOTAL.fullmatch(text) or _SUMMARY.fullmatch(text)
    ]
    if rows and len(names.unique()) == end:
        file_row = raw_table.get_row_number(raw_table.row_indices[rows[0]])
        notes.add_message(
            f"Kept row {file_row} as data, though it is called "
            f"{quote_text(labels[rows[0]])}. If it or a row below it is a summary, delete that row."
        )
