"""`predict_file` applies the training file's read options and preserves every row and cell."""

import csv
import gzip
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ensemble_core as ec
from ensemble_core.tables.conversion_steps import MaskValues

SAMPLES_DIRECTORY = Path(__file__).parents[1] / "samples"
FIRMS = "firm,staff,sales,y\n" + "".join(f"F{n},{n % 9},{n * 3},{n % 9 * 2}\n" for n in range(60))
TOWNS = "town,size,y\n" + "Łódź,1,a\nPlzeň,1,b\nGyőr,2,c\n" * 20


def fit_tree(content, **overrides):
    content = content.encode() if isinstance(content, str) else content
    table = ec.read_table(content, **overrides)
    return ec.fit(ec.make_problem(table, "y", train_size=1.0), "decision_tree")


def export_rows(predictions):
    return list(csv.reader(io.StringIO(ec.export_csv(predictions.frame).decode("utf-8-sig"))))


def build_workbook(**sheets):
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False)
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8", "utf-16"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_training_encoding_is_used_unless_file_is_unicode(encoding, compress):
    model = fit_tree(TOWNS.encode("cp1250"), encoding="cp1250")
    frame = ec.predict_file(model, compress(TOWNS.encode(encoding))).frame
    assert frame["town"][:3].tolist() == ["Łódź", "Plzeň", "Győr"]
    assert frame["predicted y"].tolist() == frame["y"].tolist()


def test_encoding_argument_overrides_training_encoding():
    frame = ec.predict_file(fit_tree(TOWNS), TOWNS.encode("cp1250"), encoding="cp1250").frame
    assert frame["predicted y"].tolist() == frame["y"].tolist()


def test_training_separator_and_header_row_apply_to_second_file():
    content = "a:b:c\n" + TOWNS.replace(",", ":")
    model = fit_tree(content, separator=":", header_row=2)
    assert ec.predict_file(model, content.encode()).frame["predicted y"].tolist() == [*"abc"] * 20


def test_sheet_defaults_to_training_sheet_and_can_be_overridden():
    firms = pd.read_csv(io.StringIO(FIRMS))
    content = build_workbook(Old=firms, Current=firms[:40], New=firms[:3])
    model = fit_tree(content, sheet="Current")
    assert len(ec.predict_file(model, content).frame) == 40
    assert len(ec.predict_file(model, content, sheet="New").frame) == 3
    assert len(ec.predict_file(model, build_workbook(Other=firms[:5])).frame) == 5
    with pytest.raises(ec.InputError, match='no sheet "Absent"'):
        ec.predict_file(model, content, sheet="Absent")
    with pytest.raises(ec.InputError, match=r"lacks a column .*: sales"):
        ec.predict_file(model, build_workbook(Other=firms.drop(columns="sales")))


def test_blank_cells_match_training_category_na():
    model = fit_tree("veneer,y\n" + "None,a\nNone,a\nNA,b\nStone,c\n" * 20)
    predictions = ec.predict_file(model, b"veneer,n\nNone,1\n,2\nStone,3\n")
    assert predictions.frame["predicted y"].tolist() == ["a", "b", "c"]
    assert predictions.notes == ('Matched blanks in "veneer" to "NA", as in training.',)
    assert predictions.frame["veneer"].isna().tolist() == [False, True, False]


def build_parquet(columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


LONG_IDS = {"id": [1234567890123456789, None], "staff": [1, None], "sales": [3, 6]}


@pytest.mark.parametrize(
    "source",
    [
        b"id,staff,sales\n1234567890123456789,1,3\n,,6\n",
        b'[{"id": 1234567890123456789, "staff": 1, "sales": 3}, {"id": null, "sales": 6}]',
        build_parquet(LONG_IDS),
        pd.DataFrame({name: pd.array(cells, "Int64") for name, cells in LONG_IDS.items()}),
    ],
    ids=["csv", "json", "parquet", "frame"],
)
def test_long_ids_with_null_keep_every_digit(source):
    _, *rows = export_rows(ec.predict_file(fit_tree(FIRMS), source))
    assert [row[:3] for row in rows] == [["1234567890123456789", "1", "3"], ["", "", "6"]]


@pytest.mark.parametrize(
    ("footer", "last_firm"),
    [
        ("Total,7,50\n", "Total"),
        ("Total,,50\n", "Total"),
        ("Total,7,50\nSource: the register\n", "Total"),
        ("Total,6,60\n", "Eni"),
        ("Total,6,60\nAverage,2,20\n", "Eni"),
    ],
)
def test_total_row_is_skipped_only_if_it_contains_column_sums(footer, last_firm):
    content = f"firm,staff,sales\nShell,1,10\nBP,2,20\nEni,3,30\n{footer}".encode()
    firms = ec.predict_file(fit_tree(FIRMS), content).frame["firm"].tolist()
    assert firms == list(dict.fromkeys(["Shell", "BP", "Eni", last_firm]))


@pytest.mark.parametrize("as_frame", [False, True])
def test_output_preserves_original_cell_text(as_frame):
    rows = [["F", "3", "1.50"]] * 9 + [["G", "<0.5", "n/a"], ["H", "-999", "1e1"], ["I", "04", "6"]]
    frame = pd.DataFrame(rows, columns=["firm", "staff", "sales"])
    source = frame if as_frame else frame.to_csv(index=False).encode()
    predictions = ec.predict_file(fit_tree(FIRMS, missing_codes=[-999]), source)
    assert [row[:3] for row in export_rows(predictions)[1:]] == rows
    assert predictions.features["sales"].fillna(-1).tolist()[-4:] == [1.5, -1, 10, 6]
    assert np.isnan(predictions.features["staff"][10])  # a declared code covers every column


def test_column_missing_code_does_not_apply_to_other_columns():
    table = ec.read_table(FIRMS.encode())
    staff = replace(table.recipe.columns["staff"], steps=(MaskValues((99.0,)),))
    recipe = replace(table.recipe, columns={**table.recipe.columns, "staff": staff})
    model = ec.fit(ec.make_problem(replace(table, recipe=recipe), "y"), "decision_tree")
    features = ec.predict_file(model, b"staff,sales\n99,99\n1,3\n").features
    assert features.isna().to_numpy().tolist() == [[True, False], [False, False]]


def test_rows_beyond_training_range_get_note_and_flag():
    table = ec.read_table(SAMPLES_DIRECTORY / "second_file/beyond_range.csv")
    model = ec.fit(ec.make_problem(table, "sales"), "random_forest", n_estimators=5)
    predictions = ec.predict_file(model, SAMPLES_DIRECTORY / "second_file/beyond_range_new.csv")
    flags, customers = predictions.frame["beyond training range"], model.problem.train["customers"]
    is_beyond = predictions.features["customers"] > customers.max()
    assert is_beyond.any() and flags.str.contains("customers").tolist() == is_beyond.tolist()
    assert f"customers ({customers.min()} to {customers.max()})" in predictions.notes[-1]
    assert "cannot extrapolate" in predictions.notes[-1]
    in_range = ec.predict_file(model, model.problem.train)
    assert in_range.notes == () and "beyond training range" not in in_range.frame


def test_range_flag_lists_out_of_range_columns_per_row():
    predictions = ec.predict_file(fit_tree(FIRMS), b"staff,sales\n0,177\n9,3\n-1,178\n,-1\n")
    flags = predictions.frame["beyond training range"].fillna("").tolist()
    assert flags == ["", "staff", "staff and sales", "sales"]
    assert predictions.notes[-1].startswith("3 of 4 rows are beyond the training range of staff")
