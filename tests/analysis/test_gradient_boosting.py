"""Gradients, gains and losses of scikit-learn's two gradient boosters, against the library."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, metrics

import ensemble_core as ec
from ensemble_core.analysis.boosting.losses import compute_loss_curves
from ensemble_core.analysis.tree.node_splits import NodeSplits
from ensemble_core.analysis.tree.split_arithmetic import explain_split_gain
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.datasets.generators import generate_cosine
from ensemble_core.experiments.boosting.outlier import fit_with_outlier

CASES = [
    *(
        ("gradient_boosting", "diabetes", {"loss": loss, "alpha": 0.8})
        for loss in ("squared_error", "absolute_error", "huber", "quantile")
    ),
    ("gradient_boosting", "heart", {"loss": "exponential"}),
    ("gradient_boosting", "heart", {"min_samples_leaf": 30}),
    ("gradient_boosting", "wine", {}),
    ("hist_gradient_boosting", "diabetes", {"loss": "absolute_error"}),
    ("hist_gradient_boosting", "diabetes", {"l2_regularization": 3.0}),
    ("hist_gradient_boosting", "heart", {"class_weight": "balanced"}),
    ("hist_gradient_boosting", "wine", {}),
]


def fit_reference(problem, family, round_count, **parameters):
    suffix = "Classifier" if problem.classes else "Regressor"
    estimator_class = getattr(ensemble, family.title().replace("_", "") + suffix)
    size = {"max_iter" if family.startswith("hist") else "n_estimators": round_count}
    estimator = estimator_class(random_state=0, **size, **parameters)
    return estimator.fit(problem.X[: problem.n_train], problem.y[: problem.n_train])


@pytest.mark.parametrize(("family", "data", "parameters"), CASES)
def test_predictions_and_recomputed_gains_match_scikit_learn(family, data, parameters):
    problem = ec.make_problem(ec.load_dataset(data))
    model = ec.fit(problem, family, n_estimators=6, max_depth=3, **parameters)
    reference = fit_reference(problem, family, 6, max_depth=3, **parameters)
    predictions, probabilities = model.predict_samples()
    np.testing.assert_allclose(predictions, reference.predict(problem.X), rtol=1e-12)
    if problem.classes:
        np.testing.assert_allclose(probabilities, reference.predict_proba(problem.X), atol=1e-12)
    for tree_index, tree in enumerate(model.ensemble.trees):
        for node in np.flatnonzero(tree.left >= 0):
            node_splits = NodeSplits(TreeView(model, tree_index), int(node), "")
            gain, samples = node_splits.actual_split.gain, node_splits.node_samples
            if family == "hist_gradient_boosting" and node == 0:  # recorded with the root's score
                gain += samples.criterion.compute_score(samples.sums)
            assert gain == pytest.approx(tree.gain[node], rel=1e-4, abs=1e-7)
    if family == "gradient_boosting":
        assert node_splits.explanation == "The tree took the best split there is."
    leaf = int(np.flatnonzero(tree.left < 0)[0])
    leaf_splits = NodeSplits(TreeView(model, tree_index), leaf, "")
    assert leaf_splits.explanation.startswith(f"Node {leaf} is a leaf: ")
    table = explain_split_gain(leaf_splits, None).table
    if "leaf value" in table.columns[-1]:
        shown_value = float(table.iloc[0, -1].replace("−", "-"))
        assert shown_value == pytest.approx(tree.value[leaf, 0], rel=1e-2)


@pytest.mark.parametrize(
    ("loss", "metric"),
    [
        ("absolute_error", metrics.mean_absolute_error),
        ("quantile", lambda y, predicted: metrics.mean_pinball_loss(y, predicted, alpha=0.9)),
    ],
)
def test_loss_curve_is_that_of_the_chosen_loss(loss, metric):
    problem = ec.make_problem(ec.load_dataset("diabetes"))
    curves = compute_loss_curves(ec.fit(problem, "gradient_boosting", n_estimators=5, loss=loss))
    reference = fit_reference(problem, "gradient_boosting", 5, loss=loss)
    X, y = problem.X[problem.n_train :], problem.y[problem.n_train :]
    expected = [metric(y, predicted) for predicted in reference.staged_predict(X)]
    np.testing.assert_allclose(curves.curves["validation"], expected)


def test_early_stopping_matches_scikit_learn_and_is_noted():
    problem = ec.make_problem(ec.load_dataset("diabetes"))
    model = ec.fit(problem, "hist_gradient_boosting", max_iter=200, early_stopping=True)
    reference = fit_reference(problem, "hist_gradient_boosting", 200, early_stopping=True)
    assert model.fitted_round_count == reference.n_iter_ < 200
    np.testing.assert_allclose(model.predict_samples()[0], reference.predict(problem.X))
    assert f"{reference.n_iter_} of at most 200 rounds" in model.notes[0]
    assert TreeView(model, 0).has_unknown_subsample


def test_sweep_accepts_max_iter():
    problem = ec.make_problem(ec.load_dataset("iris"))
    result = ec.sweep(problem, "hist_gradient_boosting", {"max_iter": [1, 3]}, folds=None)
    assert result.frame["n_estimators"].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("data", "family", "parameters", "expected_message"),
    [
        ("iris", "gradient_boosting", {"loss": "exponential"}, "needs two classes"),
        ("iris", "gradient_boosting", {"loss": "huber"}, "loss must be 'log_loss'"),
        ("cosine", "gradient_boosting", {"learning_rate": 1e6}, "diverged|cannot fit"),
        ("animals", "hist_gradient_boosting", {"early_stopping": True}, "cannot fit these rows"),
    ],
)
def test_unsuitable_settings_raise_input_error(data, family, parameters, expected_message):
    with pytest.raises(ec.InputError, match=expected_message):
        ec.fit(ec.make_problem(ec.load_dataset(data)), family, **parameters)


def test_outlier_fits_match_scikit_learn_and_only_squared_loss_follows_the_outlier():
    result = fit_with_outlier(4.0, 30)
    original = generate_cosine(60, 0.15, 0)
    index = result.outlier_index
    np.testing.assert_allclose(result.y - original.y, 4.0 * (np.arange(60) == index), atol=1e-12)
    errors = {}
    for loss, fit in result.fits.items():
        reference = ensemble.GradientBoostingRegressor(loss=loss, n_estimators=31, max_depth=2)
        X = pd.DataFrame({"x": result.x})
        *_, expected, _ = reference.fit(X, result.y).staged_predict(X)
        np.testing.assert_allclose(fit.predictions, expected, atol=1e-9)
        next_tree = reference.estimators_[30, 0].tree_
        assert fit.pseudo_residuals.var() == pytest.approx(next_tree.impurity[0])
        errors[loss] = abs(fit.predictions[index] - original.y[index])
    assert errors["squared_error"] > 2 * max(errors["absolute_error"], errors["huber"])
