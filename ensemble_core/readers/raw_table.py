"""The untyped table that every file format's parser returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_core.tables.columns import compute_missing_mask, is_text, make_unique_names
from ensemble_core.tables.conversion_steps import PADDING, Cells
from ensemble_core.tables.notes import Notes
from ensemble_core.tables.recipe import Recipe

NO_ROWS_ERROR = "The file has a header but no rows of data below it."


@dataclass(frozen=True)
class RawTable:
    """The cells below the header, without empty rows and before type inference."""

    header: tuple[str, ...] | None  # verbatim; may be shorter than the columns
    columns: list[Cells]
    row_indices: np.ndarray  # each row's index in the file, from 0 after the skipped rows
    recipe: Recipe
    casts: tuple[str | None, ...] = ()
    decimal_point_columns: frozenset[int] = frozenset()  # known to use a decimal point
    category_columns: frozenset[int] = frozenset()  # numeric, but declared as categorical
    expected_width: int | None = None  # a row with cells beyond this was split wrongly
    short_rows: tuple[int, ...] = ()  # file indices of the rows that have too few cells
    source_columns: tuple[pd.Series, ...] = ()  # of a typed format, before `casts` were applied

    def get_row_number(self, row_index: int) -> int:
        """Return the 1-based spreadsheet row number of `row_index`, an element of `row_indices`."""
        return int(row_index) + self.recipe.skipped_rows + 1

    def get_row_texts(self, row: int) -> list[str]:
        """Return the stripped text of each cell in `row`, an index into the column arrays."""
        return [get_cell_text(cells, row) for cells in self.columns]

    def find_used_columns(self) -> list[int]:
        """Return the indices of the columns that have a name or at least one value."""
        named_indices = {
            index for index, name in enumerate(self.header or ()) if name.strip(PADDING)
        }
        columns = enumerate(self.columns)
        return [
            index
            for index, cells in columns
            if index in named_indices or not compute_missing_mask(cells).all()
        ]

    def assign_column_names(self, column_indices: Sequence[int], notes: Notes) -> dict[str, int]:
        """Return a mapping from a unique column name to each of `column_indices`.

        Unnamed columns are numbered by their order in `column_indices`, not in the file.
        """
        if self.header is None:
            return {
                f"column {number}": index for number, index in enumerate(column_indices, start=1)
            }
        raw_names = dict(enumerate(self.header))
        names = make_unique_names((raw_names.get(index, "") for index in column_indices), notes)
        return dict(zip(names, column_indices, strict=True))


def get_cell_text(cells: Cells, row: int) -> str:
    """Return `cells[row]` as stripped text, or "" if it is missing."""
    if is_text(cells):
        return (cells[row].as_py() or "").strip(PADDING)
    return "" if math.isnan(cells[row]) else f"{cells[row]:.15g}"
