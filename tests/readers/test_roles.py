"""Inference of column roles, the target and the task; table digests; the sample files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ensemble_core.errors import InputError
from ensemble_core.export.reading_code import build_reading_code
from ensemble_core.problems.target_inference import infer_target, infer_task
from ensemble_core.tables.roles import make_table_from_frame
from ensemble_core.tables.table import Role

SAMPLES = Path(__file__).parent.parent / "samples"
INTEGERS = np.arange(100)
FLOATS = np.sqrt(INTEGERS)
LABELS = np.array(["a", "b"])[INTEGERS % 2]


def make_table(**columns):
    return make_table_from_frame(pd.DataFrame(columns), "test")


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.csv")), ids=lambda path: path.stem)
def test_each_sample_keeps_its_rows_and_features(read_verified, path):
    table = read_verified(path.read_bytes())
    raw_frame = pd.read_csv(path, dtype="str")
    assert (list(table.frame), len(table.frame)) == (list(raw_frame), len(raw_frame))
    assert all(role.is_feature for role in table.roles.values())
    assert infer_target(table) == raw_frame.columns[-1]
    assert infer_task(table, raw_frame.columns[-1]) == "classification"


def test_infinite_and_huge_cells_become_missing_with_a_note(read_verified):
    table = read_verified((SAMPLES / "inf_and_huge.csv").read_bytes())
    assert table.frame.isna().sum().tolist() == [2, 1, 0]
    assert "3 cells" in table.notes[0]


def test_na_and_none_labels_are_preserved(read_verified):
    frame = read_verified((SAMPLES / "na_is_a_value.csv").read_bytes()).frame
    assert (set(frame["region"]), set(frame["damage"])) == ({"NA", "EU", "AS"}, {"None", "Mild"})
    assert (frame["score"].dtype, frame["score"].isna().sum()) == ("float64", 1)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("PassengerId", INTEGERS * 7, Role.ID),
        ("UDI", INTEGERS + 1, Role.ID),
        ("day", INTEGERS + 1, Role.NUMBER),
        ("income", INTEGERS * 7, Role.NUMBER),
        ("paid", INTEGERS * 7, Role.NUMBER),
        ("store_id", INTEGERS % 4, Role.NUMBER),
        ("code", [f"A{n}" for n in INTEGERS], Role.ID),
        ("review", [f"I liked it {n} times more than the last" for n in INTEGERS], Role.TEXT),
        ("ticket", [f"T{n % 70}" for n in INTEGERS], Role.TEXT),
        ("town", [f"T{n % 30}" for n in INTEGERS], Role.CATEGORY),
        ("same", ["x"] * 100, Role.CONSTANT),
        ("one", [1.5] * 100, Role.CONSTANT),
        ("ticked", ["x", None] * 50, Role.CATEGORY),
        ("nothing", [np.nan] * 100, Role.EMPTY),
        ("when", pd.date_range("2024-01-01", periods=100), Role.DATE),
    ],
)
def test_column_role_is_inferred(name, values, role):
    assert make_table(**{name: values}, size=FLOATS, kind=LABELS).roles[name] is role


def test_digest_depends_on_cells_names_and_roles():
    frame = pd.DataFrame({"x": np.arange(60_000) / 7, "y": ["a", "b"] * 30_000})
    variants = [frame, frame.copy(), frame.copy(), frame.rename(columns={"x": "z"})]
    variants[1].loc[31_234, "x"] = 0
    variants[2].loc[31_234, "y"] = "b"
    digests = {make_table_from_frame(variant, "test").digest for variant in variants}
    digests.add(make_table_from_frame(frame, "test", roles={"x": Role.ID}).digest)
    assert len(digests) == 5
    assert make_table_from_frame(frame.copy(), "other").digest in digests


def test_table_is_independent_of_source_frame():
    frame = pd.DataFrame({"x": [1.5, 2.5], "y": [1, 2]})
    table = make_table_from_frame(frame, "test")
    frame.loc[0] = 0
    assert table.frame.loc[0].tolist() == [1.5, 1]


@pytest.mark.parametrize(
    ("columns", "target", "task"),
    [
        ({"Survived": INTEGERS % 2, "fare": FLOATS, "port": LABELS}, "Survived", "classification"),
        ({"a": FLOATS, "target": FLOATS, "b": LABELS}, "target", "regression"),
        ({"x": FLOATS, "y": FLOATS, "colour": LABELS}, "colour", "classification"),
        ({"price": FLOATS, "area": FLOATS, "rooms": INTEGERS % 4}, "price", "regression"),
        ({"units": INTEGERS % 9, "Profit": FLOATS, "Year": INTEGERS % 3}, "Profit", "regression"),
        ({"a": FLOATS, "quality": INTEGERS % 6, "id": INTEGERS}, "quality", "classification"),
        ({"a": FLOATS, "b": -FLOATS, "remark": ["ok", "no", *[None] * 98]}, "b", "regression"),
        ({"a": FLOATS, "rings": INTEGERS % 25}, "rings", "regression"),
        ({"label": 1, "a": FLOATS, "b": -FLOATS}, "label", "classification"),
        ({"a": FLOATS, "kind": "cat", "b": -FLOATS}, "kind", "classification"),
        ({"a": FLOATS, "b": -FLOATS, "year": 2024}, "b", "regression"),
        ({"a": FLOATS, "b": -FLOATS, "unit": "kg", "site": "Oslo"}, "b", "regression"),
        ({"target": FLOATS, "b": -FLOATS, "site": "Oslo"}, "target", "regression"),
        (
            {"letter": LABELS} | {f"m{n}": INTEGERS % 9 for n in range(12)},
            "letter",
            "classification",
        ),
    ],
)
def test_target_and_task_are_inferred(columns, target, task):
    table = make_table(**columns)
    assert (infer_target(table), infer_task(table, target)) == (target, task)


def test_infer_target_rejects_table_without_candidates():
    with pytest.raises(InputError, match="No column can be predicted"):
        infer_target(make_table(id=INTEGERS, same=1))


def test_reading_code_for_clean_file_is_one_line(read_verified):
    table = read_verified("a,b,c\n1,2.5,x\n2,3.5,y\n")
    assert len(build_reading_code(table, ["a", "b", "c"]).splitlines()) == 1


def test_reading_code_for_generated_table_reads_saved_frame(assert_code_reads_table):
    name = 'it\'s""" \\ # {odd}'
    table = make_table(**{name: FLOATS / 3}, code=["007", "NA"] * 50, flag=INTEGERS > 3, n=INTEGERS)
    assert_code_reads_table(table, table.frame.to_csv(index=False).encode(), list(table.frame))
