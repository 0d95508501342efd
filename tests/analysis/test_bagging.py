"""Bootstrap samples, out-of-bag scores and the five bagging methods, against scikit-learn."""

import numpy as np
import pytest
from sklearn.metrics import r2_score

import ensemble_core as ec
from ensemble_core.analysis.bagging.bootstrap_samples import compute_out_of_bag_fractions
from ensemble_core.analysis.bagging.out_of_bag import get_out_of_bag_curve
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.bagging.bootstrap_samples import make_in_bag_counts_chart
from ensemble_core.experiments.bagging.methods import compare_methods, make_method_specs
from ensemble_core.training.families import make_spec

HEART = ec.make_problem(ec.load_dataset("heart"), "HeartDisease", seed=55, stratify=False)
DIABETES = ec.make_problem(ec.load_dataset("diabetes"), "progression", task="regression")


def fit_estimator(model, **parameters):
    problem, train = model.problem, slice(model.problem.n_train)
    return (
        model.spec.make_constructor()
        .build()
        .set_params(**parameters)
        .fit(problem.X[train], problem.y[train])
    )


@pytest.mark.parametrize("problem", [HEART, DIABETES])
@pytest.mark.parametrize("family", ["random_forest", "bagging"])
def test_out_of_bag_score_matches_scikit_learn_at_full_coverage(problem, family):
    model = ec.fit(problem, family, n_estimators=30, max_depth=5)
    curve = get_out_of_bag_curve(model)
    assert curve.coverage[24] == 1
    for tree_count in (25, 30):
        expected = fit_estimator(model, oob_score=True, n_estimators=tree_count).oob_score_
        assert curve.scores[tree_count - 1] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
def test_out_of_bag_score_excludes_rows_sampled_by_every_tree():
    model = ec.fit(DIABETES, "random_forest", n_estimators=3)
    forest, curve = fit_estimator(model, oob_score=True), get_out_of_bag_curve(model)
    is_covered, y = forest.oob_prediction_ != 0, DIABETES.y[: DIABETES.n_train]
    assert curve.coverage[-1] == is_covered.mean() < 0.9
    assert curve.scores[-1] == pytest.approx(
        r2_score(y[is_covered], forest.oob_prediction_[is_covered])
    )


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [({}, 0.3676), ({"max_samples": 10}, 0.9865), ({"max_samples": 0.5, "bootstrap": False}, 0.5)],
)
def test_in_bag_counts_and_out_of_bag_fractions_match_scikit_learn(parameters, expected):
    model = ec.fit(HEART, "bagging", n_estimators=15, max_depth=1, **parameters)
    samples, out_of_bag = (
        fit_estimator(model).estimators_samples_,
        compute_out_of_bag_fractions(model),
    )
    assert out_of_bag.fractions == pytest.approx(
        [1 - len(set(sample)) / HEART.n_train for sample in samples]
    )
    assert out_of_bag.expected_fraction == pytest.approx(expected, abs=1e-4)
    frame = make_in_bag_counts_chart(TreeView(model, 13), 100, True).to_frame().set_index("tree")
    assert frame.index.tolist() == [13, 14, 15] and f"row {HEART.rows[100] + 1}" in frame
    for name, counts in frame.items():
        sample_index = HEART.find_sample_index(int(name.split()[1]) - 1)
        assert counts.tolist() == [(sample == sample_index).sum() for sample in samples[12:]]


def test_bagging_has_one_root_column_and_random_forest_has_thirteen():
    base_spec = make_spec("random_forest", "classification", random_state=55, max_depth=1)
    methods = compare_methods(HEART, make_method_specs(base_spec, 0.5, 0.5))
    assert [np.count_nonzero(method.diversity.root_counts) for method in methods[::4]] == [1, 13]


@pytest.mark.parametrize("problem", [HEART, DIABETES])
def test_error_correlation_and_tree_scores_match_scikit_learn(problem):
    base_spec = make_spec("random_forest", problem.task, n_estimators=6)
    X, y = problem.X[problem.n_train :], problem.y[problem.n_train :]
    for method in compare_methods(problem, make_method_specs(base_spec, 0.3, 0.5)):
        estimator, diversity = fit_estimator(method.model), method.diversity
        tree_columns = getattr(estimator, "estimators_features_", [slice(None)] * 6)
        trees = [
            (tree, X[:, columns])
            for tree, columns in zip(estimator.estimators_, tree_columns, strict=True)
        ]
        predictions = np.array([tree.predict(X_tree) for tree, X_tree in trees])
        correlations = np.corrcoef(predictions != y if problem.classes else predictions - y)[
            np.triu_indices(6, 1)
        ]
        assert diversity.error_correlation == pytest.approx(correlations.mean())
        assert diversity.tree_scores == pytest.approx(
            [tree.score(X_tree, y) for tree, X_tree in trees]
        )
        assert diversity.ensemble_score == pytest.approx(estimator.score(X, y))
