"""`export_csv` escapes formulas in every text dtype and quotes every separator."""

import csv
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import ensemble_core as ec

ARROW_TYPES = pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string())
TEXT_DTYPES = [
    *("object", "str", "string[python]", "string[pyarrow]", "category", pd.SparseDtype(object)),
    *map(pd.ArrowDtype, ARROW_TYPES),
]


@pytest.mark.parametrize("dtype", TEXT_DTYPES, ids=str)
def test_formulas_are_escaped_in_every_text_dtype(dtype):
    frame = pd.DataFrame({"text": pd.Series(["=1+1", None, "plain"], dtype=dtype), "n": -1})
    assert ec.export_csv(frame).decode("utf-8-sig") == "text,n\r\n'=1+1,-1\r\n,-1\r\nplain,-1\r\n"


def test_categorical_integers_with_missing_value_keep_precision():
    frame = pd.DataFrame({"id": pd.Categorical.from_codes([0, -1], [2**60 + 1]), "n": 1})
    assert ec.export_csv(frame).decode("utf-8-sig") == f"id,n\r\n{2**60 + 1},1\r\n,1\r\n"


def test_semicolons_and_tabs_are_quoted_once():
    cells = ["x;=1+1", "x\t=1+1", 'a,"b";c', "a\nb;c", "plain"]
    text = ec.export_csv(pd.DataFrame({"a;b": cells, "c": cells})).decode("utf-8-sig")
    fields = ['"x;=1+1"', '"x\t=1+1"', '"a,""b"";c"', '"a\nb;c"', "plain"]
    assert text == '"a;b",c\r\n' + "".join(f"{field},{field}\r\n" for field in fields)
    assert list(csv.reader(io.StringIO(text)))[1:] == [[cell, cell] for cell in cells]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("text_position", [0, 2, 6])
def test_large_float_block_round_trips_exactly_beside_text(dtype, text_position):
    generator = np.random.default_rng(0)
    values = generator.normal(size=(4000, 6)) * 10.0 ** generator.integers(-30, 30, (4000, 6))
    frame = pd.DataFrame(values.astype(dtype), index=range(4000, 0, -1)).add_prefix("p")
    frame.insert(text_position, "text", ['a,"b"\r\nc', "-1+cmd", "-1.5", "x;y"] * 1000)
    frame["gaps"] = np.array([np.nan, np.inf] * 2000, dtype)
    expected = frame.replace("-1+cmd", "'-1+cmd").reset_index(drop=True)
    actual = pd.read_csv(io.BytesIO(ec.export_csv(frame)), dtype=dict(frame.dtypes))
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)
