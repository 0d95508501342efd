"""The vectorized workbook code agrees with its cell-by-cell definition."""

import datetime
import io
import re
from itertools import product

import numpy as np
import openpyxl
import pytest

from ensemble_core.errors import InputError
from ensemble_core.readers import read_table
from ensemble_core.readers.formats.csv_chunks import _iter_chunk_spans
from ensemble_core.readers.formats.excel_cells import convert_column, format_cell
from ensemble_core.readers.formats.excel_limits import _make_greater_pattern


def save_workbook(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_column_text_equals_text_of_each_cell():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=5000) * 10.0 ** rng.integers(-9, 22, 5000)
    other_cells = ["", "a", " 1", True, 7, -0.0, 1e-4, 1e9, datetime.date(2024, 1, 2)]
    cells = [*numbers.tolist(), *numbers.round(2).tolist(), *numbers.round().tolist(), *other_cells]
    column = convert_column(np.array(cells, object), keep_text=False)
    assert column.cells.to_pylist() == [format_cell(cell) or None for cell in cells]


def test_numeric_columns_keep_every_digit(read_verified):
    numbers = np.random.default_rng(0).normal(size=50) * 10.0 ** np.linspace(-9, 9, 50)
    numbers = [float(f"{number:.16g}") for number in numbers]  # as openpyxl writes them
    book = openpyxl.Workbook()
    book.active.append(["number", "count", "sparse", "amount"])
    for index, number in enumerate(numbers):
        book.active.append([number, index % 7, index % 3 or None, f"{index + 1},250"])
    table = read_verified(save_workbook(book))
    assert table.frame["number"].tolist() == numbers
    assert table.frame.dtypes.tolist() == ["float64", "int64", "float64", "int64"]
    assert (table.frame["sparse"].count(), table.frame["amount"][0], table.notes[1:]) == (
        33,
        1250,
        (),
    )


@pytest.mark.parametrize("numeral", ["0", "9", "19", "90", "457", "999"])
def test_greater_pattern_matches_exactly_the_greater_numbers(numeral):
    pattern = re.compile(_make_greater_pattern(numeral, "0", "9"))
    matches = [number for number in range(1200) if pattern.fullmatch(str(number))]
    assert matches == list(range(int(numeral) + 1, 1200))


def test_wide_cell_far_from_end_of_sheet_counts_toward_limit(monkeypatch):
    book = openpyxl.Workbook()
    for row, column in product(range(1, 2001), (1, 2)):
        book.active.cell(row, column, row)
    book.active.cell(5, 500, 1)
    content = save_workbook(book)
    monkeypatch.setenv("ENSEMBLE_MAX_UNPACKED_MB", "10")
    monkeypatch.setattr("ensemble_core.readers.formats.excel_sheets.CalamineWorkbook", None)
    with pytest.raises(InputError, match="ENSEMBLE_MAX_UNPACKED_MB"):
        read_table(content)


def test_csv_chunk_count_does_not_grow_with_column_count():
    def count_chunks(column_count):
        data = (b"0.123," * column_count + b"\n") * 600
        return len(list(_iter_chunk_spans(data, 0, column_count)))

    assert count_chunks(10_000) == count_chunks(1000)
