"""Excel workbooks, Parquet files and DataFrames."""

import datetime
import io
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from ensemble_core.errors import InputError
from ensemble_core.readers import read_table

ROWS = [["team", "size", "score"], ["red", 3, 1.234], ["red", 5, "n/a"], ["blue", 4, 0.1 + 0.2]]
EXPECTED = pd.DataFrame(
    {"team": ["red", "red", "blue"], "size": [3, 5, 4], "score": [1.234, None, 0.3]}
)


def build_xlsx(sheets, merged_ranges=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged_ranges:
            sheet.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_xlsx_title_margins_merged_cells_and_total_are_handled(read_verified):
    rows = [[], ["Results"], [], *ROWS, [], ["Total", 12, None], ["Source: the club"]]
    content = build_xlsx({"Data": [[None, *row] for row in rows]}, merged_ranges=["B2:D2", "B5:B6"])
    table = read_verified(content)
    pd.testing.assert_frame_equal(table.frame, EXPECTED)
    assert table.recipe.header_row == 4
    assert "1 merged cell" in " ".join(table.notes)


def test_merged_two_row_header_is_parsed(read_verified):
    rows = [["team", "Measures", None], [None, "size", "score"], *ROWS[1:]]
    pd.testing.assert_frame_equal(
        read_verified(build_xlsx({"S": rows}, ["A1:A2", "B1:C1"])).frame, EXPECTED
    )


def test_xls_workbook_is_read(read_verified):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for (row, column), cell in np.ndenumerate(np.array(ROWS, dtype=object)):
        sheet.write(row, column, cell)
    book.save(file := io.BytesIO())
    pd.testing.assert_frame_equal(read_verified(file.getvalue()).frame, EXPECTED)


def test_cover_sheet_is_skipped_and_any_sheet_is_selectable(read_verified):
    cover = [["Club report"], ["Author", "Ann"], ["Contact", "Bob"]]
    content = build_xlsx({"Blank": [], "Cover": cover, "Data": ROWS, "More": [["a", "b"], [1, 2]]})
    recipe = read_verified(content).recipe
    assert (recipe.sheet, recipe.sheets) == ("Data", ("Blank", "Cover", "Data", "More"))
    assert list(read_verified(content, sheet="More").frame) == ["a", "b"]
    for sheet in ("Blank", "Absent"):
        with pytest.raises(InputError, match="sheet"):
            read_table(content, sheet=sheet)


def test_typed_workbook_cells_are_converted(read_verified):
    noon = datetime.datetime(2024, 3, 4, 12, 30)
    rows = [["day", "ok", "mass", "zip"], [noon, True, 1.234, "00501"]]
    rows += [[noon.date(), False, "2,5", "98101"], ["31/01/2024", True, "3,5", 10001]]
    assert read_verified(build_xlsx({"S": rows})).frame.to_dict("list") == {
        "day": [noon, pd.Timestamp(2024, 3, 4), pd.Timestamp(2024, 1, 31)],
        "ok": ["True", "False", "True"],
        "mass": [1.234, 2.5, 3.5],
        "zip": ["00501", "98101", "10001"],
    }


def test_formula_errors_are_missing_and_counted(read_verified):
    table = read_verified(
        build_xlsx({"S": [*ROWS, ["red", "#DIV/0!", 2], ["#N/A"] * 3, ["blue", 1, 2]]})
    )
    assert table.frame["size"].isna().tolist() == [False, False, False, True, False]
    assert "4 formula errors" in table.notes[0]


def test_damaged_workbook_is_rejected():
    content = bytearray(build_xlsx({"S": ROWS}))
    content[len(content) // 3 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 3)
    with pytest.raises(InputError, match="cannot be opened"):
        read_table(bytes(content))


TYPED_FRAME = pd.DataFrame(
    {
        "kind": pd.Categorical(["a", None]),
        "grade": pd.Categorical([3, 5]),
        "money": [Decimal("1.10"), None],
        "small": np.array([1, 2], dtype="uint8"),
        "single": np.array([0.5, np.inf], dtype="float32"),
        "gaps": pd.array([1, None], dtype="Int64"),
        "flag": [True, None],
        "zoned": pd.to_datetime(["2024-03-04 10:00", None]).tz_localize("Asia/Tokyo"),
        "day": [datetime.date(2024, 3, 4), None],
        "wait": pd.to_timedelta(["90s", None]),
        "nested": [{"k": "v"}, None],
        "written": ["1,5", "?"],
        "nothing": [None, None],
    },
    index=pd.Index(["r1", "r2"], name="key"),
)


def test_parquet_columns_of_every_type_are_converted(read_verified):
    frame = read_verified(TYPED_FRAME.to_parquet(row_group_size=1)).frame
    assert frame.iloc[0].tolist()[:-1] == [
        *("r1", "a", 3, 1.1, 1, 0.5, 1, "True"),
        *(pd.Timestamp(2024, 3, 4, 10), pd.Timestamp(2024, 3, 4), 90, "{'k': 'v'}", 1.5),
    ]
    assert frame.iloc[1].dropna().to_dict() == {"key": "r2", "grade": 5, "small": 2}
    assert set(map(str, frame.dtypes)) == {"str", "int64", "float64", "datetime64[us]"}


def test_damaged_parquet_raises_only_input_error():
    original, rejected_count = TYPED_FRAME.assign(lists=[[1], []]).to_parquet(), 0
    for seed in range(150):
        rng, content = np.random.default_rng(seed), bytearray(original)
        content[rng.integers(8, len(content))] = rng.integers(256)
        try:
            read_table(bytes(content))
        except InputError:
            rejected_count += 1
    assert rejected_count > 10


def test_parquet_unnamed_index_is_dropped(read_verified):
    pd.testing.assert_frame_equal(
        read_verified(EXPECTED.set_axis([7, 2, 4]).to_parquet()).frame, EXPECTED
    )


def test_dataframe_and_its_parquet_file_give_same_table(assert_code_reads_table):
    table = read_table(TYPED_FRAME)
    declared_roles = {
        "grade": "category"
    }  # pandas reads a file's categories of integers as integers
    assert table.digest == read_table(TYPED_FRAME.to_parquet(), roles=declared_roles).digest
    assert_code_reads_table(table, table.frame.to_csv(index=False).encode(), list(table.frame)[:-1])
