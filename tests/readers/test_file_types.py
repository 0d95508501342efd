"""Compressed files, .ods, .xlsb, JSON, ARFF and Stata, and the file types that are rejected."""

import gzip
import io
import json
import struct
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ensemble_core as ec
from ensemble_core.analysis.evaluation.test_set import EvaluationLog
from ensemble_core.errors import InputError
from ensemble_core.readers import read_table
from ensemble_core.readers.formats.excel_sheets import list_sheet_names

SAMPLES = Path(__file__).parents[1] / "samples"
EXPECTED = pd.DataFrame(
    {"team": ["red", "red", "blue"], "size": [3, 5, 4], "score": [1.234, None, 0.3]}
)
CSV = EXPECTED.to_csv(index=False).encode()
LONG_ID = 1234567890123456789


def write_bytes(writer, **arguments):
    writer(file := io.BytesIO(), **arguments)
    return file.getvalue()


def build_zip(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in members.items():
            archive.writestr(path, content)
    return file.getvalue()


def replace_member(content, path, edit):
    archive = zipfile.ZipFile(io.BytesIO(content))
    members = {name: archive.read(name) for name in archive.namelist()}
    return build_zip(members | {path: edit(members[path])})


FILES = {
    "csv": CSV,
    "txt": b'"A title\non two lines"\n' + CSV.replace(b",", b";"),
    "xlsx": write_bytes(EXPECTED.to_excel, index=False),
    "ods": (SAMPLES / "teams.ods").read_bytes(),
    "xlsb": (SAMPLES / "teams.xlsb").read_bytes(),
    "parquet": EXPECTED.to_parquet(),
    "json": EXPECTED.to_json(orient="records", indent=2).encode("utf-8-sig"),
    "jsonl": EXPECTED.to_json(orient="records", lines=True).encode("utf-16"),
    "arff": b"% Teams\r\n@RELATION t\r\n@ATTRIBUTE team {red,blue}\r\n@attribute size integer\r\n"
    b"@attribute score real\r\n\r\n@data\r\nred,3,1.234\r\n% it's\r\nred,5,?\r\nblue,4,0.3\r\n",
    "dta": write_bytes(EXPECTED.to_stata, write_index=False, version=118),
    "old.dta": write_bytes(EXPECTED.to_stata, write_index=False, version=114),
}
COMPRESSORS = {
    "plain": lambda content, suffix: content,
    "gzip": lambda content, suffix: gzip.compress(content),
    "zip": lambda content, suffix: build_zip({f"data/teams.{suffix}": content}),
}


@pytest.mark.parametrize("compression", COMPRESSORS)
@pytest.mark.parametrize("suffix", FILES)
def test_every_format_gives_the_same_table_plain_or_compressed(read_verified, suffix, compression):
    table = read_verified(COMPRESSORS[compression](FILES[suffix], suffix))
    pd.testing.assert_frame_equal(table.frame, EXPECTED)


@pytest.mark.parametrize("name", ["heart.jsonl.gz", "heart.zip"])
def test_the_exported_script_runs_on_a_compressed_file(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lines = ec.load_dataset("heart").frame.to_json(orient="records", lines=True).encode()
    Path(name).write_bytes(COMPRESSORS["zip" if name.endswith("zip") else "gzip"](lines, "jsonl"))
    model = ec.fit(ec.make_problem(ec.read_table(name)), "decision_tree")
    exec(ec.export_script(model, EvaluationLog()), {})
    assert f"Validation accuracy: {model.validation_score:.4f}" in capsys.readouterr().out


def test_zip_member_is_selected_by_sheet_option(read_verified):
    members = {"README.txt": b"Read me. " * 99, "test.csv": b"a,b\n1,2\n", "train.csv": CSV}
    content = build_zip(members | {"__MACOSX/._train.csv": bytes(999), "plot.png": bytes(999)})
    table = read_verified(content)
    assert (table.recipe.sheet, table.recipe.sheets) == ("train.csv", ("test.csv", "train.csv"))
    assert list_sheet_names(content) == table.recipe.sheets
    assert table.notes == ('Read "train.csv". The archive also has "test.csv".',)
    assert list(read_verified(content, sheet="test.csv").frame) == ["a", "b"]
    with pytest.raises(InputError, match=r'choose "test\.csv" and "train\.csv"'):
        read_table(content, sheet="absent.csv")


def test_unreadable_default_member_error_suggests_sheet_option():
    content = build_zip({"about.txt": b"It is a survey.\nWe ran it in May.\n" * 9, "t.csv": CSV})
    with pytest.raises(InputError, match=r'In "about\.txt".* chosen as the sheet'):
        read_table(content)


@pytest.mark.parametrize("compression", COMPRESSORS)
@pytest.mark.parametrize("suffix", ["ods", "xlsb"])
def test_compressed_workbook_sheet_can_be_selected(read_verified, suffix, compression):
    content = COMPRESSORS[compression](FILES[suffix], suffix)
    assert list_sheet_names(content) == ("Data", "More")
    assert list(read_verified(content, sheet="More").frame) == ["a", "b"]


def build_ods(rows):
    def edit(xml):
        start, end = xml.index(b"<table:table-row"), xml.index(b"</table:table>")
        return xml[:start] + rows.encode() + xml[end:]

    return replace_member(FILES["ods"], "content.xml", edit)


def build_ods_row(*cells, repeat=1):
    start = f'<table:table-row table:number-rows-repeated="{repeat}">'
    return f"{start}{''.join(cells)}</table:table-row>"


def build_ods_cell(text, attributes=""):
    start = f'<table:table-cell office:value-type="string" {attributes}>'
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


def test_ods_fills_merged_cells_and_ignores_empty_padding(read_verified):
    padding = '<table:table-cell table:number-columns-repeated="16382"/>'
    merged = build_ods_cell("red", 'table:number-rows-spanned="2"')
    rows = [
        build_ods_row(build_ods_cell("team"), build_ods_cell("size"), padding),
        build_ods_row(merged, build_ods_cell("3"), padding),
        build_ods_row("<table:covered-table-cell/>", build_ods_cell("5"), padding),
        build_ods_row(padding, repeat=1_048_573),
    ]
    frame = read_verified(build_ods("".join(rows)), sheet="Data").frame
    assert frame.to_dict("list") == {"team": ["red", "red"], "size": [3, 5]}


def build_sparse_xlsb():
    row = b"\x00\x19" + struct.pack("<I", 1_000_000) + bytes(21)
    cell = b"\x05\x10" + struct.pack("<IId", 9000, 0, 1.0)
    end_of_rows = b"\x92\x01\x00"
    return replace_member(
        FILES["xlsb"],
        "xl/worksheets/sheet1.bin",
        lambda sheet: sheet.replace(end_of_rows, row + cell + end_of_rows),
    )


WIDE_ODS_CELL = build_ods_cell("1", 'table:number-columns-repeated="100"')
OVERSIZED = {
    "gzip": lambda: gzip.compress(CSV * 50_000),
    "zip": lambda: build_zip({"a.csv": CSV * 50_000}),
    "ods cells": lambda: build_ods(build_ods_row(WIDE_ODS_CELL, repeat=100_000)),
    "ods text": lambda: build_ods(build_ods_row(build_ods_cell("x" * 9000), repeat=9000)),
    "xlsb": build_sparse_xlsb,
    "json keys": lambda: json.dumps([{"a": {f"k{n}": 1}} for n in range(5000)]).encode(),
    "stata": lambda: write_bytes(pd.DataFrame({"a": np.ones(99_999, "i1")}).to_stata),
    "arff": lambda: FILES["arff"] + b"red,3,1\n" * 50_000,
}


@pytest.mark.parametrize("build", OVERSIZED.values(), ids=OVERSIZED)
def test_unpacked_limit_applies_to_every_format(monkeypatch, build):
    monkeypatch.setenv("ENSEMBLE_MAX_UNPACKED_MB", "1")
    with pytest.raises(InputError, match="ENSEMBLE_MAX_UNPACKED_MB"):
        read_table(build())


def test_json_keeps_long_integers_and_flattens_nested_objects(read_verified):
    records = [
        {"id": LONG_ID, "ok": True, "zip": "00501", "home": {"city": "Łódź"}, "mass": 1e-7},
        {"id": None, "ok": False, "zip": "98101", "home": {"city": "Ulm"}},
    ]
    frame = read_verified(json.dumps(records, ensure_ascii=False)).frame
    assert frame.iloc[0].to_dict() == {
        **{"id": str(LONG_ID), "ok": "True", "zip": "00501"},
        **{"mass": 1e-7, "home.city": "Łódź"},
    }
    assert frame.iloc[1].isna().tolist() == [True, False, False, True, False]


@pytest.mark.parametrize("quote", "'\"")
def test_arff_parses_strings_dates_quotes_and_integer_labels(read_verified, quote):
    table = read_verified(
        "@relation r\n@attribute 'full name' string\n@attribute day date 'yyyy-MM-dd'\n"
        "@attribute grade {1, 2, 3}\n@data\nZoë, 2024-03-04, 1\n"
        "'O\\'Neil, 5%', 2024-03-05, 3\n".replace("'", quote).replace(f"\\{quote}", "\\'")
    )
    assert table.frame["full name"].tolist() == ["Zoë", "O'Neil, 5%"]
    assert (table.roles["day"], table.roles["grade"]) == ("date", "category")


def test_stata_parses_value_labels_and_dates(read_verified):
    source = pd.DataFrame({"sex": [1, 2], "day": pd.to_datetime(["2024-03-04", None])})
    labels = {"sex": {1: "male", 2: "female"}}
    frame = read_verified(
        write_bytes(source.to_stata, write_index=False, value_labels=labels)
    ).frame
    assert frame.iloc[0].tolist() == ["male", pd.Timestamp(2024, 3, 4)]


def test_parquet_reads_int96_dates_beyond_2262(read_verified):
    days = pd.to_datetime(["2024-03-04", "9999-12-31"]).as_unit("us")
    table = pa.table({"valid to": days, "n": [1, 2]})
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    content = write_bytes(lambda file: pq.write_table(table, file, **options))
    assert read_verified(content).frame["valid to"].tolist() == days.tolist()


def test_parquet_preserves_nullable_long_integers(read_verified):
    table = pa.table({"id": [LONG_ID, None, LONG_ID + 1], "n": [1, None, 2]})
    frame = read_verified(write_bytes(lambda file: pq.write_table(table, file))).frame
    assert frame.dropna().to_dict("list") == {"id": [str(LONG_ID), str(LONG_ID + 1)], "n": [1, 2]}


def write_tar(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("empty.csv"))


REJECTED = {
    "sav": (b"$FL2@(#) IBM SPSS STATISTICS" + bytes(200), r"SPSS.*Save As.*csv"),
    "sas7bdat": (bytes(12) + bytes.fromhex("c2ea8160b31411cf") + bytes(200), "SAS.*DBMS=CSV"),
    "xpt": (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "SAS.*DBMS=CSV"),
    "tar.gz": (write_bytes(write_tar), "Unpack it"),
    "nested gzip": (gzip.compress(gzip.compress(CSV)), "Unpack it"),
    "truncated gzip": (gzip.compress(CSV)[:-12], "damaged"),
    "docx": (build_zip({"word/document.xml": b"<a/>"}), r"no table.*word/document\.xml"),
    "json by column": (EXPECTED.to_json().encode(), 'one object.*orient="records"'),
    "json arrays": (b"[[1, 2], [3, 4]]", "without column names"),
    "broken json": (b'{"a": 1}\n{"a": 2}\n{"a": \n', "line 3"),
    "deep json": (b"[" * 200_000, "nested too deeply"),
    "sparse arff": (b"@relation r\n@attribute a real\n@data\n{0 1}\n", "sparse"),
    "ragged arff": (FILES["arff"] + b"red,1,2,3\n", "extra values"),
    "truncated dta": (FILES["dta"][:500], "Stata.*damaged"),
}


@pytest.mark.parametrize(("content", "expected_message"), REJECTED.values(), ids=REJECTED)
def test_unsupported_file_error_names_cause_and_remedy(content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_table(content)
