"""One metric, positive class, threshold and weight column, against scikit-learn and XGBoost."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import ensemble, metrics, tree
from sklearn.inspection import permutation_importance
from sklearn.utils.class_weight import compute_sample_weight
from xgboost import XGBClassifier

import ensemble_core as ec
from ensemble_core.analysis.comparison.significance import estimate_corrected_mean
from ensemble_core.analysis.evaluation.intervals import estimate_score
from ensemble_core.analysis.evaluation.scores import compute_baseline, compute_scores_by_round
from ensemble_core.analysis.evaluation.test_set import EvaluationLog
from ensemble_core.analysis.prediction.regions import rasterize_regions
from ensemble_core.analysis.prediction.votes import compute_votes
from ensemble_core.analysis.tree.node_splits import NodeSplits
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.problems.metrics import METRICS, get_task_metrics
from ensemble_core.problems.weights import find_likely_weight_column
from ensemble_core.trees.plane import make_plane

SAMPLES_DIRECTORY = Path(__file__).parents[1] / "samples" / "misleading_scores"
ESTIMATORS = {
    "decision_tree": tree.DecisionTreeClassifier,
    "bagging": ensemble.BaggingClassifier,
    "random_forest": ensemble.RandomForestClassifier,
    "extra_trees": ensemble.ExtraTreesClassifier,
    "adaboost": ensemble.AdaBoostClassifier,
    "xgboost": XGBClassifier,
}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore:divide by zero")


def make_payments():
    frame = ec.load_dataset("card_payments", size=600).frame
    rng = np.random.default_rng(0)
    return frame.assign(w=rng.integers(0, 5, 600), shop=rng.choice(["web", "till"], 600))


def make_problem(**options):
    table = ec.read_table(make_payments())
    return ec.make_problem(table, "payment", features=["amount", "distance"], **options)


def fit_small_model(problem, family, **parameters):
    size_parameters = {} if family == "decision_tree" else {"n_estimators": 12}
    return ec.fit(problem, family, **size_parameters, **parameters)


def run_script(model, directory, monkeypatch, capsys):
    """Return the scores that the exported script prints, and those that it should print."""
    log = EvaluationLog()
    scores = [*model.score_sets(), ec.open_test_set(model, log).score]
    monkeypatch.chdir(directory)
    exec(ec.export_script(model, log), {})
    printed = [line.rpartition(" ")[2] for line in capsys.readouterr().out.splitlines()]
    return printed, [f"{score:.4f}" for score in scores]


def test_rare_class_is_positive_and_baseline_f1_is_zero():
    problem = ec.make_problem(ec.read_table(SAMPLES_DIRECTORY / "rare_class_sorts_first.csv"))
    assert (problem.metric, problem.positive_class) == ("f1", "fraud")
    assert problem.get_metric().label == "F1 (fraud)"
    assert compute_baseline(problem).validation_score == 0
    assert ec.compare(problem, ["baseline"], repeats=3).frame["score"][0] == 0


def test_balanced_classes_default_to_accuracy():
    assert ec.make_problem(ec.load_dataset("heart")).metric == "accuracy"


@pytest.mark.parametrize("weight_column", [None, "w"])
def test_evaluate_model_matches_scikit_learn_at_threshold(weight_column):
    model = fit_small_model(make_problem(weight_column=weight_column), "random_forest")
    rows = model.problem.validation
    y, probabilities = rows["payment"] == "fraud", model.predict_proba(rows)[:, 0]
    predicted, weights = probabilities >= 0.25, {"sample_weight": rows.get(weight_column)}
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted, **weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted, **weights),
        "f1": metrics.f1_score(y, predicted, **weights),
        "precision": metrics.precision_score(y, predicted, **weights),
        "recall": metrics.recall_score(y, predicted, **weights),
        "average_precision": metrics.average_precision_score(y, probabilities, **weights),
        "roc_auc": metrics.roc_auc_score(y, probabilities, **weights),
        "log_loss": metrics.log_loss(y, probabilities, **weights),
    }
    model = model.with_threshold(0.25)
    for frame in (ec.evaluate_model(model).frame, ec.evaluate_model(model, rows).frame):
        assert dict(zip(frame["metric"], frame["score"], strict=True)) == pytest.approx(expected)
        assert (frame["low"] <= frame["score"]).all() and (frame["score"] <= frame["high"]).all()
    assert model.validation_score == pytest.approx(expected["accuracy"])
    assert compute_scores_by_round(model)[-1, 1] == pytest.approx(expected["f1"])


def test_evaluate_model_reports_row_count_and_score_per_subgroup():
    model = fit_small_model(make_problem(metric="accuracy"), "random_forest")
    rows = model.problem.validation
    expected = (rows["payment"] == model.predict(rows)).groupby(rows["shop"]).agg(["size", "mean"])
    frame = ec.evaluate_model(model, by="shop").frame.set_index("shop")
    assert dict(frame["row_count"]) == dict(expected["size"])
    assert dict(frame["score"]) == pytest.approx(dict(expected["mean"]))


@pytest.mark.parametrize("family", ESTIMATORS)
def test_threshold_changes_predictions_regions_and_votes_without_refit(family):
    original = fit_small_model(make_problem(), family)
    threshold = 0.45 if family == "adaboost" else 0.25
    model, problem = original.with_threshold(threshold), original.problem
    assert model.fit.leaf_indices is original.fit.leaf_indices
    rows = problem.validation
    expected = np.where(original.predict_proba(rows)[:, 0] >= threshold, "fraud", "legit")
    assert list(model.predict(rows)) == list(expected)
    assert list(ec.predict_file(model, rows).frame["predicted payment"]) == list(expected)
    votes = [
        compute_votes(model, point).prediction
        for point in problem.feature_values[problem.n_train :]
    ]
    assert list(problem.decode_target(np.array(votes))) == list(expected)
    plane = make_plane(problem, "amount", "distance", problem.feature_values[0]).with_resolution(60)
    raster = rasterize_regions(model, plane)
    points = plane.get_feature_values(*np.indices(plane.shape).reshape(2, -1))
    probabilities = original.ensemble.compute_probabilities(
        original.compute_summed_outputs(points)
    )[:, 0]
    assert list(raster.expand_to_pixels(raster.prediction).ravel() == 0) == list(
        probabilities >= threshold
    )


@pytest.mark.parametrize("family", ESTIMATORS)
@pytest.mark.parametrize(
    ("weight_column", "class_weight"), [("w", None), (None, "balanced"), ("w", "balanced")]
)
def test_weighted_training_matches_scikit_learn_and_xgboost(family, weight_column, class_weight):
    problem = make_problem(weight_column=weight_column)
    model = fit_small_model(problem, family, class_weight=class_weight)
    train, features = problem.train, ["amount", "distance"]
    y = (train["payment"] == "legit").astype(int)
    estimator = ESTIMATORS[family](random_state=0)
    if family != "decision_tree":
        estimator.set_params(n_estimators=12)
    weights = None if weight_column is None else train["w"].to_numpy(float)
    if "class_weight" in estimator.get_params():
        estimator.set_params(class_weight=class_weight)
    elif class_weight and weights is None:
        weights = compute_sample_weight("balanced", y)
    elif class_weight:
        weights = weights * (weights.sum() / (2 * np.bincount(y, weights)))[y]
    estimator.fit(train[features].to_numpy("float32"), y, sample_weight=weights)
    expected = estimator.predict_proba(problem.validation[features].to_numpy("float32"))
    np.testing.assert_allclose(model.predict_proba(problem.validation), expected, atol=1e-6)
    # `NodeSplits` must compute the gain with the sample weights that training used.
    tree_view = TreeView(model, len(model.ensemble.trees) - 1)
    nodes = tree_view.tree
    if nodes.n_leaves > 1 and nodes.gain is None:
        weighted_impurities = nodes.weight * nodes.impurity
        gain = (
            weighted_impurities[0]
            - weighted_impurities[nodes.left[0]]
            - weighted_impurities[nodes.right[0]]
        ) / nodes.weight[0]
        assert NodeSplits(tree_view, 0, "gini").actual_split.gain == pytest.approx(gain)
    elif nodes.n_leaves > 1:
        assert NodeSplits(tree_view, 0, "gini").actual_split.gain == pytest.approx(
            nodes.gain[0], rel=1e-3
        )


def test_frequency_column_is_detected_and_weights_scores():
    table = ec.read_table(SAMPLES_DIRECTORY / "frequency_weights.csv")
    assert find_likely_weight_column(table, "outcome") == "Freq"
    problem = ec.make_problem(table, "outcome", weight_column="Freq", train_size=1.0)
    assert "Freq" not in problem.encoding.names
    frequencies = table.frame.groupby(["sex", "age", "habit"])["Freq"]
    expected = frequencies.max().sum() / table.frame["Freq"].sum()
    assert ec.fit(problem, "decision_tree").train_score == pytest.approx(expected)


def test_compare_applies_weights_to_baseline_and_network():
    table = ec.read_table(make_payments())
    problem = ec.make_problem(table, "amount", weight_column="w", train_size=0.1)
    frame = ec.compare(problem, ["baseline", "network"], repeats=2).frame
    assert frame["train_score"][0] == pytest.approx(0, abs=1e-12)
    assert frame["train_score"][1] > 0


@pytest.mark.parametrize("metric", ["f1", "roc_auc", "log_loss"])
def test_permutation_importance_uses_problem_metric(metric):
    problem = make_problem(metric=metric, positive_class="legit")
    forest = ensemble.RandomForestClassifier(12, random_state=0)
    train_count = problem.n_train
    forest.fit(problem.X[:train_count], problem.y[:train_count])
    scoring = "neg_log_loss" if metric == "log_loss" else metric
    expected = permutation_importance(
        forest, problem.X[train_count:], problem.y[train_count:], scoring=scoring, random_state=0
    )
    drops = ec.importances(fit_small_model(problem, "random_forest")).drops
    np.testing.assert_allclose(drops, expected.importances, atol=1e-9)


def test_cost_threshold_minimizes_validation_cost():
    model = ec.fit(make_problem(test_size=0.2), "random_forest")
    rows = model.problem.validation
    is_fraud, probabilities = rows["payment"] == "fraud", model.predict_proba(rows)[:, 0]

    def compute_cost(threshold):
        is_predicted = probabilities >= threshold
        return 10 * (is_fraud & ~is_predicted).sum() + (~is_fraud & is_predicted).sum()

    min_cost = min(compute_cost(step / 100) for step in range(1, 101))
    assert compute_cost(ec.find_cost_threshold(model, 10)) == min_cost


@pytest.mark.parametrize("metric", get_task_metrics("classification"))
@pytest.mark.parametrize("family", ["random_forest", "xgboost"])
def test_script_prints_each_binary_metric(metric, family, tmp_path, monkeypatch, capsys):
    make_payments().to_csv(tmp_path / "payments.csv", index=False)
    table = ec.read_table(tmp_path / "payments.csv")
    problem = ec.make_problem(table, "payment", metric=metric, weight_column="w", test_size=0.2)
    stopping_parameters = {"early_stopping_rounds": 3} if family == "xgboost" else {}
    model = fit_small_model(
        problem, family, class_weight="balanced", **stopping_parameters
    ).with_threshold(0.3)
    printed, expected = run_script(model, tmp_path, monkeypatch, capsys)
    assert printed == expected


@pytest.mark.parametrize("metric", METRICS)
def test_script_prints_each_multiclass_and_regression_metric(metric, tmp_path, monkeypatch, capsys):
    frame = make_payments()
    frame["level"] = pd.qcut(frame["amount"] + frame["w"] * 9, 3, ["low", "medium", "high"])
    frame.drop(columns="w").to_csv(tmp_path / "levels.csv", index=False)
    target = "level" if METRICS[metric].task == "classification" else "distance"
    table = ec.read_table(tmp_path / "levels.csv")
    problem = ec.make_problem(table, target, metric=metric, test_size=0.2)
    assert problem.classes in ((), ("low", "medium", "high"))
    printed, expected = run_script(
        fit_small_model(problem, "random_forest"), tmp_path, monkeypatch, capsys
    )
    assert printed == expected


@pytest.mark.parametrize("name", ["repeated_subjects", "time_ordered", "duplicated_rows_numbered"])
@pytest.mark.parametrize("variant", ["plain", "sampled", "missing values and duplicates"])
@pytest.mark.parametrize("family", ["random_forest", "xgboost"])
def test_script_reproduces_each_split_strategy(
    name, variant, family, tmp_path, monkeypatch, capsys
):
    frame = pd.read_csv(SAMPLES_DIRECTORY / f"{name}.csv")
    if variant == "missing values and duplicates":
        if "patient_id" in frame:
            duplicates = frame[:70].assign(patient_id=frame["patient_id"][:70] + 5000)
            frame = pd.concat([frame, duplicates], ignore_index=True)
        frame = frame.astype(object)
        frame.iloc[3:60:9, 0] = None
        frame.iloc[5:200:17, -1] = None
    frame.to_csv(tmp_path / "table.csv", index=False)
    sample = 150 if variant == "sampled" else None
    table = ec.read_table(tmp_path / "table.csv")
    problem = ec.make_problem(
        table, frame.columns[-1], test_size=0.2, sample=sample, metric="log_loss"
    )
    assert problem.split_strategy != "random"
    stopping_parameters = {"early_stopping_rounds": 3} if family == "xgboost" else {}
    model = fit_small_model(problem, family, **stopping_parameters)
    printed, expected = run_script(model, tmp_path, monkeypatch, capsys)
    assert printed == expected


def test_accuracy_interval_is_wilson_interval():
    model = ec.fit(ec.make_problem(ec.load_dataset("heart")), "decision_tree")
    row = ec.evaluate_model(model).frame.iloc[0]
    expected = binomtest(round(row["score"] * 184), 184).proportion_ci(method="wilson")
    assert (row["low"], row["high"]) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("group_size", [1, 10])
def test_interval_coverage_is_95_percent(group_size):
    rng = np.random.default_rng(0)
    units = np.arange(300) // group_size
    true_mae, covered = np.sqrt(2 / np.pi), []
    for _ in range(300):
        errors = rng.normal(size=300 // group_size)[units]
        estimate = estimate_score(METRICS["mae"], np.zeros(300), errors, units=units)
        covered.append(estimate.low <= true_mae <= estimate.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.035)


def test_skewed_target_interval_extends_to_score_on_new_rows():
    model = ec.fit(
        ec.make_problem(ec.read_table(SAMPLES_DIRECTORY / "skewed_target.csv")), "random_forest"
    )
    row = ec.evaluate_model(model).frame.iloc[0]
    assert row["score"] == pytest.approx(0.85, abs=0.01)
    assert row["low"] < 0.40


def test_equal_differences_on_three_splits_are_not_significant():
    estimate = estimate_corrected_mean(np.array([0.9 - 0.8, 0.8 - 0.7, 0.7 - 0.6]), 0.25)
    assert estimate.p_value == binomtest(3, 3).pvalue


def test_verdict_recommends_more_splits_for_large_uncertain_difference():
    problem = ec.make_problem(ec.read_table(SAMPLES_DIRECTORY / "skewed_target.csv"))
    result = ec.compare(problem, ["decision_tree", "random_forest"], repeats=3)
    assert np.ptp(result.frame["score"]) > 0.1
    assert "More splits are needed" in result.verdict()


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"positive_class": "theft"}, "'theft' is not one of the classes, fraud and legit"),
        ({"metric": "r2"}, "not a metric for classification"),
        ({"weight_column": "shop"}, "shop does not hold numbers"),
        ({"weight_column": "payment"}, "payment is the target"),
    ],
)
def test_invalid_scoring_option_raises_input_error(options, expected_message):
    with pytest.raises(ec.InputError, match=expected_message):
        make_problem(**options)


def test_with_threshold_rejects_multiclass_model_and_out_of_range_value():
    with pytest.raises(ec.InputError, match="needs two classes"):
        ec.fit(ec.make_problem(ec.load_dataset("iris")), "decision_tree").with_threshold(0.3)
    with pytest.raises(ec.InputError, match="from 0 to 1"):
        ec.fit(make_problem(), "decision_tree").with_threshold(25)


@pytest.mark.parametrize("parameters", [{"criterion": "poisson"}, {"max_samples": 1.5}])
def test_fit_accepts_parameter_values_valid_in_scikit_learn(parameters):
    problem = ec.make_problem(ec.load_dataset("diabetes"))
    forest = ensemble.RandomForestRegressor(12, random_state=0, **parameters)
    forest.fit(problem.X[: problem.n_train], problem.y[: problem.n_train])
    predicted = fit_small_model(problem, "random_forest", **parameters).predict(problem.validation)
    np.testing.assert_allclose(predicted, forest.predict(problem.X[problem.n_train :]))


def test_fit_rejects_max_leaf_nodes_above_limit():
    with pytest.raises(ec.InputError, match="max_leaf_nodes must be a whole number from 2 to"):
        ec.fit(make_problem(), "decision_tree", max_leaf_nodes=1_000_000_000)
