"""Captions that describe one boosting round."""

import numpy as np

from ensemble_core.analysis.boosting.pseudo_residuals import LOSS_DESCRIPTIONS
from ensemble_core.analysis.boosting.round_summary import RoundSummary
from ensemble_core.charts.base.labels import abbreviate_names, format_training_row
from ensemble_core.formatting.text import format_count, format_number
from ensemble_core.training.model import Model
from ensemble_core.trees.tree import LEAF


def describe_boosting_method(model: Model) -> str:
    """Return one sentence on how the model's algorithm fits each tree."""
    if model.ensemble.estimator_weights is not None:
        return (
            "AdaBoost raises the weight of the rows that the last tree misclassified, fits the "
            "next tree to the weighted rows, and lets the trees vote."
        )
    residual, _ = LOSS_DESCRIPTIONS[model.spec.loss]
    if model.spec.is_imported and "loss" not in model.spec.values:
        return (
            f"{model.spec.family.label} fits each tree to the negative gradient of its loss, and "
            f"adds its leaf values. The residuals shown are {residual}, whatever that loss was."
        )
    return (
        f"{model.spec.family.label} does not reweight wrong rows: it fits the next tree to the "
        f"residuals ({residual}, the negative gradient of the loss) and adds its leaf values."
    )


def get_row_quantity_name(model: Model) -> str:
    """Return the per-row quantity that drives the next tree: "weight" (AdaBoost) or "residual"."""
    return "residual" if model.ensemble.estimator_weights is None else "weight"


def make_round_captions(model: Model, summary: RoundSummary) -> tuple[str, str, str, str]:
    """Return the captions of a round's four panels.

    In order: the model before the round, the residuals or weights, the new tree, and the model
    after the round.
    """
    completed_rounds = summary.round_number - 1
    before = (
        f"After {format_count(completed_rounds, 'round')}"
        if completed_rounds
        else "Before any tree"
    )
    has_prediction = completed_rounds or model.ensemble.estimator_weights is None
    error = (
        _format_training_error(model, summary.error_before)
        if has_prediction
        else "no prediction yet"
    )
    is_unused = summary.round_number > model.ensemble.round_count
    quantity_caption, tree_caption = (
        _make_residual_and_tree_captions
        if model.ensemble.estimator_weights is None
        else _make_weight_and_tree_captions
    )(model, summary)
    return (
        f"1. {before}\n{error}",
        f"2. {quantity_caption}",
        f"3. {tree_caption}",
        f"4. After round {summary.round_number}{' (past the best: unused)' if is_unused else ''}\n"
        + _format_training_error(model, summary.error_after),
    )


def describe_row(model: Model, summary: RoundSummary, sample_index: int, is_selected: bool) -> str:
    """Return a sentence with the residual or weight of the fitted row at `sample_index`.

    `is_selected` is False if that row substitutes for a selected point that was not fitted.
    """
    subject = format_training_row(model.problem, sample_index, is_selected)
    value = format_number(summary.residuals_or_weights[sample_index], 3)
    return f"{subject} has a {get_row_quantity_name(model)} of {value}."


def _format_training_error(model: Model, error: float) -> str:
    """Format `error`: a count of misclassified rows, or the RMSE for regression."""
    if model.problem.is_classification:
        rows = f"{model.fit.fitted.n_fitted:,} {model.problem.training_set_name} rows"
        return f"{int(error):,} of {rows} wrong"
    return f"root mean squared error {format_number(error, 3)}"


def _make_weight_and_tree_captions(model: Model, summary: RoundSummary) -> tuple[str, str]:
    weights = summary.residuals_or_weights
    tree_weights = model.fit.fitted.ensemble.estimator_weights
    assert tree_weights is not None
    max_weight_text = (
        f"the largest is {format_number(weights.max() * len(weights), 2)}× the average"
    )
    return (
        f"Row weights\n{max_weight_text if summary.round_number > 1 else 'all equal at the start'}",
        f"Tree {summary.round_number} fits the weighted rows\n"
        f"weighted error {summary.weighted_error:.1%}; "
        f"tree weight (α) {tree_weights[summary.tree_index]:.3g}",
    )


def _make_residual_and_tree_captions(model: Model, summary: RoundSummary) -> tuple[str, str]:
    tree = model.fit.fitted.ensemble.trees[summary.tree_index]
    names = model.problem.class_names
    name = abbreviate_names(model.problem, names[tree.output_index or 0], 20) if names else ""
    prefix = "class " if len(name) < 6 else ""  # a bare “1” is unclear; a long name needs the space
    subject = f" for {prefix}“{name}”" if names else ""
    leaf_values = tree.value[tree.left == LEAF, 0]
    range_text = (
        f"leaf values from {format_number(leaf_values.min(), 2)} "
        f"to {format_number(leaf_values.max(), 2)}"
    )
    return (
        f"Residuals{subject}\n"
        f"the largest is {format_number(np.abs(summary.residuals_or_weights).max(), 3)} in size",
        f"Next tree{subject}\n"
        + (
            range_text
            if len(leaf_values) > 1
            else f"no split: one leaf value of {format_number(leaf_values[0], 2)}"
        ),
    )
