"""Sweeps against GridSearchCV and learning_curve."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, metrics, model_selection, tree
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder

import ensemble_core as ec
from ensemble_core.charts.tuning.curves import make_learning_curve_chart
from ensemble_core.execution.cache import CACHE
from ensemble_core.experiments.folds import get_folds
from ensemble_core.experiments.results import ExperimentResults, TrialResult, run_to_completion
from ensemble_core.experiments.tuning.diagnosis import diagnose_curve
from ensemble_core.experiments.tuning.learning_curve import TRAIN_FRACTIONS, LearningCurve
from ensemble_core.experiments.tuning.parameter_values import sort_unique_values, suggest_values
from ensemble_core.experiments.tuning.sweep import Sweep
from ensemble_core.problems.metrics import METRICS
from ensemble_core.training import model as training
from ensemble_core.training.families import FAMILIES, make_spec

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SCORING = {"log_loss": "neg_log_loss", "rmse": "neg_root_mean_squared_error"}
SCORING |= {"mae": "neg_mean_absolute_error"}
GRID = {"max_depth": [1, 3, 30], "n_estimators": [1, 4, 11]}


@pytest.fixture(scope="module")
def heart():
    return ec.make_problem(ec.load_dataset("heart"), "HeartDisease", seed=55, stratify=False)


@pytest.fixture
def fitted_specs(monkeypatch):
    """Clear the cache and return a list that records each spec passed to `run_fit`."""
    CACHE.clear()
    specs, run_fit = [], training.run_fit
    monkeypatch.setattr(
        training, "run_fit", lambda spec, *args: specs.append(spec) or run_fit(spec, *args)
    )
    return specs


def get_training_arrays(problem):
    features = pd.get_dummies(problem.train.drop(columns=problem.target)).astype(np.float32)
    return features.to_numpy(), problem.train[problem.target].to_numpy()


def assert_matches_grid_search(result, estimator, grid, X, y, scoring=None):
    search = model_selection.GridSearchCV(
        estimator, grid, cv=3, scoring=scoring, return_train_score=True
    ).fit(X, y)
    expected, sign = search.cv_results_, result.results.metric.sign
    for column, name in [("validation_score", "mean_test"), ("train_score", "mean_train")]:
        assert list(sign * result.frame[column]) == pytest.approx(
            expected[f"{name}_score"], abs=1e-6
        )
    assert list(sign * result.frame["fold_2"]) == pytest.approx(expected["split1_test_score"])
    return search


@pytest.mark.parametrize(
    ("family", "estimator_class"),
    [
        ("random_forest", ensemble.RandomForestClassifier),
        ("extra_trees", ensemble.ExtraTreesClassifier),
        ("xgboost", xgboost.XGBClassifier),
    ],
)
def test_sweep_matches_grid_search_and_refits_best_parameters(heart, family, estimator_class):
    result = ec.sweep(heart, family, GRID, folds=3, random_state=55)
    X, y = get_training_arrays(heart)
    search = assert_matches_grid_search(result, estimator_class(random_state=55), GRID, X, y)
    assert result.frame[list(GRID)].to_dict("records") == search.cv_results_["params"]
    assert result.best == search.best_params_
    assert (result.refit().predict(heart.train) == search.predict(X)).all()


@pytest.mark.parametrize(
    ("family", "estimator_class"),
    [("bagging", ensemble.BaggingClassifier), ("adaboost", ensemble.AdaBoostClassifier)],
)
def test_bagging_and_adaboost_sweeps_match_grid_search(heart, family, estimator_class):
    result = ec.sweep(heart, family, {"max_depth": [1, 40, None], "n_estimators": [2, 3]}, 3)
    grid = {"estimator__max_depth": [1, 40, None], "n_estimators": [2, 3]}
    assert_matches_grid_search(
        result,
        estimator_class(tree.DecisionTreeClassifier(), random_state=0),
        grid,
        *get_training_arrays(heart),
    )
    assert result.frame["max_depth"].tolist() == [1, 1, 40, 40, None, None]


@pytest.mark.parametrize("name", METRICS)
def test_sweep_matches_grid_search_for_every_metric(heart, name):
    is_regression = METRICS[name].task == "regression"
    problem = heart.with_scoring(positive_index=1)  # scikit-learn's default `pos_label`
    if is_regression:
        problem = ec.make_problem(ec.load_dataset("diabetes"), "progression")
    estimator_class = (
        ensemble.RandomForestRegressor if is_regression else ensemble.RandomForestClassifier
    )
    grid = {"max_depth": [2, 5], "n_estimators": [2, 5]}
    result = ec.sweep(problem, "random_forest", grid, 3, metric=name)
    scoring = SCORING.get(name, name)
    search = assert_matches_grid_search(
        result, estimator_class(random_state=0), grid, *get_training_arrays(problem), scoring
    )
    assert result.best == search.best_params_


def test_encoding_is_fitted_within_each_fold():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=90), "town": rng.choice(list("pqr"), 90)})
    frame.loc[:7, "town"] = list("abcdefgh")
    frame["y"] = np.where(frame.a + (frame.town == "p") + rng.normal(size=90) > 0, "yes", "no")
    problem = ec.make_problem(ec.read_table(frame), "y")
    encoder = make_column_transformer(
        ("passthrough", ["a"]),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector("town")),
    )
    pipeline = Pipeline(
        [("encode", encoder), ("m", ensemble.ExtraTreesClassifier(3, random_state=0))]
    )
    result = ec.sweep(problem, "extra_trees", {"max_depth": [2, 6]}, 3, n_estimators=3)
    assert_matches_grid_search(
        result, pipeline, {"m__max_depth": [2, 6]}, problem.train, problem.train.y
    )


def test_validation_sweep_reproduces_heart_lab_scores(heart):
    sizes = [2, 10, 30, 50, 100, 200, 300, 700]
    grid = {"min_samples_split": sizes}
    frame = ec.sweep(heart, "decision_tree", grid, None, max_depth=4, random_state=55).frame
    row = frame.set_index("min_samples_split").loc[50]
    assert (round(row.train_score, 4), round(row.validation_score, 4)) == (0.8665, 0.8696)


def test_early_stopping_sweep_matches_separate_fits(heart):
    fixed_parameters, counts = {"learning_rate": 0.1, "early_stopping_rounds": 10}, [3, 20, 500]
    frame = ec.sweep(heart, "xgboost", {"n_estimators": counts}, None, **fixed_parameters).frame
    for count, score in zip(counts, frame.validation_score, strict=True):
        CACHE.clear()
        assert (
            score
            == ec.fit(heart, "xgboost", n_estimators=count, **fixed_parameters).validation_score
        )


def test_out_of_bag_sweep_matches_scikit_learn_at_full_coverage(heart):
    grid = {"n_estimators": [1, 40]}
    frame = ec.sweep(heart, "random_forest", grid, None, metric="roc_auc", out_of_bag=True).frame
    X, y = get_training_arrays(heart)
    forest = ensemble.RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, y)
    expected = metrics.roc_auc_score(y, forest.oob_decision_function_[:, 1])
    assert frame.out_of_bag_score[1] == pytest.approx(expected)
    out_of_bag_fraction = 1 - len(set(forest.estimators_samples_[0])) / len(y)
    assert frame.out_of_bag_coverage.tolist() == pytest.approx([out_of_bag_fraction, 1])


def test_learning_curve_matches_scikit_learn():
    problem = ec.make_problem(ec.load_dataset("wine"), "cultivar")
    curve = ec.learning_curve(problem, "decision_tree", 3, max_depth=3)
    estimator = tree.DecisionTreeClassifier(max_depth=3, random_state=0)
    sizes, train_scores, validation_scores = model_selection.learning_curve(
        estimator, *get_training_arrays(problem), train_sizes=TRAIN_FRACTIONS, cv=3
    )
    assert curve.training_rows.tolist() == sizes.tolist()
    assert list(curve.train_score) == pytest.approx(train_scores.mean(axis=1))
    assert list(curve.validation_score) == pytest.approx(validation_scores.mean(axis=1))


def test_simplest_parameters_follow_one_standard_error_rule(heart):
    depths = [1, 2, 3, 4, 5, 6, None]
    result = ec.sweep(heart, "decision_tree", {"max_depth": depths}, 5)
    trees = (tree.DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in depths)
    scores = np.array(
        [model_selection.cross_val_score(t, *get_training_arrays(heart), cv=5) for t in trees]
    )
    best = scores[scores.mean(axis=1).argmax()]
    is_close = scores.mean(axis=1) >= best.mean() - best.std(ddof=1) / 5**0.5
    assert result.simplest == {"max_depth": depths[is_close.argmax()]} != result.best


def test_one_at_a_time_search_fixes_other_parameters_at_base_values(heart):
    grid = {"max_depth": [2, 4, None], "min_samples_split": [2, 30, 100]}
    result = ec.sweep(heart, "decision_tree", grid, 3)
    individual_best = [
        ec.sweep(heart, "decision_tree", {name: grid[name]}, 3).best for name in grid
    ]
    chosen = result.frame.iloc[result.one_at_a_time_point][list(grid)].to_dict()
    assert chosen == individual_best[0] | individual_best[1]


def test_sweep_reuses_fits_for_smaller_tree_counts_and_unreached_depths(heart, fitted_specs):
    grid = {"max_depth": [2, 40, 64, None], "n_estimators": [1, 5, 10]}
    ec.sweep(heart, "random_forest", grid, None)
    assert [(spec.values["max_depth"], spec.round_count) for spec in fitted_specs] == [
        (None, 10),
        (2, 10),
    ]
    ec.fit(heart, "random_forest", max_depth=2, n_estimators=7)
    assert len(fitted_specs) == 2


@pytest.mark.parametrize("fixed_parameters", [{}, {"ccp_alpha": 0.01}, {"max_leaf_nodes": 12}])
def test_depth_sweep_matches_separate_fits(heart, fixed_parameters):
    depths, fixed_parameters = [*range(1, 20), None], fixed_parameters | {"n_estimators": 2}
    frame = ec.sweep(
        heart, "random_forest", {"max_depth": depths}, None, metric="log_loss", **fixed_parameters
    ).frame
    X, y = get_training_arrays(heart)
    for depth, loss in zip(depths, frame.train_score, strict=True):
        forest = ensemble.RandomForestClassifier(
            max_depth=depth, random_state=0, **fixed_parameters
        ).fit(X, y)
        assert loss == pytest.approx(metrics.log_loss(y, forest.predict_proba(X)))


def test_cancelled_sweep_reuses_finished_trials_after_fits_are_evicted(heart, fitted_specs):
    spec = make_spec("decision_tree", heart.task)
    trials = Sweep(
        heart, spec, {"min_samples_leaf": (1, 2, 3, 4, 5)}, heart.get_metric("f1")
    ).trials
    assert trials.estimate_cost().fit_count == 5
    assert [results.completed_fraction for results in islice(trials.run(), 3)] == [0, 0.2, 0.4]
    finished = [(key, entry.value) for key in trials.key if (entry := CACHE.get_entry(key))]
    CACHE.clear()
    for key, result in finished:
        CACHE.get_or_compute(key, lambda result=result: result)
    assert trials.estimate_cost().fit_count == 3
    assert len(run_to_completion(trials).ranking) == len(fitted_specs) == 5


def test_invalid_combination_does_not_abort_sweep(heart):
    grid = {"bootstrap": [False, True], "max_samples": [0.5, None]}
    frame = ec.sweep(heart, "random_forest", grid, 2, n_estimators=2).frame
    assert frame.validation_score.isna().tolist() == [True, False, False, False]
    assert "Without replacement" in frame.refusal[0]
    assert sorted(frame["rank"].dropna()) == [1, 2, 3]


def test_folds_allow_tiny_classes_and_exclude_test_rows():
    frame = pd.DataFrame({"a": np.arange(40.0), "y": [f"c{n // 4}" for n in range(40)]})
    problem = ec.make_problem(ec.read_table(frame), "y", test_size=0.25)
    folds = get_folds(problem, 5)
    assert sorted(np.concatenate([fold.split.validation for fold in folds])) == sorted(
        problem.split.train
    )
    assert all(set(fold.rows) == set(problem.split.train) for fold in folds)
    assert ec.sweep(problem, "xgboost", {"n_estimators": [1, 2]}, 5).frame["rank"].notna().all()


def test_diagnosis_orders_underfit_and_overfit_by_complexity_direction():
    scores = [(0.6, 0.6), (0.8, 0.795), (0.85, 0.8), (0.95, 0.75), (1.0, 0.7)]

    def make_results(pairs):
        trial_results = {
            index: TrialResult(*pair, rows=500, size=1, seconds=0)
            for index, pair in enumerate(pairs)
        }
        return ExperimentResults(METRICS["accuracy"], len(pairs), 1, trial_results)

    rising, falling = (
        diagnose_curve(make_results(scores), 1),
        diagnose_curve(make_results(scores[::-1]), -1),
    )
    assert (rising.underfit, rising.overfit) == ([0], [4, 3])
    assert (falling.underfit, falling.overfit) == ([4], [0, 1])
    assert not diagnose_curve(make_results(scores), 0).overfit


@pytest.mark.parametrize("family", FAMILIES)
def test_parameter_values_sort_in_slider_order_and_include_default(family):
    for parameter in FAMILIES[family].parameters["classification"].values():
        if parameter.name not in ("criterion", "loss"):
            assert sort_unique_values(parameter, parameter.choices[::-1]) == parameter.choices
        assert parameter.default in suggest_values(parameter, parameter.default, 4)


@pytest.mark.parametrize(
    ("grid", "options", "expected_message"),
    [
        ({}, {}, "Give the grid"),
        ({"max_depth": 3}, {}, "list of one or more"),
        ({"depth": [3]}, {}, "has no parameter depth"),
        ({"max_depth": [0]}, {}, "max_depth must be"),
        ({"max_depth": [3]}, {"folds": 1}, "cannot make 1 folds"),
        ({"max_depth": [3]}, {"metric": "rmse"}, "not a metric for classification"),
        ({"max_depth": range(1, 999), "random_state": range(99)}, {}, "the limit is 10,000"),
    ],
)
def test_invalid_sweep_arguments_raise_input_error(heart, grid, options, expected_message):
    with pytest.raises(ec.InputError, match=expected_message):
        ec.sweep(heart, "decision_tree", grid, **options)


@pytest.mark.parametrize(
    ("last_scores", "expected_message"),
    [
        ([0.5, 0.5, 0.51], "is flat"),
        ([0.7, 0.7, 0.71], "may well help"),
        ([0.3, 0.3, 0.31], "gets worse"),
        ([0.2, 0.7, 0.9], "differ too much"),
        ([0.7, np.nan, 0.71], "as few as 2 of the 3 folds"),
    ],
)
def test_learning_curve_caption_reflects_scores(heart, last_scores, expected_message):
    curve = LearningCurve(heart, make_spec("decision_tree", heart.task), METRICS["accuracy"], 3)
    scores = [0.5] * 3 * (len(TRAIN_FRACTIONS) - 1) + last_scores
    trial_results = {index: TrialResult(1, score, 200, 5, 0) for index, score in enumerate(scores)}
    results = ExperimentResults(curve.metric, len(TRAIN_FRACTIONS), 3, trial_results)
    assert expected_message in make_learning_curve_chart(curve, results).caption
