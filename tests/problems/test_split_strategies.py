"""The split strategy is detected from the data and applies to every derived split."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, cross_val_score, train_test_split
from sklearn.tree import DecisionTreeRegressor

import ensemble_core as ec
from ensemble_core.analysis.data_quality.checks import find_data_quality_warnings
from ensemble_core.analysis.evaluation.scores import compute_baseline
from ensemble_core.analysis.evaluation.test_set import EvaluationLog
from ensemble_core.config import DATA_DIR
from ensemble_core.experiments.folds import (
    get_folds,
    get_repeated_splits,
    limit_training_rows,
    subsample_problem,
)
from ensemble_core.problems.split_selection import find_possible_group_columns

SAMPLES = Path(__file__).parents[1] / "samples" / "misleading_scores"


def read_sample(name):
    return pd.read_csv(SAMPLES / f"{name}.csv")


def make_problem(frame, target=None, **options):
    return ec.make_problem(ec.read_table(frame), target, **options)


def make_noise(row_count=300, **columns):
    values = np.random.default_rng(0).normal(size=(row_count, 3))
    return pd.DataFrame(values, columns=["a", "b", "y"]).assign(**columns)


def compute_mean_score(frame, **options):
    problems = (make_problem(frame, seed=seed, **options) for seed in range(8))
    return np.mean([ec.fit(problem, "random_forest").validation_score for problem in problems])


def iter_row_pairs(problem):
    """Yield the (training, held-out) row indices of every split derived from `problem`."""
    splits = [problem, subsample_problem(problem, 50), limit_training_rows(problem, 50)]
    for split in [*splits, *get_folds(problem, 3), *get_repeated_splits(problem, 3)]:
        yield split.split.train, split.split.validation
    yield problem.rows, problem.split.test
    model = ec.fit(problem, "xgboost", n_estimators=5, early_stopping_rounds=2)
    yield np.split(problem.split.train, [model.fit.fitted.n_fitted])


def test_repeated_subjects_are_split_by_patient_and_score_at_chance():
    frame = read_sample("repeated_subjects")
    problem = make_problem(frame)
    assert (problem.split_strategy, problem.split_column) == ("group", "patient_id")
    assert "patient_id" not in problem.encoding.names
    assert compute_mean_score(frame) == pytest.approx(0.5, abs=0.15)
    assert compute_mean_score(frame, split="random") > 0.95


def test_duplicates_with_different_row_numbers_share_one_split():
    frame = read_sample("duplicated_rows_numbered")
    problem = make_problem(frame, test_size=0.2)
    records = frame.groupby(["a", "b", "c", "d"]).ngroup().to_numpy()
    for train, held_out in iter_row_pairs(problem):
        assert len(held_out) and set(records[train]).isdisjoint(records[held_out])
    assert compute_mean_score(frame) == pytest.approx(0.5, abs=0.12)
    assert not find_data_quality_warnings(problem)


@pytest.mark.parametrize("sample", [None, 150])
def test_groups_are_disjoint_in_every_split(sample):
    frame = read_sample("repeated_subjects")
    patients = frame["patient_id"].to_numpy()
    for train, held_out in iter_row_pairs(make_problem(frame, test_size=0.2, sample=sample)):
        assert len(held_out) and set(patients[train]).isdisjoint(patients[held_out])


@pytest.mark.parametrize("sample", [None, 150])
def test_split_by_time_holds_out_later_rows(sample):
    frame = read_sample("time_ordered").sample(frac=1, random_state=0, ignore_index=True)
    problem = make_problem(frame, test_size=0.2, sample=sample)
    assert (problem.split_strategy, problem.split_column) == ("time", "date")
    dates = pd.to_datetime(frame["date"]).to_numpy()
    for train, held_out in iter_row_pairs(problem):
        assert dates[train].max() < dates[held_out].min()


def test_random_walk_model_does_not_beat_baseline():
    problem = make_problem(read_sample("time_ordered"))
    accuracy = ec.evaluate_model(ec.fit(problem, "random_forest")).frame.iloc[0]
    assert accuracy["low"] < compute_baseline(problem).validation_score < accuracy["high"]
    verdict = ec.compare(problem, ["baseline", "random_forest"]).verdict()
    assert "Random forest beats" not in verdict


def test_split_by_time_score_matches_sklearn():
    frame = read_sample("time_ordered")
    problem = make_problem(frame, features=["close", "volume"])
    train, validation = train_test_split(frame, train_size=0.8, shuffle=False)
    features = ["close", "volume"]
    forest = RandomForestClassifier(random_state=0).fit(train[features], train["target"])
    expected = forest.score(validation[features], validation["target"])
    assert ec.fit(problem, "random_forest").validation_score == pytest.approx(expected)


@pytest.mark.parametrize("strategy", ["time", "group"])
def test_cross_validation_matches_sklearn_splitter(strategy):
    keys = np.arange(300) // (1 if strategy == "time" else 6)
    problem = make_problem(
        make_noise(key=keys), "y", split=strategy, split_column="key", features=["a", "b"]
    )
    train = problem.train
    folds = TimeSeriesSplit(4) if strategy == "time" else GroupKFold(4)
    folds = list(folds.split(train, groups=train["key"] if strategy == "group" else None))
    tree = DecisionTreeRegressor(max_depth=2, random_state=0)
    expected = cross_val_score(tree, train[["a", "b"]], train["y"], cv=folds).mean()
    result = ec.sweep(problem, "decision_tree", {"max_depth": [2]}, folds=4)
    assert result.frame["validation_score"][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "values", "expected_strategy"),
    [
        ("Customer ID", np.arange(300) // 3, "group"),
        ("subject#", np.arange(300) // 30, "group"),
        ("user", [f"u{n // 10}" for n in range(300)], "group"),
        ("mouse_id", np.arange(300) // 10, "group"),
        ("subject", ["art", "maths", "music", "physics", "sport"] * 60, "random"),
        ("student", ["yes", "no"] * 150, "random"),
        ("city", [f"city {n % 40}" for n in range(300)], "random"),
        ("region_id", np.arange(300) % 20, "random"),
        ("patient_id", np.arange(300), "random"),
        ("date", pd.date_range("2024-01-01", periods=300), "random"),
    ],
)
def test_only_repeating_identifier_is_detected_as_group(name, values, expected_strategy):
    problem = make_problem(make_noise(**{name: values}), "y")
    assert problem.split_strategy == expected_strategy
    if expected_strategy == "random":
        expected = train_test_split(np.arange(300), train_size=0.8, random_state=0)[0]
        assert list(problem.split.train) == list(expected)


def test_category_stays_feature_and_can_be_group_column():
    frame = make_noise(Country=[f"country {n % 12}" for n in range(300)])
    problem = make_problem(frame, "y")
    assert "Country" in problem.encoding.names
    assert find_possible_group_columns(problem.table, "y") == ["Country"]
    grouped = make_problem(frame, "y", split="group", split_column="Country")
    assert set(grouped.train["Country"]).isdisjoint(grouped.validation["Country"])


def test_interleaved_series_are_split_by_time():
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(100, 20)).cumsum(axis=0) + 1000 * np.arange(20)
    frame = pd.DataFrame(
        {
            "date": pd.date_range("2024-01-01", periods=100).repeat(20),
            "shop": [f"shop {n}" for n in range(20)] * 100,
            "y": walks.ravel(),
        }
    )
    assert make_problem(frame, "y").split_strategy == "time"


def test_birth_date_does_not_trigger_split_by_time():
    frame = make_noise(birth_date=pd.date_range("1950-01-01", periods=300, freq="60D"))
    assert (
        make_problem(frame.assign(y=np.arange(300.0) + frame["y"]), "y").split_strategy == "random"
    )


@pytest.mark.parametrize("is_one_hot", [False, True])
def test_chance_matches_are_not_duplicates(is_one_hot):
    frame = pd.DataFrame(np.random.default_rng(0).choice(list("pqrs"), (3000, 6))).add_prefix("c")
    frame = pd.get_dummies(frame, columns=frame.columns[1:], dtype=int) if is_one_hot else frame
    problem = make_problem(frame, "c0")
    assert frame.duplicated().sum() > 500
    assert problem.split_strategy == "random"
    assert not [
        warning for warning in find_data_quality_warnings(problem) if warning.kind == "duplicates"
    ]


def test_duplicate_rows_merge_their_groups():
    frame = make_noise(patient_id=np.arange(300) // 3)
    frame = pd.concat([frame, frame[:150].assign(patient_id=lambda f: f["patient_id"] + 500)])
    problem = make_problem(frame.reset_index(drop=True), "y")
    assert set(problem.train["a"]).isdisjoint(problem.validation["a"])


def test_bundled_data_keeps_random_split_despite_duplicates():
    table = ec.load_dataset("patient_visits")
    assert ec.make_problem(table).split_strategy == "group"
    for name in ("concrete", "iris", "animals"):
        assert ec.make_problem(ec.load_dataset(name)).split_strategy == "random"
    assert ec.make_problem(ec.read_table(DATA_DIR / "iris.csv")).split_strategy == "random"


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"split": "group", "split_column": "site"}, r"group \(site\): 1 group"),
        ({"split": "time", "split_column": "year"}, r"time \(year\): no later rows"),
        ({"split": "time", "split_column": "site"}, "site holds neither dates nor numbers"),
        ({"split": "time"}, "No date column"),
        ({"split": "group"}, "No repeating identifier"),
        ({"split_column": "y"}, "y is the target"),
        ({"split_column": "nowhere"}, "'nowhere' is not a column"),
        ({"split": "sideways"}, "'auto', 'random', 'time' or 'group' as split.*'sideways'"),
    ],
)
def test_invalid_split_error_names_column_and_cause(options, expected_message):
    with pytest.raises(ec.InputError, match=expected_message):
        make_problem(make_noise(site="north", year=2024), "y", **options)


def test_evaluation_log_reports_previously_used_test_rows():
    table, log = ec.load_dataset("heart"), EvaluationLog()
    model = ec.fit(ec.make_problem(table, test_size=0.2), "decision_tree")
    log.record_used_rows(model.problem)
    assert "not untouched" not in log.describe_usage(model)
    log.record_used_rows(ec.make_problem(table))
    assert "184 of its rows were used for training or validation" in log.describe_usage(model)
