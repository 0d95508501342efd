"""`Model.to_estimator` predicts as the model does, with only the libraries' own classes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import ensemble_core as ec
from ensemble_core.training.families import FAMILIES


def make_mixed_frame(row_count=240):
    """Return every kind of feature with missing values, and several kinds of target."""
    rng = np.random.default_rng(0)
    size = rng.normal(size=row_count)
    frame = pd.DataFrame(
        {
            "size__cm": size,
            "color": rng.choice(["red", "green", "blue"], row_count),
            "is_new": pd.array(rng.random(row_count) < 0.5, "boolean"),
            "day": pd.Timestamp(2023, 1, 1) + pd.to_timedelta(rng.integers(0, 700, row_count), "D"),
            "narrow": 1e6 + rng.integers(0, 999, row_count) / 1e6,
        }
    )
    signal = size + (frame.color == "red") + rng.normal(0, 0.5, row_count)
    return frame.mask(rng.random(frame.shape) < 0.08).assign(
        level=pd.qcut(signal, 3, labels=["low", "medium", "high"]).astype(str),
        answer=np.where(signal > 1, "yes", "no"),
        value=signal,
        far=1e11 + signal,
    )


def make_mixed_problem(target):
    frame = make_mixed_frame()
    return ec.make_problem(ec.read_table(frame), target, features=frame.columns[:5], split="random")


def fit_small_model(problem, family, **parameters):
    size = {} if family == "decision_tree" else {"n_estimators": 8}
    return ec.fit(problem, family, **size, **parameters)


def assert_estimator_matches(model):
    problem = model.problem
    pickled = pickle.dumps(model.to_estimator())
    assert b"ensemble_core" not in pickled
    estimator, rows = pickle.loads(pickled), problem.table.frame.drop(columns=problem.target)
    if not problem.classes:
        np.testing.assert_allclose(estimator.predict(rows), model.predict(rows), 0, 1e-4)
        return estimator
    assert estimator.predict(rows).tolist() == model.predict(rows).tolist()
    assert estimator.classes_.tolist() == list(problem.classes)
    np.testing.assert_allclose(estimator.predict_proba(rows), model.predict_proba(rows), atol=1e-6)
    return estimator


@pytest.mark.parametrize(
    ("family", "target"),
    [(f, t) for f in FAMILIES for t in ("level", "far") if (f, t) != ("adaboost", "far")],
)
def test_estimator_matches_model(family, target):
    assert_estimator_matches(fit_small_model(make_mixed_problem(target), family))


@pytest.mark.parametrize("family", ["bagging", "hist_gradient_boosting", "xgboost"])
def test_estimator_keeps_class_weights_and_threshold(family):
    model = fit_small_model(make_mixed_problem("answer"), family, class_weight="balanced")
    assert_estimator_matches(model.with_threshold(0.35))


def test_estimator_keeps_early_stopping():
    model = ec.fit(make_mixed_problem("value"), "xgboost", early_stopping_rounds=3)
    assert assert_estimator_matches(model)[-1].best_iteration == model.best_round


def test_ordinal_codes_and_unseen_categories_match():
    rng = np.random.default_rng(0)
    name = "town"
    towns = [f"town {number}" for number in rng.integers(0, 1500, 20_000)]
    table = ec.read_table(
        pd.DataFrame({name: towns, "y": rng.random(20_000)}), roles={name: "category"}
    )
    problem = ec.make_problem(table, "y", split="random")
    assert problem.encoding.features[0].coded_categories
    rows = problem.validation.head(3).copy()
    rows[name] = [rows[name].iloc[0], "unseen", np.nan]
    matrix = ec.fit(problem, "decision_tree", max_depth=2).to_estimator()[:-1].transform(rows)
    expected = problem.encoding.encode(problem.encoding.read_values(rows))
    np.testing.assert_array_equal(matrix.astype(np.float32), expected)


def test_last_step_is_the_library_estimator_and_the_pipeline_can_be_refitted():
    problem = ec.make_problem(ec.load_dataset("heart"), "HeartDisease")
    model = fit_small_model(problem, "xgboost")
    pipeline = model.to_estimator()
    assert type(pipeline[-1]).__name__ == "XGBClassifier"
    refitted = clone(pipeline).fit(problem.train, problem.train.HeartDisease)
    assert (refitted.predict(problem.validation) == model.predict(problem.validation)).all()
