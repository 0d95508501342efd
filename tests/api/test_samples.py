"""Each file in tests/samples covers one edge case, which every model family must handle."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.analysis.prediction.votes import compute_votes
from ensemble_core.analysis.tree.rules import format_rule, get_node_condition, get_path_conditions
from ensemble_core.charts.base import theme
from ensemble_core.charts.data_quality.columns import make_target_chart
from ensemble_core.training.families import FAMILIES, make_spec

SAMPLES = Path(__file__).parent.parent / "samples"
ROUND_COUNT = 8
pytestmark = pytest.mark.parametrize("family", FAMILIES)


def fit_sample(source, family, features=None, train_size=0.8, **parameters):
    table = ec.read_table(SAMPLES / f"{source}.csv" if isinstance(source, str) else source)
    problem = ec.make_problem(table, features=features, train_size=train_size)
    assert problem.target == table.frame.columns[-1]
    size_params = (
        {"n_estimators": ROUND_COUNT} if make_spec(family, "classification").is_ensemble else {}
    )
    if family == "hist_gradient_boosting":  # the default of 20 allows no split of these tables
        size_params["min_samples_leaf"] = 1
    model = ec.fit(problem, family, **size_params, **parameters)
    assert set(model.predict(table)) <= set(problem.classes)
    return table, problem, model


def test_integer_labels_need_not_start_at_zero(family):
    table, problem, model = fit_sample("labels_not_from_zero", family)
    assert problem.classes == (3, 5, 10)
    assert list(make_target_chart(problem).to_frame()["Value"]) == ["3", "5", "10"]
    class_indices = model.predict_proba(table).argmax(axis=1)
    assert list(model.predict(table)) == [problem.classes[index] for index in class_indices]
    assert set(model.predict(table)) == {3, 5, 10}
    votes = compute_votes(model, problem.feature_values[0], 0)
    assert problem.format_target(votes.prediction) == str(model.predict(problem.train)[0])


def test_single_row_class_stays_in_training_set(family):
    _, problem, _ = fit_sample("class_with_one_row", family)
    assert list(problem.train["fruit"]).count("melon") == 1
    assert "melon cannot be validated" in " ".join(problem.notes)


def test_brackets_in_names_are_preserved(family):
    _, problem, _ = fit_sample("brackets_in_names", family)
    assert problem.encoding.names == ("temp [C]", "dose<5mg", "age band")
    assert "<18" in problem.encoding.features[2].levels


def test_infinite_and_huge_values_become_missing(family):
    table, problem, _ = fit_sample("inf_and_huge", family)
    assert (len(problem.rows), table.frame.isna().sum().sum()) == (20, 3)
    assert "Read 3 cells" in " ".join(table.notes)


def test_unseen_category_is_predicted_with_note(family):
    frame = pd.read_csv(SAMPLES / "unseen_category.csv")
    _, problem, model = fit_sample(frame[:19], family, train_size=1.0)
    assert model.predict(frame[19:])[0] in ("yes", "no")
    assert "teal" in " ".join(problem.encoding.iter_unseen_category_notes(frame[19:]))
    held_out = ec.make_problem(ec.read_table(frame)).with_split(np.arange(19), np.array([19]))
    assert "teal" in " ".join(held_out.notes)


def test_single_leaf_model_gets_note(family):
    table, _, model = fit_sample("single_leaf", family, train_size=1.0)
    is_leaf = all(tree.n_leaves == 1 for tree in model.ensemble.trees)
    assert is_leaf == (family == "xgboost")
    assert ("min_child_weight" in " ".join(model.notes)) == is_leaf
    assert (model.predict_proba(table) == 0.5).all() == is_leaf


def test_twelve_classes_get_distinct_names_and_colors(family):
    stopping_params = {"early_stopping_rounds": 50} if family == "xgboost" else {}
    _, problem, model = fit_sample("twelve_classes", family, **stopping_params)
    assert len(set(problem.class_names)) == 12
    assert len({(theme.get_class_color(i)) for i in range(12)}) == 12
    trees_per_round = 12 if FAMILIES[family].booster else 1
    assert len(model.ensemble.trees) == model.ensemble.round_count * trees_per_round
    assert model.ensemble.round_count <= ROUND_COUNT


def test_quotes_and_dots_in_names_are_preserved(family):
    _, problem, _ = fit_sample("quotes_and_dots", family)
    assert problem.encoding.names == ('screen 15"', "petal.width", "ratio a:b")
    assert problem.classes == ("<none>", "R&D")


def test_split_on_missingness_is_described_as_missing(family):
    table, problem, model = fit_sample("missing_decides", family, train_size=1.0)
    if family in ("adaboost", "gradient_boosting"):
        assert "training median" in " ".join(model.notes)
        return
    assert list(model.predict(table)) == list(table.frame["approved"])
    rules = {
        format_rule(get_path_conditions(problem, tree, node))
        for tree in model.ensemble.trees
        for node in range(len(tree.left))
    }
    assert not any("inf" in rule for rule in rules)
    assert "income is missing" in rules or family == "extra_trees"  # whose thresholds are random
    if family == "decision_tree":
        (tree,) = model.ensemble.trees
        assert get_node_condition(problem, tree, 0).description == "income is missing"
        assert sorted(tree.weight[[tree.left[0], tree.right[0]]]) == [8, 16]


def test_na_and_none_labels_are_not_missing(family):
    table, problem, _ = fit_sample("na_is_a_value", family)
    assert (len(problem.rows), set(problem.classes)) == (18, {"None", "Mild"})
    assert "NA" in set(table.frame["region"])
    assert (table.frame["score"].dtype, table.frame["score"].isna().sum()) == (float, 1)


@pytest.mark.parametrize("column", ["conc_mol", "unix_time"])
def test_displayed_threshold_lies_within_feature_range(family, column):
    table, problem, model = fit_sample("tiny_values", family, [column], train_size=1.0)
    assert model.train_score >= 0.95
    threshold = float(get_node_condition(problem, model.ensemble.trees[0], 0).value)
    assert table.frame[column].min() < threshold < table.frame[column].max()
