"""Row weights, gradients and losses of boosting rounds, against scikit-learn and XGBoost."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

import ensemble_core as ec
from ensemble_core.analysis.boosting.losses import compute_loss_curves
from ensemble_core.analysis.boosting.round_inputs import (
    compute_adaboost_weights,
    compute_gradients,
    compute_outputs_after,
)
from ensemble_core.analysis.boosting.round_summary import summarize_round
from ensemble_core.tables.roles import make_table_from_frame


def load_problem(name):
    return ec.make_problem(ec.load_dataset(name))


def make_problem_without_class(absent_class):
    wine = load_problem("wine") if absent_class else load_problem("iris")
    train = wine.split.train[wine.encoded_target[wine.split.train] != absent_class]
    return wine.with_split(train, wine.split.validation)


def make_tiny_target_problem():
    frame = ec.load_dataset("cosine", size=80).frame
    return ec.make_problem(make_table_from_frame(frame.assign(y=frame.y * 1e-7), "tiny.csv"), "y")


def make_four_of_five_classes_problem():
    x = np.random.default_rng(0).random((200, 2))
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "kind": list("vwxyz") * 40})
    problem = ec.make_problem(make_table_from_frame(frame, "five.csv"), "kind")
    train = problem.split.train[problem.encoded_target[problem.split.train] != 1]
    return problem.with_split(train, problem.split.validation)


PROBLEM_FACTORIES = {
    "binary": lambda: load_problem("heart"),
    "multiclass": lambda: load_problem("penguins"),
    "regression": lambda: load_problem("concrete"),
    "tiny target": make_tiny_target_problem,
    "first class absent": lambda: make_problem_without_class(0),
    "middle class absent": lambda: make_problem_without_class(1),
    "one of five absent": make_four_of_five_classes_problem,
}


class WeightRecordingTree(DecisionTreeClassifier):
    sample_weights: ClassVar = []

    def fit(self, X, y, sample_weight=None):
        self.sample_weights.append(sample_weight.copy())
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize(
    ("dataset", "learning_rate"), [("heart", 1.0), ("penguins", 0.5), ("iris", 2.0)]
)
def test_adaboost_row_weights_match_scikit_learn(dataset, learning_rate):
    problem = load_problem(dataset)
    model = ec.fit(problem, "adaboost", n_estimators=25, learning_rate=learning_rate)
    WeightRecordingTree.sample_weights.clear()
    estimator = AdaBoostClassifier(
        WeightRecordingTree(max_depth=1),
        n_estimators=25,
        learning_rate=learning_rate,
        random_state=0,
    ).fit(model.fitted_matrix, problem.y[: problem.n_train])
    assert len(estimator.estimators_) == model.fitted_round_count > 1
    for completed_rounds in range(model.fitted_round_count):
        np.testing.assert_allclose(
            compute_adaboost_weights(model, completed_rounds),
            WeightRecordingTree.sample_weights[completed_rounds],
            rtol=1e-7,
        )


@pytest.mark.parametrize("early_stopping_rounds", [None, 5])
@pytest.mark.parametrize("name", PROBLEM_FACTORIES)
def test_gradients_reproduce_xgboost_leaf_covers_and_values(name, early_stopping_rounds):
    parameters = {
        "n_estimators": 23,
        "max_depth": 3,
        "early_stopping_rounds": early_stopping_rounds,
    }
    model = ec.fit(PROBLEM_FACTORIES[name](), "xgboost", **parameters)
    fitted = model.fit.fitted
    for index, tree in enumerate(fitted.ensemble.trees):
        completed_rounds, column = divmod(index, fitted.ensemble.trees_per_round)
        derivatives = compute_gradients(model, completed_rounds)
        leaves, leaf_indices = np.unique(
            model.fit.leaf_indices[index, : fitted.n_fitted], return_inverse=True
        )
        G, H = (
            np.bincount(leaf_indices, values[:, column])
            for values in (derivatives.gradient, derivatives.hessian)
        )
        np.testing.assert_allclose(H, tree.weight[leaves], rtol=1e-3)
        leaf_values = np.where(H >= 1, -0.3 * G / (H + 1), 0)
        tolerance = 1e-4 / model.problem.target_scaling.scale
        np.testing.assert_allclose(leaf_values, tree.value[leaves, 0], rtol=1e-3, atol=tolerance)


@pytest.mark.parametrize("completed_rounds", [1, 10, 17])
def test_summed_outputs_match_xgboost_margins_after_each_round_count(completed_rounds):
    problem = load_problem("penguins")
    model = ec.fit(problem, "xgboost", n_estimators=20)
    estimator = (
        model.spec.make_constructor().build().fit(model.fitted_matrix, problem.y[: problem.n_train])
    )
    margins = estimator.predict(
        problem.X, output_margin=True, iteration_range=(0, completed_rounds)
    )
    np.testing.assert_allclose(compute_outputs_after(model, completed_rounds), margins, atol=1e-5)


@pytest.mark.parametrize("dataset", ["heart", "penguins", "concrete"])
def test_loss_curves_match_xgboost_evaluation_results(dataset):
    problem = load_problem(dataset)
    model = ec.fit(problem, "xgboost", n_estimators=40, early_stopping_rounds=3)
    boundaries = [model.fit.fitted.n_fitted, problem.n_train]
    training, early_stopping, validation = zip(
        np.split(problem.X, boundaries), np.split(problem.y, boundaries), strict=True
    )
    estimator = model.spec.make_constructor().build()
    estimator.fit(*training, eval_set=[training, validation, early_stopping], verbose=False)
    losses = compute_loss_curves(model)
    expected_curves = [
        next(iter(metrics.values())) for metrics in estimator.evals_result().values()
    ]
    for split_name, curve in zip(
        ("training", "validation", "early-stopping set"), expected_curves, strict=True
    ):
        np.testing.assert_allclose(losses.curves[split_name], curve, rtol=1e-4)
    assert (losses.best_round_number, losses.round_count) == (
        estimator.best_iteration + 1,
        len(expected_curves[0]),
    )


def test_loss_is_finite_when_a_class_is_absent_from_training():
    losses = compute_loss_curves(ec.fit(make_problem_without_class(1), "xgboost", n_estimators=5))
    assert losses.curves["validation"].max() < 1


def test_adaboost_round_summaries_and_losses_match_staged_predictions():
    problem = load_problem("heart")
    model = ec.fit(problem, "adaboost", n_estimators=12)
    X, y = model.fitted_matrix, problem.y[: problem.n_train]
    estimator = model.spec.make_constructor().build().fit(X, y)
    error_counts = [(predicted != y).sum() for predicted in estimator.staged_predict(X)]
    summaries = [summarize_round(model, number) for number in range(1, 13)]
    assert [summary.error_after for summary in summaries] == error_counts
    assert [summary.error_before for summary in summaries[1:]] == error_counts[:-1]
    np.testing.assert_allclose(
        [summary.weighted_error for summary in summaries], estimator.estimator_errors_
    )
    np.testing.assert_allclose(compute_loss_curves(model).curves["training"] * len(y), error_counts)
