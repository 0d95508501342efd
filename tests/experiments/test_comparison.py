"""Model comparisons, against scikit-learn on the same splits and an independent t-test."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import calibration, metrics
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import ensemble_core as ec
from ensemble_core.analysis.comparison.significance import estimate_corrected_mean
from ensemble_core.analysis.evaluation.error_analysis import (
    compute_class_curves,
    make_evaluation_predictions,
)
from ensemble_core.charts.evaluation.error_analysis import make_residual_charts
from ensemble_core.experiments.comparison.candidates import make_default_candidates
from ensemble_core.experiments.folds import get_repeated_splits
from ensemble_core.trees.plane import make_plane

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def heart():
    return ec.make_problem(ec.load_dataset("heart"), "HeartDisease", seed=55, stratify=False)


@pytest.fixture(scope="module")
def comparison(heart):
    pruned = [ec.fit(heart, "decision_tree", max_depth=depth) for depth in (3, 4)]
    return ec.compare(heart, ["baseline", "decision_tree", *pruned], repeats=8)


def get_candidate(problem, name):
    return next(
        candidate
        for candidate in make_default_candidates(problem.task, 0)
        if candidate.name == name
    )


def test_scores_match_scikit_learn_on_same_splits(heart, comparison):
    X = pd.get_dummies(heart.table.frame.drop(columns=heart.target)).astype(np.float32)
    trees = [DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (None, 3, 4)]
    for seed in range(8):
        arrays = train_test_split(
            X, heart.table.frame[heart.target], train_size=0.8, random_state=seed
        )
        expected = [
            estimator.fit(*arrays[::2]).score(*arrays[1::2])
            for estimator in (DummyClassifier(), *trees)
        ]
        assert comparison.scores.iloc[seed].tolist() == pytest.approx(expected)
    assert comparison.frame["size"][2] == 8


def test_repeated_splits_reverse_single_split_ranking_on_heart(heart):
    boosting_parameters = {"n_estimators": 500, "learning_rate": 0.1, "early_stopping_rounds": 10}
    tree = ec.fit(heart, "decision_tree", max_depth=4, min_samples_split=50, random_state=55)
    booster = ec.fit(heart, "xgboost", **boosting_parameters, random_state=55)
    assert tree.validation_score > booster.validation_score
    assert ec.compare(heart, [tree, booster], repeats=30).frame.score.round(3).tolist() == [
        0.828,
        0.854,
    ]


def test_paired_t_test_is_corrected_for_overlapping_splits(comparison):
    first, second = comparison.scores["model1"], comparison.scores["decision_tree"]
    correction = np.sqrt((1 / 8) / (1 / 8 + 184 / 734))
    uncorrected = stats.ttest_rel(first, second)
    difference = comparison.estimate_difference(2, 1)
    assert difference.p_value == pytest.approx(
        2 * stats.t.sf(abs(uncorrected.statistic) * correction, 7)
    )
    assert difference.p_value > uncorrected.pvalue
    interval = stats.t.interval(0.95, 7, first.mean(), stats.sem(first) / correction)
    assert comparison.frame.loc[2, ["low", "high"]].tolist() == pytest.approx(interval)


def test_verdict_reflects_significance_test(comparison):
    assert "too close to call" in comparison.verdict("model1", "model2")
    assert comparison.verdict("baseline", "decision_tree").startswith(
        "Decision tree beats Baseline"
    )
    with pytest.raises(ec.InputError, match="not one of"):
        comparison.verdict("xgboost")


def test_verdict_prefers_lower_loss(heart):
    losses = ec.compare(heart, ["decision_tree", "baseline"], repeats=3, metric="log_loss")
    assert losses.verdict().startswith("Baseline beats Decision tree")


def test_zero_or_nan_differences_are_not_significant():
    assert estimate_corrected_mean(np.zeros(5), 0.25).p_value == 1
    assert not estimate_corrected_mean(np.array([0.3, np.nan]), 0.25).is_significant


def test_repeated_splits_exclude_test_rows():
    problem = ec.make_problem(ec.load_dataset("iris"), "species", test_size=0.2)
    splits = get_repeated_splits(problem, 3)
    assert all(sorted(split.rows) == sorted(problem.rows) for split in splits)
    assert len({tuple(sorted(split.split.validation)) for split in (problem, *splits)}) == 4


def test_network_imputes_and_scales_with_training_statistics():
    problem = ec.make_problem(ec.load_dataset("penguins"), "species")
    X, train_count = problem.X.astype(float), problem.n_train
    assert np.isnan(X).any()
    network = MLPClassifier(max_iter=500, random_state=0)
    pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), network)
    expected = pipeline.fit(X[:train_count], problem.y[:train_count]).predict_proba(X)
    assert get_candidate(problem, "network").predict_samples(problem)[1] == pytest.approx(expected)


def test_network_predicts_in_target_units():
    problem = ec.make_problem(ec.load_dataset("cosine"), "y", task="regression")
    X, y = problem.X[: problem.n_train].astype(float), problem.y[: problem.n_train]
    pipeline = make_pipeline(StandardScaler(), MLPRegressor(max_iter=1000, random_state=0))
    expected = pipeline.fit(X, (y - y.mean()) / y.std()).predict(X) * y.std() + y.mean()
    assert get_candidate(problem, "network").predict_samples(problem)[0][: len(y)] == pytest.approx(
        expected
    )


def test_network_regions_match_its_predictions():
    problem = ec.make_problem(ec.load_dataset("moons", size=60), "class")
    plane, network = (
        make_plane(problem, "x1", "x2", pixel_count=20),
        get_candidate(problem, "network"),
    )
    points = plane.get_feature_values(*np.indices((20, 20)).reshape(2, -1))
    expected = network.make_job(problem).function().estimator.predict(points)
    assert (network.rasterize(problem, plane).prediction.ravel() == expected).all()


def test_confusion_matrix_curves_and_thresholds_match_scikit_learn(heart):
    evaluation = make_evaluation_predictions(
        heart, *get_candidate(heart, "random_forest").predict_samples(heart)
    )
    model, y = ec.fit(heart, "random_forest"), heart.validation[heart.target].to_numpy()
    predicted, probabilities = (
        model.predict(heart.validation),
        model.predict_proba(heart.validation)[:, 1],
    )
    assert (evaluation.confusion_matrix == metrics.confusion_matrix(y, predicted)).all()
    false_negatives = heart.validation.index[(y == 1) & (predicted == 0)] + 1
    assert sorted(evaluation.row_numbers[evaluation.get_cell_indices(1, 0)]) == sorted(
        false_negatives
    )
    curves = compute_class_curves(evaluation, 1)
    assert curves.roc_auc == pytest.approx(metrics.roc_auc_score(y, probabilities))
    observed, mean_predicted = calibration.calibration_curve(
        y, probabilities, n_bins=10, strategy="uniform"
    )
    assert np.allclose(curves.calibration[:2], (mean_predicted, observed))
    assert curves.calibration[2] @ mean_predicted == pytest.approx(probabilities.sum())
    default_counts = curves.count_predictions(predicted == 1)
    for counts, is_predicted in [
        (default_counts, predicted),
        (curves.count_at_threshold(0.2), probabilities >= 0.2),
    ]:
        assert counts.precision == pytest.approx(metrics.precision_score(y, is_predicted))
        assert counts.recall == pytest.approx(metrics.recall_score(y, is_predicted))


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [({"repeats": 1}, "repeats must be"), ({"models": ["svm"]}, "cannot be compared")],
)
def test_invalid_compare_options_raise_input_error(heart, options, expected_message):
    with pytest.raises(ec.InputError, match=expected_message):
        ec.compare(heart, **options)


def test_documented_example_runs():
    path = Path(__file__).parents[2] / "docs" / "sweeps-and-compare.md"
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", path.read_text(encoding="utf-8"), re.S)[1], namespace)
    assert (len(namespace["result"].frame), len(namespace["comparison"].frame)) == (6, 3)


@pytest.mark.parametrize("sample_index", range(0, 3000, 500))
def test_residual_chart_subsample_includes_largest_residual(sample_index):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 2)), columns=["x", "y"])
    problem = ec.make_problem(ec.read_table(frame), "y", train_size=1)
    predicted = problem.y - 200 * (np.arange(3000) == sample_index)
    _, chart = make_residual_charts(problem, make_evaluation_predictions(problem, predicted, None))
    residuals = chart.figure["data"][0]["y"]
    assert len(residuals) < 3000 and max(residuals) == pytest.approx(200)
