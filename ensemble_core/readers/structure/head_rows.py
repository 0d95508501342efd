"""Classify the first rows of a file as data, comments or candidates for the header."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

from ensemble_core.errors import InputError
from ensemble_core.readers.patterns import CellKind, classify_cell
from ensemble_core.tables.conversion_steps import PADDING

_EDGE_COLUMN_COUNT = 15  # columns examined at each end of a wide table
_PLACEHOLDER = re.compile(
    r"(?i:abs|absent|sick|excused|exempt|withdrawn|refused|pending|tbd|dn[fs])"
)


class HeadRows:
    """The first rows of a file, and the predominant kind of value in each column.

    Attributes
    ----------
    cells : list of list of str
        Stripped cells, padded to equal width. Of a wide table, only the outer columns are kept.
    filled_counts : list of int
        Number of non-empty cells in each row.
    nonempty_rows : list of int
        Indices of the rows that have a non-empty cell.
    sample_rows : list of int
        Indices of up to 20 of the last rows, which are assumed to be data.
    median_filled_count : int
        Median of `filled_counts` over `sample_rows`.
    column_kinds : dict of int to str
        "number" or "date", by index into a row of `cells`. Text columns are omitted.
    """

    def __init__(self, records: Sequence[Sequence[str]]) -> None:
        width = max(map(len, records))
        column_indices = [
            index
            for index in range(width)
            if index < _EDGE_COLUMN_COUNT or index >= width - _EDGE_COLUMN_COUNT
        ]
        self.cells = [
            [row[index].strip(PADDING) if index < len(row) else "" for index in column_indices]
            for row in records
        ]
        self.filled_counts = [sum(map(bool, row)) for row in self.cells]
        self.nonempty_rows = [row for row, count in enumerate(self.filled_counts) if count]
        if not self.nonempty_rows:
            raise InputError(
                "The file is empty: it has separators but no values.", option="separator"
            )
        multi_cell_rows = [
            row for row in self.nonempty_rows if self.filled_counts[row] > 1
        ] or self.nonempty_rows
        self.sample_rows = multi_cell_rows[
            max(len(multi_cell_rows) // 2, len(multi_cell_rows) - 20) :
        ]
        self.median_filled_count = median_low(self.filled_counts[row] for row in self.sample_rows)
        self.column_kinds: dict[int, CellKind] = {}
        for column in range(len(column_indices)):
            kind_counts = Counter(
                classify_cell(self.cells[row][column]) for row in self.sample_rows
            )
            kind: CellKind = "number" if kind_counts["number"] >= kind_counts["date"] else "date"
            if kind_counts[kind] and kind_counts[kind] >= kind_counts["word"]:
                self.column_kinds[column] = kind

    def count_kind_matches(self, row: int) -> tuple[int, int]:
        """Return how many cells of `row` match their column's kind, and how many do not.

        Missing cells and text columns are not counted.
        """
        kind_pairs = [
            (classify_cell(self.cells[row][column]), expected)
            for column, expected in self.column_kinds.items()
        ]
        match_count = sum(actual == expected for actual, expected in kind_pairs)
        return match_count, sum(actual != "missing" for actual, _ in kind_pairs) - match_count

    def is_comment(self, row: int) -> bool:
        """Return True if `row` starts with a comment prefix and the last sample row does not."""

        def has_comment_prefix(row: int) -> bool:
            prefixes = (
                ("#", "//")
                if self.filled_counts[row] == self.median_filled_count
                else ("#", "//", "%", "@")
            )
            return self.cells[row][0].startswith(prefixes)

        return has_comment_prefix(row) and not has_comment_prefix(self.sample_rows[-1])

    def is_data(self, row: int) -> bool:
        """Return True if `row` mostly matches the column kinds, and is not a comment or "key:"."""
        match_count, mismatch_count = self.count_kind_matches(row)
        return (
            match_count > mismatch_count
            and not self.is_comment(row)
            and not self.cells[row][0].endswith(":")
        )

    def has_numeric_names(self, row: int) -> bool:
        """Return True if the numbers in `row` are column names, such as years or wavelengths.

        They must form a monotonic sequence, such as 0 1 2 3, that is unlike the rows below.
        """
        numbers = self._parse_numbers(row)
        below = [
            self._parse_numbers(other)
            for other in self.nonempty_rows[self.nonempty_rows.index(row) + 1 :][:3]
        ]
        if not below or not _is_monotonic(numbers):
            return False
        has_fractions = any(not number.is_integer() for other in below for number in other)
        if _are_years(numbers):
            return not any(map(_are_years, below)) and (len(numbers) > 1 or has_fractions)
        is_unordered_below = not any(map(_is_monotonic, below))
        if numbers[:3] == [0, 1, 2] or numbers[:4] == [1, 2, 3, 4]:
            return has_fractions or is_unordered_below
        if numbers in ([0, 1], [1, 2], [1, 2, 3]):
            return (
                has_fractions
                and self.filled_counts[row] > len(numbers)
                and not self._count_recurring_labels(row)
            )
        return len(numbers) >= 10 and is_unordered_below

    def _parse_numbers(self, row: int) -> list[float]:
        cells = (self.cells[row][column] for column in self.column_kinds)
        return [float(cell) for cell in cells if re.fullmatch(r"\d+(\.\d+)?", cell)]

    def _count_recurring_labels(self, row: int) -> int:
        """Count the labels in `row` that recur lower in their column, as column names would not."""
        cells = self.cells[row]
        below = [other for other in self.cells[row + 1 :] if other != cells]
        labels = [
            (index, cell)
            for index, cell in enumerate(cells)
            if cell and index not in self.column_kinds
        ]
        columns = ((cell, {other[index] for other in below}) for index, cell in labels)
        # A survey's checkbox column repeats its own name in every row that is not blank.
        return sum(cell in values and values != {cell, ""} for cell, values in columns)

    def has_recurring_labels(self, row: int) -> bool:
        """Return True if at least half of the non-empty cells in `row` recur in their columns."""
        return self._count_recurring_labels(row) >= self.filled_counts[row] / 2

    def is_data_with_placeholders(self, row: int) -> bool:
        """Return True if `row` is data despite having words in place of numbers.

        Either one of its labels recurs below, or all of the words are placeholders like "absent".
        """
        cells = [self.cells[row][column] for column in self.column_kinds]
        words = [cell for cell in cells if classify_cell(cell) == "word"]
        return self._count_recurring_labels(row) > 0 or bool(
            words and all(map(_PLACEHOLDER.fullmatch, words))
        )

    def compute_header_score(self, row: int) -> float:
        """Score `row` as a header: the mean of its non-empty and distinct cell counts.

        Group titles repeat or leave gaps, and notes are penalized, so column names outscore both.
        """
        cells = self.cells[row]
        is_note = self.is_comment(row) or cells[0].endswith(":")
        return (self.filled_counts[row] + len(set(cells) - {""})) / 2 - (0.75 if is_note else 0)


def _is_monotonic(numbers: list[float]) -> bool:
    steps = [after - before for before, after in pairwise(numbers)]
    return all(step > 0 for step in steps) or all(step < 0 for step in steps)


def _are_years(numbers: list[float]) -> bool:
    return bool(numbers) and all(year.is_integer() and 1800 <= year <= 2100 for year in numbers)
