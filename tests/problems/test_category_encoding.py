"""Categories keep their natural order and their signal, at any cardinality."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

import ensemble_core as ec
from ensemble_core.analysis.data_quality.distributions import compute_distribution
from ensemble_core.analysis.evaluation.test_set import EvaluationLog
from ensemble_core.charts.base.plane import make_plane_figure
from ensemble_core.charts.data_quality.columns import make_one_hot_chart
from ensemble_core.trees.plane import make_plane

SAMPLES = Path(__file__).parents[1] / "samples" / "encoding"


def make_rents(row_count, district_count):
    rng = np.random.default_rng(0)
    districts, floors = rng.integers(0, district_count, row_count), rng.integers(1, 10, row_count)
    rents = rng.uniform(400, 2000, district_count)[districts] + 20 * floors
    return pd.DataFrame(
        {
            "district": [f"district {index}" for index in districts],
            "floor": floors,
            "rent": (rents + rng.normal(0, 30, row_count)).round(1),
        }
    )


def score_with_get_dummies(problem, tree_count):
    frame, split = problem.table.frame, problem.split
    X, y = pd.get_dummies(frame.drop(columns="rent")), frame["rent"]
    forest = RandomForestRegressor(tree_count, random_state=0)
    forest.fit(X.iloc[split.train], y.iloc[split.train])
    return forest.score(X.iloc[split.validation], y.iloc[split.validation])


def test_ordered_labels_keep_their_order_on_axes_and_in_tables():
    problem = ec.make_problem(ec.read_table(SAMPLES / "ordinal_labels.csv"), "grade")
    layout = make_plane_figure(problem, make_plane(problem, "hours", "effort"), [])["layout"]
    model = ec.fit(problem, "decision_tree")
    for name, axis_name, expected in (
        ("hours", "xaxis", ["0-4", "5-9", "10-14", "15+"]),
        ("effort", "yaxis", ["low", "medium", "high"]),
    ):
        assert layout[axis_name]["ticktext"] == expected
        assert list(ec.partial_dependence(model, name).frame[name]) == expected
        distribution = compute_distribution(problem, name)
        assert list(distribution.labels) == expected
        assert list(distribution.count_per_bin()) == list(
            problem.table.frame[name].value_counts()[expected]
        )


def test_bundled_data_encoding_matches_get_dummies():
    for name in ("heart", "penguins", "animals"):
        problem = ec.make_problem(ec.load_dataset(name))
        expected = pd.get_dummies(problem.train[list(problem.encoding.source_columns)])
        np.testing.assert_array_equal(problem.X[: problem.n_train], expected.to_numpy("float32"))


def test_ninety_categories_score_matches_get_dummies():
    problem = ec.make_problem(ec.read_table(SAMPLES / "many_categories.csv"))
    score = ec.fit(problem, "random_forest", n_estimators=20).validation_score
    assert score > 0.98
    assert score == pytest.approx(score_with_get_dummies(problem, 20), abs=0.002)


@pytest.mark.parametrize("district_count", [300, 900])
def test_categories_with_few_rows_are_all_one_hot_encoded(district_count):
    problem = ec.make_problem(ec.read_table(make_rents(4000, district_count)), "rent")
    assert problem.X.shape[1] == 1 + problem.train["district"].nunique()


@pytest.mark.parametrize("district_count", [300, 900])
def test_large_table_uses_ordinal_encoding_without_losing_signal(district_count):
    problem = ec.make_problem(ec.read_table(make_rents(100_000, district_count)), "rent")
    assert problem.encoding.names == ("district (code)", "floor")
    assert problem.encoding.features[0].format_short_value(120.0, 24) == "120 (district 120)"
    assert "ordinal encoding" in " ".join(problem.notes)
    noise_ceiling = 1 - 30**2 / problem.y.var()
    score = ec.fit(problem, "random_forest", n_estimators=3).validation_score
    assert score == pytest.approx(noise_ceiling, abs=0.005)


def test_small_fold_keeps_parent_encoding():
    problem = ec.make_problem(ec.read_table(make_rents(20_000, 300)), "rent")
    fold = problem.with_split(problem.split.train[:40], problem.split.validation)
    assert fold.encoding.names == problem.encoding.names == ("district (code)", "floor")


def test_high_cardinality_columns_share_one_hot_limit():
    rng = np.random.default_rng(0)
    columns = {f"c{n}": [f"v{v}" for v in rng.integers(0, 400, 4000)] for n in range(12)}
    problem = ec.make_problem(ec.read_table(pd.DataFrame(columns).assign(y=rng.random(4000))), "y")
    assert [feature.is_category for feature in problem.encoding.features].count(True) == 2
    assert len(problem.encoding.features) == 12


@pytest.mark.parametrize("family", ["random_forest", "xgboost", "adaboost"])
@pytest.mark.parametrize("is_numeric", [False, True])
def test_exported_script_reproduces_ordinal_codes(
    family, is_numeric, tmp_path, monkeypatch, capsys
):
    frame = make_rents(6000, 2000)
    if is_numeric:
        frame["district"] = frame["district"].str.removeprefix("district ")
    frame.loc[::50, "district"] = None
    frame["rent"] = np.where(frame["rent"] > 1300, "dear", "cheap")
    frame.to_csv(tmp_path / "rents.csv", index=False)
    table = ec.read_table(tmp_path / "rents.csv", roles={"district": "category"})
    problem = ec.make_problem(table, "rent")
    codes = problem.feature_values[:, 0]
    assert np.isnan(codes).any() and (codes == -1).any()
    assert "An unseen category gets the code -1" in " ".join(problem.notes)
    model, namespace = ec.fit(problem, family, n_estimators=5), {}
    monkeypatch.chdir(tmp_path)
    exec(ec.export_script(model, EvaluationLog()), namespace)
    assert f"Validation accuracy: {model.validation_score:.4f}" in capsys.readouterr().out
    np.testing.assert_array_equal(
        namespace["encode"](namespace["validation"]), problem.X[problem.n_train :]
    )
    predictions = ec.predict_file(model, tmp_path / "rents.csv").frame["predicted rent"]
    assert list(predictions) == list(model.predict(table))


def test_charts_of_many_categories_label_a_legible_subset():
    problem = ec.make_problem(ec.read_table(SAMPLES / "many_categories.csv"))
    x_axis = make_plane_figure(problem, make_plane(problem, "district", "floor"), [])["layout"][
        "xaxis"
    ]
    ticks = dict(zip(x_axis["tickvals"], x_axis["ticktext"], strict=True))
    del ticks[None]
    numbers = sorted(int(label.split()[1]) for label in problem.train["district"].unique())
    assert ticks == {index: f"district {numbers[index]}" for index in range(0, 90, 6)}
    figure = make_one_hot_chart(problem, problem.encoding.features[-1]).figure
    column_labels = figure["layout"]["xaxis"]["ticktext"]
    row_labels = figure["layout"]["yaxis"]["ticktext"]
    assert len(column_labels) <= 10
    for row, label in zip(figure["data"][0]["z"], row_labels, strict=True):
        assert label.startswith(f"{column_labels[row.index(1)]} (row")
