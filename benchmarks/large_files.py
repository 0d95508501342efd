"""Large generated files for the classroom benchmark's file scenarios."""

import io
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

_SHEET_PATH = "xl/worksheets/sheet1.xml"
_SHEET_NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def generate_survey_frame(seed: int, row_count: int) -> pd.DataFrame:
    """Return eight numeric columns, one with missing values, a category and a noisy target."""
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.normal(size=(row_count, 8)).round(3)).add_prefix("measure ")
    noise = generator.normal(size=row_count)
    signal = frame["measure 0"] * frame["measure 1"] + frame["measure 2"] + noise
    frame["measure 3"] = frame["measure 3"].mask(generator.random(row_count) < 0.05)
    frame["region"] = generator.choice(["north", "south", "east", "west"], row_count)
    frame["outcome"] = np.where(signal > 0, "yes", "no")
    return frame


def generate_rating_frame(row_count: int) -> pd.DataFrame:
    """Return 19 columns of ratings from 0 to 7, which compress well, and a noisy target."""
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.integers(0, 8, (row_count, 19))).add_prefix("rating ")
    signal = frame["rating 0"] - frame["rating 1"] + generator.normal(size=row_count)
    return frame.assign(outcome=np.where(signal > 0, "yes", "no"))


def generate_wide_frame(column_count: int) -> pd.DataFrame:
    """Return 200 rows of `column_count` columns: numbers, a category in every tenth, a target."""
    generator = np.random.default_rng(0)
    columns = {
        f"gene {index}": generator.normal(size=200).round(3)
        if index % 10
        else generator.choice(["low", "medium", "high"], 200)
        for index in range(1, column_count)
    }
    return pd.DataFrame(columns | {"outcome": np.where(columns["gene 1"] > 0, "yes", "no")})


def write_csv(frame: pd.DataFrame) -> bytes:
    """Return `frame` as CSV. Arrow's writer is ten times as fast as that of pandas."""
    file = io.BytesIO()
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame), file, options)
    return file.getvalue()


def write_workbook(frame: pd.DataFrame) -> bytes:
    """Return `frame`, of at most 26 columns, as .xlsx. openpyxl would need a minute for 20 MB."""

    def format_row(number: int, values: tuple[object, ...]) -> str:
        cells = (
            f'<c r="{chr(65 + index)}{number}" t="inlineStr"><is><t>{value}</t></is></c>'
            if isinstance(value, str)
            else f'<c r="{chr(65 + index)}{number}"><v>{value}</v></c>'
            for index, value in enumerate(values)
            if value == value  # omits NaN
        )
        return f'<row r="{number}">{"".join(cells)}</row>'

    records = [tuple(frame.columns), *frame.itertuples(index=False, name=None)]
    rows = "".join(format_row(number, values) for number, values in enumerate(records, start=1))
    template = io.BytesIO()
    pd.DataFrame().to_excel(template)
    file = io.BytesIO()
    with (
        zipfile.ZipFile(template) as source,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive,
    ):
        for name in set(source.namelist()) - {_SHEET_PATH}:
            archive.writestr(name, source.read(name))
        sheet = f'<worksheet xmlns="{_SHEET_NAMESPACE}"><sheetData>{rows}</sheetData></worksheet>'
        archive.writestr(_SHEET_PATH, sheet)
    return file.getvalue()
