"""The worked calculation of one split's gain."""

import numpy as np
import pandas as pd

from ensemble_core.analysis.boosting.pseudo_residuals import LOSS_DESCRIPTIONS
from ensemble_core.analysis.prediction.vote_arithmetic import WorkedCalculation
from ensemble_core.analysis.tree.criteria import ROWS, TERMS, WEIGHT, Impurity, XGBoostCriterion
from ensemble_core.analysis.tree.node_splits import NodeSplits
from ensemble_core.analysis.tree.splits import Split, compute_left_sums
from ensemble_core.formatting.text import abbreviate_uniquely, format_list, format_number
from ensemble_core.training.families import Booster

_MAX_TERM_COUNT = 4


def explain_split_gain(node_splits: NodeSplits, split: Split | None) -> WorkedCalculation:
    """Return the gain calculation: one row for the node, and one per child if `split` is given."""
    samples = node_splits.node_samples
    sums_by_label = {f"Node {node_splits.node}": samples.sums}
    if split:
        left = compute_left_sums(
            samples, split.column, split.inclusive_threshold, split.missing_left
        )
        right = np.where(left[ROWS] < samples.sums[ROWS], samples.sums - left, 0)
        true_sums, false_sums = (
            (left, right)
            if node_splits.make_condition(split).is_true_branch_left
            else (right, left)
        )
        sums_by_label |= {"Yes": true_sums, "No": false_sums}
    if isinstance(samples.criterion, XGBoostCriterion):
        return _explain_xgboost_gain(node_splits, samples.criterion, sums_by_label, split)
    return _explain_impurity_gain(node_splits, samples.criterion, sums_by_label, split)


def _explain_impurity_gain(
    node_splits: NodeSplits,
    impurity: Impurity,
    sums_by_label: dict[str, np.ndarray],
    split: Split | None,
) -> WorkedCalculation:
    tree_view = node_splits.tree_view
    is_weighted = tree_view.model.ensemble.estimator_weights is not None
    columns = {
        "": list(sums_by_label),
        "Weight" if is_weighted else f"{tree_view.count_unit.capitalize()}s": [
            format_number(sums[WEIGHT]) for sums in sums_by_label.values()
        ],
        "Classes" if tree_view.problem.classes else "Mean": [
            _describe_targets(node_splits, sums) if sums[ROWS] else "–"
            for sums in sums_by_label.values()
        ],
        impurity.label: [
            f"{_format_formula(node_splits.impurity, sums)} = "
            f"{_format_impurity(impurity.compute_impurity(sums), node_splits)}"
            if sums[ROWS]
            else "0"
            for sums in sums_by_label.values()
        ],
    }
    if not split:
        return WorkedCalculation(pd.DataFrame(columns), "")
    parent, *children = sums_by_label.values()
    weighted_mean = " + ".join(
        f"{format_number(child[WEIGHT])}/{format_number(parent[WEIGHT])} × "
        f"{_format_impurity(impurity.compute_impurity(child), node_splits)}"
        for child in children
    )
    parent_impurity, gain = (
        _format_impurity(value, node_splits)
        for value in (impurity.compute_impurity(parent), split.gain)
    )
    return WorkedCalculation(
        pd.DataFrame(columns), f"Gain = {parent_impurity} − ({weighted_mean}) = {gain}"
    )


def _format_impurity(value: float, node_splits: NodeSplits) -> str:
    """Format `value`, showing 0 for the rounding error that subtracting sums leaves."""
    samples = node_splits.node_samples
    scale = (
        samples.criterion.compute_impurity(samples.sums)
        if isinstance(samples.criterion, Impurity)
        else 0
    )
    return format_number(value if value > 1e-10 * scale else 0)


def _describe_targets(node_splits: NodeSplits, sums: np.ndarray) -> str:
    problem = node_splits.tree_view.problem
    sample_indices = node_splits.tree_view.subtree_index.get_sample_indices(node_splits.node)
    if not problem.classes:
        center = np.average(
            problem.y[sample_indices], weights=node_splits.node_samples.statistics[WEIGHT]
        )
        return problem.format_target_value(center + sums[TERMS][0] / sums[WEIGHT])
    present_classes = np.flatnonzero(np.bincount(problem.y[sample_indices]))
    weights = _list_class_weights(sums)
    names = list(abbreviate_uniquely(problem.class_names, 16).values())
    return format_list(
        (f"{format_number(weight)} “{names[present_classes[index]]}”" for index, weight in weights),
        3,
    )


def _list_class_weights(sums: np.ndarray) -> list[tuple[int, float]]:
    """Return (term index, weight) for each class that is present, by descending weight."""
    present = [pair for pair in enumerate(sums[TERMS].tolist()) if pair[1] > 1e-12 * sums[WEIGHT]]
    return sorted(present, key=lambda pair: -pair[1])


def _format_formula(impurity: str, sums: np.ndarray) -> str:
    if impurity == "squared_error":
        return "mean of (value − mean)²"
    proportions = [
        format_number(weight / sums[WEIGHT], 3) for _, weight in _list_class_weights(sums)
    ]
    if impurity == "misclassification":
        return f"1 − {proportions[0]}"
    terms = [f"{p}²" if impurity == "gini" else f"{p} log₂ {p}" for p in proportions]
    terms = terms if len(terms) <= _MAX_TERM_COUNT else [*terms[: _MAX_TERM_COUNT - 1], "…"]
    return ("1 − " if impurity == "gini" else "− ") + " − ".join(terms)


def _explain_xgboost_gain(
    node_splits: NodeSplits,
    criterion: XGBoostCriterion,
    sums_by_label: dict[str, np.ndarray],
    split: Split | None,
) -> WorkedCalculation:
    tree_view = node_splits.tree_view
    sums = [node_sums.copy() for node_sums in sums_by_label.values()]
    tolerance = (
        1e-6 * np.abs(node_splits.node_samples.statistics[TERMS]).sum()
    )  # float32 rounding error
    for node_sums in sums:
        node_sums[TERMS] *= np.abs(node_sums[TERMS]) > tolerance
    learning_rate = tree_view.model.spec.values["learning_rate"]
    l2 = format_number(criterion.l2)
    scores = [format_number(float(criterion.compute_score(node_sums))) for node_sums in sums]
    columns = {
        "": list(sums_by_label),
        "Rows": [format_number(node_sums[ROWS]) for node_sums in sums],
    }
    columns["Sum of gradients" if criterion.l1 else "Sum of gradients G"] = [
        format_number(node_sums[TERMS][0]) for node_sums in sums
    ]
    if criterion.l1:
        columns["G, after the L1 penalty"] = [
            format_number(float(criterion.shrink_gradient(node_sums))) for node_sums in sums
        ]
    spec = tree_view.model.spec
    is_exact = spec.family.booster is Booster.EXACT
    denominator = "W" if is_exact else f"(H + {l2})"
    columns |= {
        "Weight W" if is_exact else "Hessian sum (cover) H": [
            format_number(node_sums[WEIGHT]) for node_sums in sums
        ],
        f"Score G² / {denominator}": scores,
    }
    leaf_columns = {
        f"Leaf weight −G / {denominator}": [
            format_number(criterion.compute_leaf_weight(node_sums)) for node_sums in sums
        ],
        f"× {format_number(learning_rate)} = leaf value": [
            format_number(learning_rate * criterion.compute_leaf_weight(node_sums))
            for node_sums in sums
        ],
    }
    tree = tree_view.tree
    node = node_splits.node
    is_xgboost = spec.family.booster is Booster.XGBOOST
    recorded = [f"cover {format_number(tree.weight[node])}"] if is_xgboost else []
    if tree_view.is_leaf(node):
        recorded.append(f"leaf value {format_number(float(tree.value[node, 0]))}")
    elif tree.gain is not None:
        recorded.append(f"gain {format_number(tree.gain[node])} for its own split")
    conclusion = f"{spec.family.label} recorded {format_list(recorded)}."
    if spec.family.booster is Booster.HISTOGRAM and node == 0 and not tree_view.is_leaf(node):
        conclusion += " At the root, scikit-learn does not subtract the node's own score."
    if spec.loss == "squared_error" or (spec.loss == "log_loss" and not is_exact):
        columns |= leaf_columns
    else:
        conclusion += (
            f" The gradients only choose the splits: for the rows of a leaf, it then takes "
            f"{LOSS_DESCRIPTIONS[spec.loss][1]}, times the learning rate."
        )
    if split:
        conclusion = (
            f"Gain = {scores[1]} + {scores[2]} − {scores[0]} "
            f"= {format_number(split.gain)}. {conclusion}"
        )
    return WorkedCalculation(pd.DataFrame(columns), conclusion)
