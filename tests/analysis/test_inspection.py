"""Importance and dependence against scikit-learn; SHAP against its definition and XGBoost."""

from functools import cache
from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import inspection
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import ensemble_core as ec
from ensemble_core.analysis.inspection import importance, rerouting, tree_shap
from ensemble_core.execution.cache import CACHE
from ensemble_core.training.families import FAMILIES, make_spec

CLASS_COUNTS = {"binary": 2, "multiclass": 3, "regression": 0}
CASES = [(f, k) for f in FAMILIES for k in CLASS_COUNTS if (f, k) != ("adaboost", "regression")]
parametrize_family_and_kind = pytest.mark.parametrize(("family", "kind"), CASES)


@cache
def make_problem(kind):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(200, 3)).round(1), columns=["a", "b", "c"])
    frame["colour"] = rng.choice(["red", "green", "blue"], 200)
    signal = frame.a + 2 * frame.b * (frame.colour == "red") + rng.normal(0, 0.5, 200)
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    class_count = CLASS_COUNTS[kind]
    frame["y"] = (
        pd.qcut(signal, class_count, list("pqr"[:class_count])).astype(str)
        if class_count
        else signal
    )
    return ec.make_problem(ec.read_table(frame), "y", seed=3, train_size=0.7)


@cache
def fit_model_and_pipeline(family, kind):
    """Return the model and an equivalent pipeline that one-hot encodes feature values."""
    problem = make_problem(kind)
    is_ensemble = make_spec(family, "classification").is_ensemble
    parameters = {"n_estimators": 6} if is_ensemble else {}  # even, so that votes tie
    model = ec.fit(
        problem, family, **parameters, **{"max_depth": 3} if family == "adaboost" else {}
    )
    medians = model.fit.fitted.medians

    def encode(rows):
        matrix = np.column_stack([rows[:, :3], rows[:, 3:] == np.arange(3)]).astype(np.float32)
        return matrix if medians is None else np.where(np.isnan(matrix), medians, matrix)

    pipeline = make_pipeline(FunctionTransformer(encode), model.spec.make_constructor().build())
    return model, pipeline.fit(
        problem.feature_values[: problem.n_train], problem.y[: problem.n_train]
    )


@parametrize_family_and_kind
def test_permutation_importance_matches_scikit_learn(family, kind):
    model, pipeline = fit_model_and_pipeline(family, kind)
    validation = slice(model.problem.n_train, None)
    rows, y = model.problem.feature_values[validation], model.problem.y[validation]
    expected = inspection.permutation_importance(pipeline, rows, y, n_repeats=3, random_state=3)
    assert ec.importances(model, repeats=3).drops == pytest.approx(expected.importances, abs=1e-6)


def test_batch_size_does_not_change_importances_or_shap_values(monkeypatch):
    model, _ = fit_model_and_pipeline("random_forest", "multiclass")
    row = model.problem.validation.iloc[0]
    drops, shap = ec.importances(model).drops, ec.shap_values(model, row).values
    CACHE.clear()
    monkeypatch.setattr(importance, "MAX_CELL_COUNT", 500)
    monkeypatch.setattr(rerouting, "MAX_CELL_COUNT", 100)
    monkeypatch.setattr(tree_shap, "_BATCH_NODE_COUNT", 150)
    assert np.array_equal(ec.importances(model).drops, drops)
    assert ec.shap_values(model, row).values == pytest.approx(shap)


@parametrize_family_and_kind
def test_split_importances_match_estimator_with_one_hot_columns_summed(family, kind):
    model, (_, estimator) = fit_model_and_pipeline(family, kind)
    if family == "xgboost":
        estimator.importance_type = "total_gain"
    if family == "bagging":
        expected = np.mean([tree.feature_importances_ for tree in estimator.estimators_], axis=0)
    elif family == "hist_gradient_boosting":  # which has no `feature_importances_`
        nodes = np.concatenate([tree.nodes for trees in estimator._predictors for tree in trees])
        splits = nodes[nodes["is_leaf"] == 0]
        gains = np.bincount(splits["feature_idx"], splits["gain"], estimator.n_features_in_)
        expected = gains / gains.sum()
    else:
        expected = estimator.feature_importances_
    assert ec.importances(model).split_importances == pytest.approx(
        [*expected[:3], expected[3:].sum()], abs=1e-5
    )


@parametrize_family_and_kind
@pytest.mark.parametrize("feature_index", [1, 3])
def test_ice_curves_match_scikit_learn(family, kind, feature_index):
    model, pipeline = fit_model_and_pipeline(family, kind)
    result = ec.partial_dependence(model, model.problem.encoding.names[feature_index], rows=30)
    is_vote = family == "adaboost"
    expected = inspection.partial_dependence(
        pipeline,
        model.problem.feature_values[:30],
        [feature_index],
        custom_values={feature_index: result.grid[::4] if feature_index == 1 else result.grid},
        kind="individual",
        response_method="decision_function" if is_vote else "auto",
    ).individual[-1]
    if is_vote:
        expected = (expected / 2 + 1) / 2 if kind == "binary" else (2 * expected + 1) / 3
    assert result.curves[:, :: 4 if feature_index == 1 else 1] == pytest.approx(expected, abs=1e-5)


def compute_expected_output(tree, values, row, is_known, node=0):
    """Return the tree's expected output, conditional on the `is_known` columns of `row`."""
    left, right, column = tree.left[node], tree.right[node], tree.column[node]
    if left < 0:
        return values[node]
    if is_known[column]:
        value = row[column]
        goes_left = (
            tree.missing_left[node] if np.isnan(value) else value <= tree.inclusive_threshold[node]
        )
        return compute_expected_output(tree, values, row, is_known, left if goes_left else right)
    child_outputs = [
        compute_expected_output(tree, values, row, is_known, child) for child in (left, right)
    ]
    return np.average(child_outputs, weights=tree.weight[[left, right]])


def compute_exact_shapley_values(model, row, output_index):
    ensemble, column_feature_indices = model.ensemble, model.problem.encoding.column_feature_indices

    def get_node_values(index, tree):
        if ensemble.estimator_weights is not None:
            return (
                (tree.value.argmax(axis=1) == output_index)
                * ensemble.estimator_weights[index]
                / sum(ensemble.estimator_weights)
            )
        if tree.output_index is None:
            return tree.value[:, output_index] / len(ensemble.trees)
        return tree.value[:, 0] * (tree.output_index == output_index)

    @cache
    def evaluate_coalition(coalition):
        is_known = np.isin(column_feature_indices, list(coalition))
        trees = enumerate(ensemble.trees)
        return sum(
            compute_expected_output(t, get_node_values(i, t), row, is_known) for i, t in trees
        )

    def iter_weighted_gains(feature_index):
        for size in range(4):
            for coalition in map(frozenset, combinations({0, 1, 2, 3} - {feature_index}, size)):
                gain = evaluate_coalition(coalition | {feature_index}) - evaluate_coalition(
                    coalition
                )
                yield gain * factorial(size) * factorial(3 - size) / factorial(4)

    return [sum(iter_weighted_gains(feature_index)) for feature_index in range(4)]


@parametrize_family_and_kind
def test_shap_values_match_shapley_definition_and_sum_to_prediction(family, kind):
    model, pipeline = fit_model_and_pipeline(family, kind)
    problem, output_index = model.problem, int(kind != "regression")
    most_missing_index = int(np.isnan(problem.feature_values).sum(axis=1).argmax())
    for sample_index in (most_missing_index, problem.n_train):
        row, sample_indices = problem.table.frame.iloc[problem.rows[sample_index]], [sample_index]
        result = ec.shap_values(model, row, label="q" if output_index else None)
        expected = compute_exact_shapley_values(model, problem.X[sample_index], output_index)
        assert result.values == pytest.approx(expected, abs=1e-7)
        assert result.base + result.values.sum() == pytest.approx(result.total, abs=1e-5)
        if family != "adaboost":
            predict = pipeline.predict_proba if output_index else pipeline.predict
            expected_output = predict(problem.feature_values[sample_indices]).ravel()[output_index]
            assert (result.probability or result.total) == pytest.approx(expected_output, abs=1e-6)


def test_shap_values_match_xgboost_for_both_classes():
    problem = ec.make_problem(ec.load_dataset("breast_cancer"), "diagnosis")
    model, train = ec.fit(problem, "xgboost", n_estimators=10), slice(problem.n_train)
    booster = (
        model.spec.make_constructor().build().fit(problem.X[train], problem.y[train]).get_booster()
    )
    expected = booster.predict(xgboost.DMatrix(problem.X[:1]), pred_contribs=True)[0]
    for label, sign in zip(problem.classes, (-1, 1), strict=True):
        result = ec.shap_values(model, problem.train.iloc[[0]], label=label)
        assert [*result.values, result.base] == pytest.approx(sign * expected, abs=1e-5)


@pytest.mark.parametrize("parameters", [{}, {"min_samples_split": 5000}])
def test_shap_values_sum_to_prediction_for_deep_and_single_leaf_trees(parameters):
    problem = ec.make_problem(ec.load_dataset("digits"), "digit", task="regression")
    model = ec.fit(problem, "extra_trees", n_estimators=3, max_features=1, **parameters)
    result = ec.shap_values(model, problem.validation.iloc[0])
    assert result.base == pytest.approx(problem.train.digit.mean())
    assert result.base + result.values.sum() == pytest.approx(model.predict(problem.validation)[0])


def test_noise_feature_has_impurity_importance_but_no_permutation_importance():
    problem = ec.make_problem(ec.load_dataset("heart"), "HeartDisease")
    noisy = ec.with_noise(ec.fit(problem, "random_forest", n_estimators=30))
    frame = ec.importances(noisy).frame.set_index("feature")
    assert np.array_equal(noisy.problem.rows, problem.rows)
    assert "pure noise" not in problem.table.frame
    assert frame["impurity decrease"]["pure noise"] > frame["impurity decrease"]["Sex"]
    assert abs(frame["permutation"]["pure noise"]) < 0.02


def test_invalid_feature_label_or_row_raises_input_error():
    model, _ = fit_model_and_pipeline("decision_tree", "binary")
    with pytest.raises(ec.InputError, match="It has a, b, c and colour"):
        ec.partial_dependence(model, "d")
    with pytest.raises(ec.InputError, match="The classes are p and q"):
        ec.partial_dependence(model, "a", label="z")
    with pytest.raises(ec.InputError, match="exactly one row"):
        ec.shap_values(model, model.problem.validation)
