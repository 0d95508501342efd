"""Input that exceeds a size limit is rejected before it exhausts memory."""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ensemble_core.errors import InputError
from ensemble_core.readers import read_table

FRAME = pd.DataFrame(np.arange(40).reshape(10, 4) % 7, columns=list("abcd"))
MEMORY_LIMITED_SCRIPT = """
import resource, sys
from ensemble_core.errors import InputError
from ensemble_core.readers import read_table

resource.setrlimit(resource.RLIMIT_DATA, (1500 * 2**20,) * 2)
for path in sys.argv[1:]:
    try:
        print(read_table(path).frame.shape)
    except InputError as error:
        print(error)
"""


def write_bytes(write):
    write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("limit", [("ROWS", 10), ("COLUMNS", 4)])
@pytest.mark.parametrize("writer", [FRAME.to_csv, FRAME.to_excel, FRAME.to_parquet])
def test_limit_is_exact_in_every_format(monkeypatch, writer, limit):
    content, variable = (
        write_bytes(lambda file: writer(file, index=False)),
        f"ENSEMBLE_MAX_{limit[0]}",
    )
    monkeypatch.setenv(variable, str(limit[1]))
    assert read_table(content).frame.shape == (10, 4)
    monkeypatch.setenv(variable, str(limit[1] - 1))
    with pytest.raises(InputError, match=variable):
        read_table(content)


def write_sparse_workbook(file):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active.cell(1_000_000, 9000).value = 1
    book.save(file)


def write_oversized_workbook(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", "")
        with archive.open("xl/sharedStrings.xml", "w") as member:
            for _ in range(101):
                member.write(bytes(2**20))


def write_shared_string_workbook(file):
    """Write a workbook in which 100,000 cells reference one long shared string."""
    sheet = "xl/worksheets/sheet1.xml"
    row = '<row><c t="s"><v>0</v></c><c t="s"><v>0</v></c></row>'
    with (
        zipfile.ZipFile(io.BytesIO(write_bytes(FRAME.to_excel))) as source,
        zipfile.ZipFile(file, "w") as output,
    ):
        for name in set(source.namelist()) - {sheet, "xl/sharedStrings.xml"}:
            output.writestr(name, source.read(name))
        output.writestr(sheet, f"<worksheet><sheetData>{row * 50_000}</sheetData></worksheet>")
        output.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'x' * 32_000}</t></si></sst>")


def write_dictionary_parquet(file):
    column = pa.DictionaryArray.from_arrays(np.zeros(100_000, dtype="int32"), ["x" * 100_000])
    pq.write_table(pa.table({"a": column, "b": column}), file, store_schema=False)


OVERSIZED_WRITERS = {
    "FILE_MB": [lambda file: file.truncate(3 * 2**30)],
    "ROWS": [lambda file: file.write(b"a,b\n" + b"1,2\n" * 3_000_000)],
    "COLUMNS": [lambda file: file.write(b"a," * 5_000_000 + b"\n" + b"1,2\n" * 200)],
    "UNPACKED_MB": [
        lambda file: file.write(b"a," * 9000 + b"\n" + b"1,2\n" * 1_000_000),
        write_sparse_workbook,
        write_oversized_workbook,
        write_shared_string_workbook,
        write_dictionary_parquet,
    ],
}


@pytest.mark.skipif(sys.platform != "linux", reason="requires Linux's RLIMIT_DATA")
def test_oversized_files_are_rejected_within_memory_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("ENSEMBLE_MAX_UNPACKED_MB", "100")
    cases = [(limit, write) for limit, writers in OVERSIZED_WRITERS.items() for write in writers]
    paths = [tmp_path / str(index) for index in range(len(cases))]
    for path, (_, write) in zip(paths, cases, strict=True):
        with path.open("wb") as file:
            write(file)
    result = subprocess.run(
        [sys.executable, "-c", MEMORY_LIMITED_SCRIPT, *paths],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[2],
        check=False,
    )
    reported_limits = [line.rpartition("ENSEMBLE_MAX_")[2] for line in result.stdout.splitlines()]
    assert reported_limits == [f"{limit}." for limit, _ in cases], result.stderr
