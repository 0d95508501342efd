"""The Data page's numbers and warnings, against pandas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.analysis.data_quality.checks import (
    count_copied_validation_rows,
    find_data_quality_warnings,
)
from ensemble_core.analysis.data_quality.distributions import (
    compute_distribution,
    compute_missing_fractions,
    make_preview,
)
from ensemble_core.charts.data_quality.columns import (
    make_columns_chart,
    make_one_hot_chart,
    make_target_chart,
)
from ensemble_core.tables.roles import make_table_from_frame

ROW_COUNT = 2000
RNG = np.random.default_rng(0)
A, B, C = RNG.normal(size=(3, ROW_COUNT))
FAULT = RNG.choice(4, ROW_COUNT, p=[0.94, 0.02, 0.02, 0.02])
SIGN = np.where(A > 0, "up", "down")


def make_problem(columns, **options):
    return ec.make_problem(make_table_from_frame(pd.DataFrame(columns), "t"), "y", **options)


def find_warnings(problem, kind):
    return [warning for warning in find_data_quality_warnings(problem) if warning.kind == kind]


@pytest.mark.parametrize(
    ("columns", "expected_columns"),
    [
        ({"a": A, "y": SIGN}, {"a"}),
        ({"code": np.char.add(SIGN, (B > 0).astype(str)), "y": SIGN}, {"code"}),
        ({"reason": np.where(A > 0, C, np.nan), "y": SIGN}, {"reason"}),
        ({f"f{n}": 1 * (n == FAULT) for n in (1, 2, 3)} | {"y": FAULT > 0}, {"f1", "f2", "f3"}),
        ({"f1": 1 * (FAULT == 1), "y": FAULT > 0}, set()),
        ({"log": np.where(C > 1, np.nan, A), "y": np.exp(-A)}, {"log"}),
        ({"sales": A, "cost": C, "y": A - C}, {"sales", "cost"}),
        ({"sales": A, "y": A - C / 3}, set()),
        ({"a": A, "y": A + C / 5 > 0}, set()),
    ],
)
def test_leak_check_reports_leaks_but_not_strong_features(columns, expected_columns):
    leaks = find_warnings(make_problem({"b": B} | columns), "leak")
    assert {name for leak in leaks for name in leak.columns} == expected_columns


@pytest.mark.parametrize("name", ["iris", "penguins", "wine", "breast_cancer", "heart"])
def test_clean_datasets_have_no_warnings_for_any_split(name):
    table = ec.load_dataset(name)
    for seed in range(10):
        assert not find_data_quality_warnings(
            ec.make_problem(table, seed=seed, test_size=seed % 2 / 5)
        )


def test_thousands_of_noise_columns_cause_no_warnings():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(64, 3000))).add_prefix("m")
    assert not find_data_quality_warnings(make_problem(noise.assign(y=SIGN[:64])))


def test_duplicate_count_across_random_split_matches_pandas():
    with_missing = np.where(B > 1, np.nan, B.round(1))  # rounding leaves both 0.0 and -0.0
    frame = pd.DataFrame({"a": A, "b": with_missing, "y": np.where(C > 0, "p", "q")})
    problem = make_problem(frame.sample(ROW_COUNT, replace=True, random_state=0), split="random")
    duplicate_count = len(problem.validation.merge(problem.train.drop_duplicates()))
    assert count_copied_validation_rows(problem) == duplicate_count > 50
    assert (
        f"{duplicate_count} of the 400 validation rows"
        in find_warnings(problem, "duplicates")[0].message
    )


def test_imbalance_and_tiny_class_warnings_include_counts():
    problem = make_problem({"a": A[:100], "y": ["common"] * 93 + ["rare"] * 7})
    assert "common is correct in 93.0%" in find_warnings(problem, "imbalance")[0].message
    assert "rare (7 rows) are" in find_warnings(problem, "tiny classes")[0].message


def test_test_rows_do_not_affect_warnings_or_previews():
    columns = {"a": A, "kind": SIGN, "gaps": np.where(B > 1, np.nan, B), "y": FAULT > 0}
    problem = make_problem(columns, test_size=0.2)
    frame = problem.table.frame.copy()
    frame.loc[problem.split.test, ["a", "kind", "gaps"]] = [1e9, "secret", np.nan]
    modified = replace(problem, table=make_table_from_frame(frame, "t"))
    assert find_data_quality_warnings(modified) == find_data_quality_warnings(problem)
    assert list(compute_missing_fractions(modified)) == list(frame.iloc[problem.rows].isna().mean())
    for make_frame in (
        make_preview,
        lambda source: make_columns_chart(source, list(frame)).to_frame(),
    ):
        pd.testing.assert_frame_equal(make_frame(modified), make_frame(problem))


def test_distributions_match_histograms_and_value_counts():
    labels = [f"k{n % 7 if n % 2 else n % 80}" for n in range(ROW_COUNT)]
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(ROW_COUNT) % 366, "D")
    problem = make_problem(
        {"a": A, "whole": np.arange(ROW_COUNT) % 20, "k": labels, "d": days, "y": SIGN}
    )
    assert list(compute_distribution(problem, "a").count_per_bin()) == list(np.histogram(A, 16)[0])
    assert list(compute_distribution(problem, "whole").count_per_bin()) == [200] * 10
    assert compute_distribution(problem, "d").range_labels == ("2024-01-01", "2024-12-31")
    distribution, counts = compute_distribution(problem, "k"), pd.Series(labels).value_counts()
    top_counts = counts[list(distribution.labels[:-1])]
    assert list(distribution.count_per_bin()) == [*top_counts, counts[15:].sum()]
    assert sorted(top_counts, reverse=True) == list(counts[:15])
    assert list(top_counts.index) == sorted(top_counts.index, key=lambda label: int(label[1:]))
    balance = make_target_chart(problem).to_frame().set_index("Value")
    assert dict(balance["Validation"]) == dict(problem.validation["y"].value_counts())


def test_one_hot_chart_matches_get_dummies():
    problem = ec.make_problem(ec.load_dataset("penguins"), "species")
    frame = make_one_hot_chart(problem, problem.encoding.features[-1]).to_frame()
    expected = pd.get_dummies(frame["Cell"], dtype=int)
    assert list(expected) == ["(missing)", "female", "male"]
    pd.testing.assert_frame_equal(frame.iloc[:, 1:], expected.iloc[:, 1:])


def test_target_chart_ignores_class_found_only_in_test_set():
    labels = np.array(["a"] * 1500 + ["b"] * (ROW_COUNT - 1500), object)
    test_indices = make_problem({"a": A, "y": labels}, test_size=0.2).split.test
    labels[test_indices[0]] = "c"
    assert (
        "the rarest is b"
        in make_target_chart(make_problem({"a": A, "y": labels}, test_size=0.2)).caption
    )


def test_make_problem_rejects_dataframe():
    with pytest.raises(ec.InputError, match="read_table"):
        ec.make_problem(pd.DataFrame({"a": A, "y": SIGN}), "y")
