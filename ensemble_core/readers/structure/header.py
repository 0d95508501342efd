"""Detect the header and the first data row among the first rows of a file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_count
from ensemble_core.readers.patterns import classify_cell
from ensemble_core.readers.structure.head_rows import HeadRows
from ensemble_core.readers.structure.multirow_header import join_header_rows
from ensemble_core.tables.notes import Notes, quote_text

HEAD_ROW_COUNT = 400  # number of rows from which the layout is detected
_UNIT = re.compile(
    r"[(\[].*[)\]]|[%°$€£].{0,3}|\w{1,4}/\w{1,4}|:?-{3,}:?|[kcmµn]?[gmsl][23²³]?"
    r"|(?i:units?|years?|yrs?|days?|hours?|min|sec|usd|eur|kpa|hpa|ppm|kwh?|lbs?|deg ?[cf]?)"
)
_MAX_SCORE_LABEL = re.compile(
    r"(?i:points possible|out of|(max\.?|maximum|possible|full) (points|marks|score)):?"
)
_SURVEY_SUBHEADERS = {"", "Response", "Open-Ended Response"}  # in a SurveyMonkey export


@dataclass(frozen=True)
class Layout:
    """The location of the header and of the first data row, and the column names."""

    header_index: int | None  # from 0; None if there is no header
    first_data_row: int  # from 0
    names: Sequence[str]  # verbatim

    @property
    def header_row(self) -> int:
        """The 1-based row number of the header, or 0 if there is none."""
        return 0 if self.header_index is None else self.header_index + 1


def detect_layout(records: Sequence[Sequence[str]], header_row: int | None, notes: Notes) -> Layout:
    """Locate the header and the first data row in `records`, the first rows of a file.

    `header_row` is counted from 1; 0 means no header, and None detects it. Each assumption and
    each skipped row is added to `notes`.
    """
    if header_row and header_row > len(records):
        raise InputError(
            f"The header cannot be row {header_row}: the file ends before it.", option="header_row"
        )
    head = HeadRows(records)
    if header_row is None:
        header_index = (
            _find_header_by_kinds(head) if head.column_kinds else _find_header_in_text_table(head)
        )
    else:
        header_index = header_row - 1 if header_row else None
    names: Sequence[str] = ()
    if header_index is None:
        first_table_row = first_data_row = _find_first_table_row(head)
        notes.add_message(
            'Read the first row as data, not names. The columns are "column 1" and so on.'
        )
    else:
        first_table_row = last_header_row = header_index
        names = records[header_index]
        for upper_row in () if header_row else (header_index, header_index - 1):
            if joined_header := join_header_rows(head, records, header_index, upper_row):
                first_table_row = upper_row
                last_header_row = upper_row + 1
                names = joined_header
                notes.add_message(
                    f"Joined rows {upper_row + 1} and {upper_row + 2} to name the columns."
                )
                break
        first_data_row = _skip_description_rows(head, last_header_row, notes)
    if skipped_rows := [row for row in head.nonempty_rows if row < first_table_row]:
        preview = quote_text(" ".join(head.cells[skipped_rows[0]]))
        line_count = format_count(len(skipped_rows), "line")
        notes.add_message(f"Skipped {line_count} above the table, starting with {preview}.")
    return Layout(header_index, first_data_row, names)


def _find_first_table_row(head: HeadRows) -> int:
    """Return the index of the first non-empty row that is not a title or a comment."""

    def is_title_row(row: int) -> bool:
        is_single_cell = head.filled_counts[row] == 1 < head.median_filled_count
        return (is_single_cell and not head.is_data(row)) or head.is_comment(row)

    return next((row for row in head.nonempty_rows if not is_title_row(row)), head.nonempty_rows[0])


def _find_header_by_kinds(head: HeadRows) -> int | None:
    """Return the index of the best-scoring header above the first full data row, or None."""
    best_row = None
    for row in head.nonempty_rows:
        is_wide = head.filled_counts[row] >= min(
            head.median_filled_count, max(2, head.median_filled_count / 2)
        )
        if head.is_data(row):
            lacks_names = (
                best_row is None
                or head.compute_header_score(best_row) < head.filled_counts[row] - 1
            )
            if lacks_names and is_wide and head.has_numeric_names(row):
                return row
            is_full = head.filled_counts[row] >= head.median_filled_count
            if is_full and not _is_metadata_row(head, row):
                return best_row
        elif (
            is_wide
            and head.count_kind_matches(row)[1]
            and (best_row is None or _is_better_header(head, row, best_row))
        ):
            best_row = row
    return best_row


def _is_metadata_row(head: HeadRows, row: int) -> bool:
    """Return True if `row` is a pair such as "Rows, 150" in a short block above the header."""
    if head.filled_counts[row] > 2 or classify_cell(head.cells[row][0]) != "word":
        return False
    empty_row = next(
        (
            index
            for index in range(row, min(row + 8, len(head.filled_counts)))
            if not head.filled_counts[index]
        ),
        None,
    )
    later_rows = [
        other for other in head.nonempty_rows if empty_row is not None and other > empty_row
    ]
    if len(later_rows) < 2 or head.cells[later_rows[0]] in head.cells[:row]:
        return False
    is_full = head.filled_counts[later_rows[0]] >= head.median_filled_count
    return is_full and head.count_kind_matches(later_rows[0]) == (0, len(head.column_kinds))


def _is_better_header(head: HeadRows, row: int, best_row: int) -> bool:
    """Return True if `row` is a more likely header than the earlier `best_row`."""
    if (
        _is_units_row(head, row)
        and row == best_row + 1
        and head.filled_counts[best_row] >= head.filled_counts[row]
    ):
        return False
    if row == best_row + 1 and head.is_data_with_placeholders(row):
        return False
    gain = head.compute_header_score(row) - head.compute_header_score(best_row)
    follows_empty_row = not head.filled_counts[row - 1] and not _is_units_row(head, row)
    return gain > 0 or (gain == 0 and follows_empty_row)


def _find_header_in_text_table(head: HeadRows) -> int | None:
    """Return the header's index in a table without numeric or date columns, or None."""
    rows = [row for row in head.nonempty_rows if not head.is_comment(row)] or head.nonempty_rows
    row = next(
        (row for row in rows if head.filled_counts[row] >= head.median_filled_count), rows[0]
    )
    if (
        row - 1 in rows
        and not head.cells[row - 1][0]
        and head.filled_counts[row - 1] >= head.median_filled_count - 1
    ):
        row -= 1  # the first column has no name
    return None if head.has_recurring_labels(row) else row


def _is_units_row(head: HeadRows, row: int) -> bool:
    return any(_UNIT.fullmatch(head.cells[row][column]) for column in head.column_kinds)


def _skip_description_rows(head: HeadRows, header_index: int, notes: Notes) -> int:
    """Return the index of the first row after the header and any rows of units or descriptions."""
    first_data_row = header_index + 1
    for row in [row for row in head.nonempty_rows if row > header_index][:2]:
        match_count, mismatch_count = head.count_kind_matches(row)
        is_horizontal_rule = all(re.fullmatch(r":?[-=]+:?|", cell) for cell in head.cells[row])
        has_units = mismatch_count and (
            _is_units_row(head, row)
            or mismatch_count == head.filled_counts[row]
            or mismatch_count > 1
        )
        is_max_score = _MAX_SCORE_LABEL.fullmatch(head.cells[row][0])
        is_subheader = _SURVEY_SUBHEADERS.issuperset(head.cells[row])
        if not (is_horizontal_rule or is_max_score or is_subheader) and (
            match_count
            or not has_units
            or row in head.sample_rows
            or head.is_data_with_placeholders(row)
        ):
            break
        text = quote_text(" ".join(head.cells[row]))
        notes.add_message(f"Skipped row {row + 1}, which describes the columns: {text}.")
        first_data_row = row + 1
    return first_data_row
