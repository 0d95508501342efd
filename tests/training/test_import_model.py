"""`import_model`: what it accepts, what it refuses, and how the result reads."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import ensemble_core as ec
from ensemble_core.analysis.evaluation.headline import list_headline_scores
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.training.model import fit_spec
from tests.support.imported_models import fit_lightgbm, make_rows, make_target

X, SIGNAL = make_rows(has_missing=False, has_categories=False)
LABELS = make_target(SIGNAL, "binary")
QUIET = {"n_estimators": 3, "verbose": -1, "n_jobs": 1}


def test_values_are_not_reinterpreted():
    estimator, rows, y = fit_lightgbm()
    frame = ec.import_model(estimator, rows, y).problem.table.frame
    assert (frame["balance"] == -999).sum() == (rows["balance"] == -999).sum() > 0
    assert frame["color"].value_counts().to_dict() == rows["color"].value_counts().to_dict()


def test_a_file_of_new_rows_is_predicted_as_by_the_estimator():
    estimator, rows, y = fit_lightgbm("number")
    result = ec.predict_file(ec.import_model(estimator, rows, y), rows.to_csv(index=False).encode())
    np.testing.assert_allclose(result.frame["predicted outcome"], estimator.predict(rows))


def test_rows_are_training_rows_only_if_validation_rows_are_given():
    estimator = DecisionTreeClassifier(max_depth=3).fit(X[:200], LABELS[:200])
    model = ec.import_model(estimator, X, LABELS)
    assert [score.label for score in list_headline_scores(model)] == ["Accuracy on supplied rows"]
    assert model.train_score == pytest.approx(estimator.score(X, LABELS))
    model = ec.import_model(estimator, X[:200], LABELS[:200], validation=(X[200:], LABELS[200:]))
    assert list_headline_scores(model)[0].label == "Training accuracy"
    assert model.train_score == pytest.approx(estimator.score(X[:200], LABELS[:200]))
    assert model.validation_score == pytest.approx(estimator.score(X[200:], LABELS[200:]))


def test_search_over_a_pipeline_reads_in_the_original_units():
    rows = pd.DataFrame({"income": [1000, 2000, 4000, 5000] * 6, "plan": list("aabbcc") * 4})
    y = (rows["income"] > 3000) + 3.0 * (rows["plan"] == "b")
    transformer = make_column_transformer(
        (preprocessing.OneHotEncoder(), ["plan"]), remainder=preprocessing.StandardScaler()
    )
    pipeline = make_pipeline(transformer, DecisionTreeRegressor())
    search = GridSearchCV(pipeline, {"decisiontreeregressor__max_depth": [1, 2]}, cv=2).fit(rows, y)
    tree_view = TreeView(ec.import_model(search, rows, y), 0)
    leaves = np.flatnonzero(tree_view.tree.left < 0)
    assert {tree_view.describe_rule(leaf) for leaf in leaves} == {
        f"plan is {plan} and income {operator} 3000" for plan in ("b", "not b") for operator in "≤>"
    }


def test_rules_select_exactly_the_rows_of_their_leaves():
    rows, signal = make_rows()
    estimator = xgboost.XGBRegressor(n_estimators=3, missing=0, n_jobs=1)
    rows = rows[["age"]]
    model = ec.import_model(estimator.fit(rows, signal), rows, signal)
    tree_view = TreeView(model, 0)
    assert tree_view.tree.flipped_ranges is not None
    for age in range(12):
        for node in tree_view.tree.get_path_to(leaf := tree_view.find_leaf(np.array([age])))[:-1]:
            takes_true_branch = tree_view.get_children(node)[0] in tree_view.tree.get_path_to(leaf)
            assert tree_view.get_condition(node).is_satisfied_by(age) == takes_true_branch


def test_lightgbms_splits_beside_zero_read_as_zero():
    rows = pd.DataFrame({"change": np.repeat([-1.0, 0, 1], 30)})
    y = np.repeat([0, 10, 1], 30)
    tree_view = TreeView(ec.import_model(lightgbm.LGBMRegressor(**QUIET).fit(rows, y), rows, y), 0)
    conditions = {tree_view.get_condition(node).description for node in (0, 1)}
    assert conditions == {"change < 0", "change ≤ 0"}


def test_other_steps_read_in_transformed_features_and_still_take_original_rows():
    pipeline = make_pipeline(SimpleImputer(), PCA(2), DecisionTreeRegressor(max_depth=4))
    model = ec.import_model(pipeline.fit(X, SIGNAL), X, SIGNAL)
    assert model.problem.encoding.names == ("pca0", "pca1")
    assert "transformed features" in model.notes[0] and "PCA" in model.notes[0]
    for copy in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(copy.predict(X), pipeline.predict(X))
    result = ec.predict_file(model, X.to_csv(index=False).encode())
    np.testing.assert_allclose(result.frame["predicted outcome"], pipeline.predict(X))


def test_early_stopping_keeps_the_rounds_that_each_object_predicts_with():
    noise = np.random.default_rng(0).normal(size=len(X)) * 3 + SIGNAL
    eval_set = [(X[200:], noise[200:])]
    wrapper = xgboost.XGBRegressor(early_stopping_rounds=3, n_jobs=1)
    wrapper.fit(X[:200], noise[:200], eval_set=eval_set, verbose=False)
    assert ec.import_model(wrapper, X, noise).ensemble.round_count == wrapper.best_iteration + 1
    booster = wrapper.get_booster()
    assert ec.import_model(booster, X, noise).ensemble.round_count == wrapper.best_iteration + 4
    booster = lightgbm.train(
        {"verbose": -1, "early_stopping_round": 3, "num_threads": 1},
        lightgbm.Dataset(X[:200], noise[:200]),
        valid_sets=[lightgbm.Dataset(*eval_set[0])],
        keep_training_booster=True,
    )
    assert booster.best_iteration < booster.current_iteration()
    assert ec.import_model(booster, X, noise).ensemble.round_count == booster.best_iteration


def test_prefixes_equal_the_librarys_and_nothing_else_can_change():
    estimator, rows, y = fit_lightgbm("multiclass")
    model = ec.import_model(estimator, rows, y)
    prefix = fit_spec(model.problem, model.spec.with_params(n_estimators=4))
    expected = estimator.predict_proba(rows, num_iteration=4)
    np.testing.assert_allclose(prefix.predict_proba(rows), expected)
    assert prefix.train_score == pytest.approx(accuracy_score(y, expected.argmax(axis=1)))
    assert model.to_estimator() is estimator
    for function in (ec.with_noise, ec.export_script, ec.export_notebook, ec.export_report):
        with pytest.raises(ec.InputError, match="fitted again"):
            function(model)
    for function in (ec.fit, ec.learning_curve):
        with pytest.raises(ec.InputError, match="use make_problem"):
            function(model.problem, "random_forest")
    problem = ec.make_problem(model.problem.table, model.problem.target)
    assert ec.fit(problem, "decision_tree").train_score == 1


def test_notebook_functions_take_an_imported_model():
    estimator, rows, y = fit_lightgbm()
    model = ec.import_model(estimator, rows, y)
    assert "LightGBM (imported)" in ec.plot_boundary(model).layout.title.text
    assert "color is" in ec.plot_tree(model, 0).to_json().replace("<br>", " ")
    assert ec.plot_votes(model, 0).data
    assert "300 supplied rows" in repr(model.problem)
    for scored_rows in (None, rows.assign(outcome=y)):
        scores = ec.evaluate_model(model, scored_rows).frame.set_index("metric")["score"]
        assert scores["accuracy"] == pytest.approx(estimator.score(rows, y))


def test_permutation_importance_agrees_with_scikit_learn():
    estimator, rows, y = fit_lightgbm("number")
    result = ec.importances(ec.import_model(estimator, rows, y), repeats=20)
    expected = permutation_importance(estimator, rows, y, n_repeats=5, random_state=0)
    np.testing.assert_allclose(result.drops.mean(axis=1), expected.importances_mean, atol=0.04)
    gains = estimator.booster_.feature_importance("gain")
    np.testing.assert_allclose(result.split_importances, gains / gains.sum(), atol=1e-5)


def test_numbered_classes_take_the_sorted_labels_and_columns_match_by_name():
    booster = xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(X, LABELS), 3)
    names = LABELS.map({0: "low", 1: "very high"})
    model = ec.import_model(booster, X[X.columns[::-1]].assign(extra=1), names)
    is_positive = booster.predict(xgboost.DMatrix(X)) > 0.5
    assert (model.predict(X) == np.where(is_positive, "very high", "low")).all()
    assert "0 is low" in model.notes[0]


class ShiftedTree(DecisionTreeRegressor):
    def predict(self, X):
        return super().predict(X) + 1


@pytest.mark.parametrize(
    ("estimator", "y", "cause"),
    [
        (xgboost.XGBRegressor(n_estimators=3, booster="dart", rate_drop=0.9), SIGNAL, "DART"),
        (lightgbm.LGBMRegressor(boosting_type="dart", **QUIET), SIGNAL, "DART"),
        (xgboost.XGBRegressor(n_estimators=2, objective="rank:pairwise"), LABELS, "ranking"),
        (xgboost.XGBRegressor(n_estimators=2, booster="gblinear"), SIGNAL, "linear booster"),
        (lightgbm.LGBMRegressor(linear_tree=True, **QUIET), SIGNAL, "linear models"),
        (lightgbm.LGBMRegressor(reg_sqrt=True, **QUIET), SIGNAL, "sqrt"),
        (xgboost.XGBRegressor(n_estimators=2), np.c_[SIGNAL, SIGNAL], "2 outputs"),
        (ensemble.RandomForestRegressor(2), np.c_[SIGNAL, SIGNAL], "2 outputs"),
        (ensemble.BaggingRegressor(LinearRegression(), 2), SIGNAL, "LinearRegression"),
        (ensemble.AdaBoostRegressor(n_estimators=2), SIGNAL, "weighted median"),
        (
            ensemble.GradientBoostingRegressor(n_estimators=2, init=LinearRegression()),
            SIGNAL,
            "init",
        ),
        (LinearRegression(), SIGNAL, "not a tree model"),
        (ShiftedTree(), SIGNAL, "300 of 300 rows differ, by up to 1"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_other_kinds_of_model_are_refused_with_the_cause(estimator, y, cause):
    with pytest.raises(ec.InputError, match=cause):
        ec.import_model(estimator.fit(X, y), X, y)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"estimator": DecisionTreeClassifier()}, "not fitted"),
        ({"estimator": "model.pkl"}, "needs a fitted model as estimator"),
        ({"X": X.rename(columns={"age": "Age"})}, "lacks: age. Its other columns are Age"),
        ({"X": X.to_numpy()[:, :2]}, "has 2 columns, but the model takes 3"),
        ({"X": X["age"]}, "two-dimensional"),
        ({"X": X[:0], "y": LABELS[:0]}, "no rows"),
        ({"X": X.assign(age="old")}, "cannot predict X"),
        ({"y": LABELS[:5]}, "one value for each of the 300 rows"),
        ({"y": X["age"]}, "the model's classes are 0 and 1"),
        ({"validation": X}, "must be a pair"),
    ],
)
def test_bad_arguments_get_a_clear_error(changes, message):
    arguments = {
        "estimator": DecisionTreeClassifier(max_depth=2).fit(X, LABELS),
        "X": X,
        "y": LABELS,
    }
    with pytest.raises(ec.InputError, match=message):
        ec.import_model(**arguments | changes)
