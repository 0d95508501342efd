"""Counts, rules, gains and pruning paths, against scikit-learn and XGBoost."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

import ensemble_core as ec
from ensemble_core.analysis.tree.criteria import WEIGHT
from ensemble_core.analysis.tree.node_splits import NodeSplits, get_default_impurity
from ensemble_core.analysis.tree.pruning import get_pruning_path
from ensemble_core.analysis.tree.split_arithmetic import explain_split_gain
from ensemble_core.analysis.tree.splits import (
    compute_threshold_gains,
    find_feature_splits,
    make_impurity_samples,
)
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.tree.diagram import make_tree_diagram
from ensemble_core.charts.tree.layout import WIDTH
from ensemble_core.datasets.catalog import get_datasets

SAMPLES_DIRECTORY = Path(__file__).parent.parent / "samples"


def load_problem(name, **options):
    dataset = get_datasets()[name]
    return ec.make_problem(ec.load_dataset(name), dataset.target, task=dataset.task, **options)


def load_sample_problem(name):
    return ec.make_problem(ec.read_table(SAMPLES_DIRECTORY / f"{name}.csv"), train_size=1.0)


def fit_last_tree(problem, family, **parameters):
    model = ec.fit(problem, family, **parameters)
    return TreeView(model, len(model.ensemble.trees) - 1)


def fit_estimator(model):
    problem = model.problem
    return (
        model.spec.make_constructor()
        .build()
        .fit(problem.X[: problem.n_train], problem.y[: problem.n_train])
    )


def get_first_nodes(tree_view, max_count=25):
    return range(min(max_count, len(tree_view.tree.left)))


def test_animals_dataset_reproduces_published_gains():
    problem = load_problem("animals", train_size=1.0)
    splits = find_feature_splits(
        make_impurity_samples(problem.X, problem.y, "entropy"), problem.encoding
    )
    assert [round(split.gain, 2) for split in splits] == [0.28, 0.03, 0.12]
    node_splits = NodeSplits(fit_last_tree(problem, "decision_tree"), 0, "entropy")
    conclusion = explain_split_gain(node_splits, node_splits.best_split).conclusion
    assert conclusion == "Gain = 1 − (5/10 × 0.7219 + 5/10 × 0.7219) = 0.2781"


REFERENCE_IMPURITIES = {
    "gini": lambda y: 1 - sum(np.mean(y == c) ** 2 for c in set(y)),
    "entropy": lambda y: -sum(np.mean(y == c) * np.log2(np.mean(y == c)) for c in set(y)),
    "misclassification": lambda y: np.mean(y != np.bincount(y).argmax()),
    "squared_error": np.var,
}


@pytest.mark.parametrize("impurity", REFERENCE_IMPURITIES)
def test_weighted_threshold_gains_match_repeated_rows(impurity):
    rng = np.random.default_rng(0)
    x, y, in_bag_counts = rng.integers(0, 9, (3, 60)) % [[9], [3], [4]] + [[0], [0], [1]]
    x = np.where(np.arange(60) < 8, np.nan, x)
    threshold_gains = compute_threshold_gains(
        make_impurity_samples(np.float32(x[:, None]), y, impurity, in_bag_counts * 1.0), 0
    )
    x, y, compute_impurity = (
        x.repeat(in_bag_counts),
        y.repeat(in_bag_counts),
        REFERENCE_IMPURITIES[impurity],
    )

    def compute_gain(goes_left):
        sides = (
            side.mean() * compute_impurity(y[side])
            for side in (goes_left, ~goes_left)
            if side.any()
        )
        return compute_impurity(y) - sum(sides)

    assert threshold_gains.thresholds.tolist() == [*np.arange(8) + 0.5, np.inf]
    expected = [
        max(compute_gain(x <= threshold), compute_gain(~(x > threshold)))
        for threshold in threshold_gains.thresholds
    ]
    assert threshold_gains.gains == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("dataset", "family", "parameters"),
    [
        ("penguins", "decision_tree", {"criterion": "entropy"}),
        ("heart", "decision_tree", {"min_samples_leaf": 0.02, "max_leaf_nodes": 12}),
        ("concrete", "bagging", {"n_estimators": 2, "min_samples_leaf": 5}),
        ("penguins", "adaboost", {"n_estimators": 4, "max_depth": 2}),
    ],
)
def test_exhaustive_search_tree_uses_best_split(dataset, family, parameters):
    tree_view = fit_last_tree(load_problem(dataset), family, **parameters)
    weighted_impurities = tree_view.tree.weight * tree_view.tree.impurity
    for node in itertools.filterfalse(tree_view.is_leaf, get_first_nodes(tree_view)):
        node_splits = NodeSplits(tree_view, node, get_default_impurity(tree_view))
        decrease = (
            weighted_impurities[node]
            - weighted_impurities[tree_view.tree.left[node]]
            - weighted_impurities[tree_view.tree.right[node]]
        )
        assert node_splits.actual_split.gain == pytest.approx(
            decrease / tree_view.tree.weight[node]
        )
        assert node_splits.best_split.gain == pytest.approx(node_splits.actual_split.gain)


@pytest.mark.parametrize(
    ("dataset", "parameters"),
    [
        ("heart", {"reg_alpha": 0.5, "reg_lambda": 3.0, "gamma": 1.0}),
        ("penguins", {"learning_rate": 0.1}),
        ("diabetes_risk", {"early_stopping_rounds": 5}),
        ("cosine", {}),
    ],
)
def test_gradients_reproduce_xgboost_gains_covers_and_leaf_values(dataset, parameters):
    tree_view = fit_last_tree(
        load_problem(dataset), "xgboost", n_estimators=3, max_depth=3, **parameters
    )
    learning_rate = tree_view.model.spec.values["learning_rate"]
    for node in get_first_nodes(tree_view):
        node_splits = NodeSplits(tree_view, node, "")
        sums, criterion = node_splits.node_samples.sums, node_splits.node_samples.criterion
        assert sums[WEIGHT] == pytest.approx(tree_view.tree.weight[node], rel=1e-4)
        assert learning_rate * criterion.compute_leaf_weight(sums) == pytest.approx(
            tree_view.tree.value[node, 0], abs=1e-5
        )
        if node_splits.actual_split:
            assert node_splits.actual_split.gain == pytest.approx(
                tree_view.tree.gain[node], rel=1e-3
            )
            assert node_splits.best_split.gain >= node_splits.actual_split.gain - 1e-9


def test_node_counts_match_tree_bootstrap_sample():
    tree_view = fit_last_tree(load_problem("penguins"), "random_forest", n_estimators=3)
    sklearn_tree = fit_estimator(tree_view.model).estimators_[-1].tree_
    for node in get_first_nodes(tree_view):
        assert tree_view.count_samples(node) == sklearn_tree.weighted_n_node_samples[node]
        assert (
            len(tree_view.subtree_index.get_sample_indices(node))
            == sklearn_tree.n_node_samples[node]
        )
        assert tree_view.count_classes(node) == pytest.approx(
            sklearn_tree.value[node, 0] * tree_view.count_samples(node)
        )
    assert tree_view.subtree_index.depth.max() == sklearn_tree.max_depth


def evaluate_rule(problem, rule):
    """Parse the text of `rule` and return the mask of rows that satisfy it."""
    frame, mask = problem.table.frame.iloc[problem.rows], True
    operators = {"<": np.less, "≤": np.less_equal, ">": np.greater, "≥": np.greater_equal}
    for condition in rule.split(" and "):
        if match := re.fullmatch(r"\(?(.+) is (not )?(.+?)\)?", condition):
            values, categories = frame[match[1]], match[3].split(" or ")
            is_unseen = values.notna() & ~values.isin(problem.train[match[1]])
            is_satisfied = values.isin(categories) | (values.isna() & ("missing" in categories))
            is_satisfied |= is_unseen & ("unseen" in categories)
            mask &= ~is_satisfied if match[2] else is_satisfied
            continue
        or_missing = re.fullmatch(r"\((.+) or missing\)", condition)
        parts = re.split(" ([<≤>≥]) ", or_missing[1] if or_missing else condition)
        terms = [frame[part] if part in frame else float(part) for part in parts[::2]]
        comparisons = zip(parts[1::2], terms, terms[1:], strict=False)
        is_satisfied = np.logical_and.reduce([operators[sign](a, b) for sign, a, b in comparisons])
        mask &= is_satisfied | (terms[len(terms) - 2].isna() & bool(or_missing))
    return np.asarray(mask)


@pytest.mark.parametrize("family", ["random_forest", "extra_trees", "xgboost", "adaboost"])
@pytest.mark.parametrize("dataset", ["iris", "penguins", "heart", "tiny_values", "missing_decides"])
def test_leaf_rule_selects_exactly_the_leaf_rows(dataset, family):
    problem = load_problem(dataset) if dataset in get_datasets() else load_sample_problem(dataset)
    model = ec.fit(problem, family, n_estimators=2, max_depth=5)
    for index, leaf_indices in enumerate(model.leaf_indices):
        for leaf in set(leaf_indices) - {0}:
            rule = TreeView(model, index).describe_rule(leaf)
            assert (evaluate_rule(problem, rule) == (leaf_indices == leaf)).all(), rule


def make_membership_problem(validation_values):
    """Return a problem whose yes/no column `member` determines the target.

    `validation_values` replace `member` in the first validation rows, so training never sees them.
    """

    def make_problem(values):
        lines = [
            f"{value},{n % 5},{target}"
            for n, (value, target) in enumerate(zip(values, targets, strict=True))
        ]
        return ec.make_problem(ec.read_table("\n".join(["member,x,y", *lines]).encode()), "y")

    values, targets = ["yes", "no"] * 30, "ab" * 30
    for row, value in zip(make_problem(values).split.validation, validation_values, strict=False):
        values[row] = value
    return make_problem(values)


@pytest.mark.parametrize("family", ["random_forest", "xgboost"])
@pytest.mark.parametrize(
    ("validation_values", "expected_suffix"),
    [
        ([], ""),
        ([""], " or missing"),
        (["maybe"], " or unseen"),
        (["", "maybe"], " or missing or unseen"),
    ],
)
def test_binary_category_rule_lists_missing_and_unseen_values(
    family, validation_values, expected_suffix
):
    problem = make_membership_problem(validation_values)
    model, rules = ec.fit(problem, family, n_estimators=12), set()
    for index, leaf_indices in enumerate(model.leaf_indices):
        for leaf in set(leaf_indices) - {0}:
            rules.add(rule := TreeView(model, index).describe_rule(leaf))
            assert (evaluate_rule(problem, rule) == (leaf_indices == leaf)).all(), rule
    assert not any("is not" in rule for rule in rules)
    assert any(f"member is yes{expected_suffix}" in rule for rule in rules)


@pytest.mark.parametrize(
    ("validation_values", "expected_description"), [([], "member is yes"), ([""], "member is no")]
)
def test_split_on_no_is_inverted_only_when_equivalent(validation_values, expected_description):
    problem = make_membership_problem(validation_values)
    tree_view = fit_last_tree(problem, "xgboost", n_estimators=1)
    assert problem.encoding.get_column_feature(tree_view.tree.column[0])[1] == "no"
    assert tree_view.get_condition(0).description == expected_description
    assert (
        (tree_view.model.leaf_indices[0] == tree_view.get_children(0)[0])
        == evaluate_rule(problem, expected_description)
    ).all()


def test_infinite_threshold_is_described_as_missing_value_split():
    tree_view = fit_last_tree(load_sample_problem("missing_decides"), "decision_tree")
    assert tree_view.get_condition(0).description == "income is missing"
    assert [tree_view.count_samples(child) for child in tree_view.get_children(0)] == [8, 16]


@pytest.mark.parametrize(
    ("parameters", "expected_reason"),
    [
        ({}, "all its rows have the same target"),
        ({"max_depth": 1}, "(max_depth) is 1"),
        ({"min_samples_split": 500}, "(min_samples_split) is 500"),
        ({"min_samples_leaf": 300}, "(min_samples_leaf) is 300"),
        ({"ccp_alpha": 0.1}, "(ccp_alpha) is 0.1"),
    ],
)
def test_leaf_explanation_names_stopping_condition(parameters, expected_reason):
    tree_view = fit_last_tree(load_problem("heart"), "decision_tree", **parameters)
    assert (
        expected_reason in NodeSplits(tree_view, len(tree_view.tree.left) - 1, "gini").explanation
    )


@pytest.mark.parametrize(
    ("family", "parameters", "expected_reason"),
    [
        ("random_forest", {}, "only some columns"),
        ("bagging", {"max_features": 0.2}, "not given"),
        ("extra_trees", {"max_features": 1.0}, "threshold at random"),
        ("xgboost", {"subsample": 0.5}, "only some of these rows"),
    ],
)
def test_suboptimal_split_explanation_gives_reason(family, parameters, expected_reason):
    tree_view = fit_last_tree(load_problem("wine"), family, n_estimators=2, **parameters)
    explanations = {
        NodeSplits(tree_view, node, "gini").explanation for node in get_first_nodes(tree_view)
    }
    assert {
        expected_reason in explanation
        for explanation in explanations
        if "not the best" in explanation
    } == {True}


@pytest.mark.parametrize("dataset", ["heart", "diabetes"])
def test_pruning_path_matches_scikit_learn(dataset):
    problem = load_problem(dataset)
    tree_view = fit_last_tree(problem, "decision_tree", max_depth=7)
    path, train = get_pruning_path(tree_view), slice(problem.n_train)
    estimator = tree_view.model.spec.make_constructor().build()
    expected_alphas = estimator.cost_complexity_pruning_path(
        problem.X[train], problem.y[train]
    ).ccp_alphas
    assert np.isclose(expected_alphas[:, None], path.alphas, atol=1e-9).any(axis=0).all()
    assert np.isclose(expected_alphas[:, None], path.alphas, atol=1e-9).any(axis=1).all()
    for step in {*range(0, len(path.alphas), 5), len(path.alphas) - 1, path.best_step}:
        pruned = ec.fit(problem, "decision_tree", max_depth=7, ccp_alpha=path.choose_alpha(step))
        assert path.leaves[step] == pruned.ensemble.trees[0].n_leaves
        assert path.training[step] == pytest.approx(pruned.train_score, abs=1e-9)
        assert path.validation[step] == pytest.approx(pruned.validation_score, abs=1e-9)


def test_forest_tree_is_pruned_on_its_bootstrap_sample():
    problem = load_problem("heart")
    path = get_pruning_path(fit_last_tree(problem, "random_forest", n_estimators=2))
    pruned = fit_last_tree(problem, "random_forest", n_estimators=2, ccp_alpha=0.005)
    assert path.leaves[path.find_step(0.005)] == pruned.tree.n_leaves


@pytest.mark.parametrize("dataset", ["iris", "heart", "digits", "concrete", "breast_cancer"])
def test_diagram_includes_selected_node_and_boxes_do_not_overlap(dataset):
    model = ec.fit(load_problem(dataset), "extra_trees", n_estimators=4)
    for index, selected_node in itertools.product(range(4), (0, 9, 40)):
        tree_view = TreeView(model, index)
        selected_node = min(selected_node, len(tree_view.tree.left) - 1)
        diagram = make_tree_diagram(tree_view, model.leaf_indices[index, 0], 0, selected_node)
        assert selected_node in diagram.boxes
        spans = sorted(
            (box.level, box.x - box.width / 2, box.x + box.width / 2)
            for box in diagram.boxes.values()
        )
        assert all(left >= 0 and right <= WIDTH for _, left, right in spans)
        assert all(a[0] < b[0] or a[2] < b[1] for a, b in itertools.pairwise(spans))


@pytest.mark.parametrize(
    ("dataset", "parameters"),
    [("iris", {"learning_rate": 2.0}), ("penguins", {"learning_rate": 2.0}), ("heart", {})],
)
def test_adaboost_near_zero_weights_cause_no_spurious_gain_or_explanation(dataset, parameters):
    depth = 3 if dataset == "heart" else 1
    model = ec.fit(
        load_problem(dataset), "adaboost", n_estimators=20, max_depth=depth, **parameters
    )
    for index in range(len(model.ensemble.trees)):
        for node in get_first_nodes(tree_view := TreeView(model, index)):
            if (node_splits := NodeSplits(tree_view, node, "gini")).actual_split:
                assert (
                    node_splits.best_split.gain
                    <= node_splits.node_samples.criterion.compute_impurity(
                        node_splits.node_samples.sums
                    )
                    + 1e-9
                )
                assert "random" not in node_splits.explanation


def test_threshold_above_all_values_has_zero_gain():
    tree_view = fit_last_tree(load_problem("concrete"), "decision_tree", max_depth=3)
    for node in get_first_nodes(tree_view):
        assert NodeSplits(tree_view, node, "squared_error").evaluate_threshold(0, 1e9).gain < 1e-9


def test_multiclass_root_cover_and_gain_use_absolute_gradient_as_hessian():
    model = ec.fit(load_problem("iris"), "xgboost", n_estimators=1)
    root_splits = NodeSplits(TreeView(model, 0), 0, "")
    # With p = 1/3, |p - y| is 2/3 for the 40 setosa rows and 1/3 for the other 80.
    assert root_splits.node_samples.sums[WEIGHT] == pytest.approx(160 / 3)
    assert root_splits.actual_split.gain == pytest.approx(51.41, abs=0.005)
