"""Detection of numeric missing codes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.datasets.catalog import get_datasets
from ensemble_core.problems.new_rows import read_feature_values
from ensemble_core.readers.inference.missing_codes import get_detected_codes

SAMPLE = Path(__file__).parent.parent / "samples" / "values" / "missing_code_in_target.csv"
AGES, SCALE, SENSOR = [*range(18, 90)], [1, 2, 3, 4, 5] * 8, [*range(2, 1500, 3)]


def build_csv(name, values):
    return pd.DataFrame({name: values, "y": np.arange(len(values)) % 2}).to_csv(index=False)


def test_code_in_target_is_missing_by_default(read_verified):
    table = read_verified(SAMPLE.read_bytes())
    assert table.frame["target"].isna().sum() == 12
    assert table.notes == (
        "Read -200 as a missing code, since it lies far from every other value: "
        '12 cells in "target".',
    )
    problem = ec.make_problem(table, "target")
    predictions = ec.fit(problem, "random_forest").predict(problem.validation)
    actual = problem.validation["target"]
    assert 1 - np.mean((actual - predictions) ** 2) / np.var(actual) > 0.85


@pytest.mark.parametrize("kept_codes", [[-200], -200, "-200"])
def test_kept_code_stays_numeric(read_verified, kept_codes):
    table = read_verified(SAMPLE.read_bytes(), kept_codes=kept_codes)
    assert (table.frame["target"] == -200).sum() == 12
    assert not table.notes


def test_kept_codes_must_be_numbers():
    with pytest.raises(ec.InputError, match=r"kept_codes takes numbers.*refused"):
        ec.read_table(SAMPLE, kept_codes=["refused"])


@pytest.mark.parametrize(
    ("name", "values", "codes"),
    [
        ("age", AGES, [999]),
        ("age", [*AGES, 99], [-999, 999]),
        ("answer", SCALE, [99, 99, 99]),
        ("temperature", [n / 2 for n in range(-20, 70)], [-99.9]),
        ("sensor", SENSOR, [-200] * 600),
        ("price", AGES, [-9999]),
    ],
)
def test_isolated_code_is_missing(read_verified, name, values, codes):
    column = read_verified(build_csv(name, values + codes)).frame[name]
    assert column.dropna().tolist() == values


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("price", [*AGES, 999, 999, 999]),
        ("UnitCost", [*AGES, 999]),
        ("x", [f"${n}" for n in (*AGES, 999)]),
        ("plan", [9, 19, 49, 999] * 10),
        ("store_id", [*AGES, 999]),
        ("balance", [*SENSOR, -200, -200, -200]),
        ("x", [*range(1, 1000)]),
        ("x", [*range(0, 42_000, 300), *[99_999] * 20]),
        ("x", [*range(-190, 200), -200, -200, -200]),
        ("x", [*SENSOR, -200]),
        ("x", [*SCALE, 99]),
        ("x", [0, 999] * 20),
        ("x", [1, 2, 3, 999]),
    ],
)
def test_plausible_value_is_not_missing(read_verified, name, values):
    assert read_verified(build_csv(name, values)).frame[name].count() == len(values)


def test_category_column_keeps_codes(read_verified):
    assert (
        read_verified(build_csv("x", [*AGES, 999]), roles={"x": "category"}).frame["x"].max() == 999
    )


@pytest.fixture
def model(read_verified):
    rows = (f"{999 if n % 9 == 0 else n},{n * 37},{n % 40},{n % 2}" for n in range(60))
    table = read_verified("\n".join(["age,area,hours,y", *rows]))
    assert get_detected_codes(table) == {999: ["age"]}
    return ec.fit(ec.make_problem(table, "y"), "decision_tree")


@pytest.mark.parametrize("code", [999, "999", "999.0", "999,0"])
def test_new_rows_apply_code_only_to_its_training_column(model, code):
    rows = pd.DataFrame({"age": [code], "area": [code], "hours": [3]})
    np.testing.assert_array_equal(read_feature_values(model.problem, rows), [[np.nan, 999, 3]])


def test_new_rows_do_not_detect_codes(model):
    rows = pd.DataFrame({"age": 30, "area": 500, "hours": [*range(20), 9999]})
    assert read_feature_values(model.problem, rows)[-1, 2] == 9999


@pytest.mark.parametrize("name", get_datasets())
def test_bundled_data_has_no_detected_codes(name):
    assert not get_detected_codes(ec.load_dataset(name))
