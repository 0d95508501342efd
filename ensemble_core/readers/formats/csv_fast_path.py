"""Decide which numbers pandas can parse, since its parser is many times faster than ours."""

import re
from dataclasses import replace
from itertools import chain

import numpy as np

from ensemble_core.readers.inference.numbers import MAX_INVALID_FRACTION
from ensemble_core.readers.options import ReadOptions
from ensemble_core.tables.columns import is_number
from ensemble_core.tables.conversion_steps import Cells
from ensemble_core.tables.recipe import Recipe

_POINT_OR_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_POINT_NUMBER = re.compile(r"-?\d*\.\d+")
_DECIMAL_COMMA_NUMBER = re.compile(r"-?(0,\d+|\d+,(\d\d?|\d{4,}))")
_MISSING_MARKERS = ("NA", "?", "N/A", "n/a", "NULL", "null", "NaN", "nan", "#N/A", "-", ".", "..")
_MAX_SAMPLE_CELLS = 4000


def find_ambiguous_text_columns(sample_rows: list[list[str]], recipe: Recipe) -> set[int]:
    """Return the indices of the columns to keep as text, because 3.750 may mean 3750 in them."""
    if recipe.separator != ";":
        return set()
    point_cells = [
        (index, cell) for index, cell in _sample_cells(sample_rows) if _POINT_NUMBER.fullmatch(cell)
    ]
    is_ambiguous = all(_POINT_OR_THOUSANDS.fullmatch(cell) for _, cell in point_cells)
    return {index for index, _ in point_cells} if is_ambiguous else set()


def find_ambiguous_float_columns(columns: list[Cells]) -> set[int]:
    """Return the indices of the float columns whose point may be a thousands separator."""

    def has_decimal_point(numbers: np.ndarray) -> bool:
        magnitudes = np.abs(numbers[np.isfinite(numbers)])
        is_unambiguous = (magnitudes < 1) | (magnitudes != magnitudes.clip(max=1000).round(3))
        return bool(
            np.count_nonzero(is_unambiguous & (magnitudes != np.trunc(magnitudes)))
            > MAX_INVALID_FRACTION * len(magnitudes)
        )

    float_indices = (
        index for index, cells in enumerate(columns) if is_number(cells) and cells.dtype == "f8"
    )
    return {index for index in float_indices if not has_decimal_point(columns[index])}


def configure_fast_path(
    recipe: Recipe, sample_rows: list[list[str]], options: ReadOptions
) -> Recipe:
    """Return `recipe` with the decimal mark and missing-value marker that pandas should parse.

    Both are detected from `sample_rows`, the first data rows.
    """
    cells = {cell for _, cell in _sample_cells(sample_rows)}
    marker = min(
        set(_MISSING_MARKERS).intersection(chain(*sample_rows)),
        key=_MISSING_MARKERS.index,
        default=None,
    )
    marker_columns = {
        index for row in sample_rows for index, cell in enumerate(row) if cell == marker
    }
    other_cells = {
        cell for index, cell in _sample_cells(sample_rows) if index in marker_columns
    } - {marker, ""}
    is_among_numbers = all(re.fullmatch(r"[-+\d.,eE]+", cell) for cell in other_cells)
    has_decimal_comma = (
        recipe.separator != ","
        and options.decimal != "."
        and any(_DECIMAL_COMMA_NUMBER.fullmatch(cell) for cell in cells if "," in cell)
    )
    has_decimal_point = has_decimal_comma and any(
        _POINT_NUMBER.fullmatch(cell) and not _POINT_OR_THOUSANDS.fullmatch(cell) for cell in cells
    )
    return replace(
        recipe,
        parsed_marker=marker if other_cells and is_among_numbers else None,
        parsed_decimal="," if has_decimal_comma and not has_decimal_point else ".",
    )


def _sample_cells(sample_rows: list[list[str]]) -> list[tuple[int, str]]:
    """Return (column index, cell) pairs from the first rows, about `_MAX_SAMPLE_CELLS` at most."""
    rows = (
        sample_rows[: max(2, _MAX_SAMPLE_CELLS // max(1, *map(len, sample_rows)))]
        if sample_rows
        else []
    )
    return [(index, cell) for row in rows for index, cell in enumerate(row)]
