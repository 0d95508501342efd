"""`InputError.option` names the option of `read_table` that may fix a reader error."""

import io
import pickle
import zipfile

import openpyxl
import pytest

import ensemble_core as ec

CSV = b"x,y\n1,2\n3,5\n4,1\n"
ROWS = [["x", "y"], [1, 2], [3, 5]]


def build_xlsx(hidden_sheet=None, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name == hidden_sheet else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def build_zip(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)
    return file.getvalue()


WORKBOOK = build_xlsx(data=ROWS, blank=[], header=ROWS[:1], narrow=[["x"], [1], [2]])
ARCHIVE = build_zip(data=CSV, pdf=b"%PDF-1.7\n", header=b"x,y\n")
CASES = {
    "wrong encoding": (b"x,y\n\xe9,1\n", {"encoding": "utf-8"}, "encoding"),
    "undetected encoding": (CSV + b"\x01\x02\x03\x04,1\n" * 9, {}, "encoding"),
    "invalid separator": (CSV, {"separator": "ab"}, "separator"),
    "one text column": (CSV, {"separator": ";"}, "separator"),
    "only separators": (b",,\n,,\n", {}, "separator"),
    "extra cell": (CSV + b"1,2,3\n" + CSV[4:], {}, "separator"),
    "extra header word": (b"first name  age\nAnn  3\nBob  4\nCy  5\n", {}, "separator"),
    "negative header row": (CSV, {"header_row": -1}, "header_row"),
    "header row out of range": (CSV, {"header_row": 99}, "header_row"),
    "no data rows": (b"x,y\n", {}, "header_row"),
    "only repeated headers": (b"x,y\n" * 3, {"header_row": 1}, "header_row"),
    "unknown sheet": (WORKBOOK, {"sheet": "absent"}, "sheet"),
    "empty sheet": (WORKBOOK, {"sheet": "blank"}, "sheet"),
    "sheet without data rows": (WORKBOOK, {"sheet": "header"}, "sheet"),
    "sheet with one column": (WORKBOOK, {"sheet": "narrow"}, "sheet"),
    "hidden sheet": (build_xlsx(blank=[], data=ROWS, hidden_sheet="data"), {}, "sheet"),
    "unknown member": (ARCHIVE, {"sheet": "absent.csv"}, "sheet"),
    "unsupported member": (ARCHIVE, {"sheet": "pdf.csv"}, "sheet"),
    "member without data rows": (ARCHIVE, {"sheet": "header.csv"}, "header_row"),
    "empty file": (b"", {}, None),
    "empty workbook": (build_xlsx(blank=[]), {}, None),
    "only sheet with one column": (build_xlsx(narrow=[["x"], [1], [2]]), {}, None),
    "pdf": (b"%PDF-1.7\n", {}, None),
    "prose": (b"Trees split the data. They are simple.\nForests average many trees.\n", {}, None),
}


@pytest.mark.parametrize(("content", "overrides", "expected_option"), CASES.values(), ids=CASES)
def test_reader_error_names_option(content, overrides, expected_option):
    with pytest.raises(ec.InputError) as raised:
        ec.read_table(content, **overrides)
    assert raised.value.option == expected_option


def test_predict_file_preserves_error_option():
    model = ec.fit(ec.make_problem(ec.load_dataset("iris")), "decision_tree")
    with pytest.raises(ec.InputError, match="no rows") as raised:
        ec.predict_file(model, b"x,y\n")
    assert raised.value.option == "header_row"


def test_pickling_preserves_error_option():
    error = pickle.loads(pickle.dumps(ec.InputError("No such sheet.", option="sheet")))
    assert (str(error), error.option) == ("No such sheet.", "sheet")
