"""Decompose one prediction into a base value plus each feature's SHAP value."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.boosting.output_names import get_summed_output_name
from ensemble_core.analysis.caching import compute_cached
from ensemble_core.analysis.inspection.outputs import (
    compute_explained_outputs,
    describe_class,
    describe_output,
    get_output_index,
)
from ensemble_core.analysis.inspection.tree_shap import compute_tree_shap
from ensemble_core.errors import InputError
from ensemble_core.formatting.display import FrameDisplay
from ensemble_core.problems.encoding import Encoding
from ensemble_core.problems.new_rows import read_feature_values
from ensemble_core.training.model import Model
from ensemble_core.trees.ensemble import Aggregation, Ensemble, Link
from ensemble_core.validation.arguments import validate_arguments

_SECONDS_PER_NODE = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Contributions(FrameDisplay):
    """The result of `shap_values`: `base` plus the sum of `values` equals `total`.

    Attributes
    ----------
    names : tuple of str
        The feature names.
    value_texts : tuple of str
        The row's feature values, formatted.
    output_name : str
        The explained quantity, such as "probability of setosa".
    base : float
        The model's mean output, weighted by the node weights of its trees.
    values : ndarray of shape (features,)
        The SHAP values, in the order of `names`.
    total : float
        The output for the row, computed by the model and not from the sum.
    probability : float or None
        The class probability, if `total` is a log-odds or a logit.
    """

    names: tuple[str, ...]
    value_texts: tuple[str, ...]
    output_name: str
    base: float
    values: np.ndarray
    total: float
    probability: float | None

    @property
    def order(self) -> np.ndarray:
        """The feature indices, by descending absolute SHAP value."""
        return np.argsort(-np.abs(self.values), kind="stable")

    @property
    def frame(self) -> pd.DataFrame:
        """One row per feature, in `order`, with the columns feature, value and SHAP value."""
        columns = {"feature": self.names, "value": self.value_texts, "SHAP value": self.values}
        return pd.DataFrame(columns).iloc[self.order].reset_index(drop=True)

    def _summarize(self) -> list[str]:
        return [f"{self.output_name}: {self.total:.6g} = base {self.base:.6g} + the SHAP values"]


@validate_arguments
def shap_values(model: Model, row: pd.DataFrame | pd.Series, *, label: Any = None) -> Contributions:
    """Compute the exact path-dependent TreeSHAP values of one row.

    Parameters
    ----------
    model : Model
        The model to explain.
    row : DataFrame or Series
        Exactly one row with the model's features.
    label : class label, optional
        The class to explain. By default, the predicted class.

    Returns
    -------
    Contributions
        `base` plus the sum of `values` equals `total`; `frame` lists the values by feature.

    Raises
    ------
    InputError
        If `row` is not exactly one row or lacks a feature, or `label` is not a class of the model.
    """
    frame = pd.DataFrame([row]) if isinstance(row, pd.Series) else row
    if len(frame) != 1:
        raise InputError(
            f"row must be exactly one row, such as problem.validation.iloc[0]; got {len(frame)}."
        )
    feature_values = read_feature_values(model.problem, frame)[0]
    return compute_contributions(
        model, feature_values, None if label is None else get_output_index(model, label)
    )


def compute_contributions(
    model: Model, feature_values: np.ndarray, output_index: int | None = None
) -> Contributions:
    """Return the SHAP values of one point for `output_index`; by default, the predicted class."""
    ensemble = model.ensemble
    encoding = model.problem.encoding
    summed_outputs = model.get_point_outputs(feature_values)
    if output_index is None:
        output_index = (
            int(ensemble.compute_predictions(summed_outputs)[0]) if ensemble.is_classifier else 0
        )
    function = partial(_compute_base_and_shap, ensemble, encoding, feature_values, output_index)
    estimated_seconds = _SECONDS_PER_NODE * sum(len(tree.left) for tree in ensemble.trees)
    base, values = compute_cached(
        model, ("shap", feature_values.tobytes(), output_index), function, estimated_seconds
    )
    output_name = describe_output(model, output_index)
    total = float(compute_explained_outputs(ensemble, summed_outputs)[0, output_index])
    probability = None
    if ensemble.aggregation is Aggregation.SUM and ensemble.is_classifier:
        output_name = f"{get_summed_output_name(ensemble)} of {describe_class(model, output_index)}"
        probability = total
        scored_index, sign = _get_scored_output(ensemble, output_index)
        total = sign * float(summed_outputs[0, scored_index])
    elif ensemble.link is not Link.IDENTITY:
        output_name = f"{get_summed_output_name(ensemble)} of {output_name}"
        total = float(summed_outputs[0, 0])
    value_texts = tuple(
        feature.format_value(float(value))
        for feature, value in zip(encoding.features, feature_values, strict=True)
    )
    return Contributions(encoding.names, value_texts, output_name, base, values, total, probability)


def _get_scored_output(ensemble: Ensemble, output_index: int) -> tuple[int, int]:
    """Return the output that the trees add to, and its sign: two classes share one log-odds."""
    scored_index = ensemble.trees[0].output_index or 0 if ensemble.is_logistic else output_index
    return scored_index, 1 if scored_index == output_index else -1


def _compute_base_and_shap(
    ensemble: Ensemble, encoding: Encoding, feature_values: np.ndarray, output_index: int
) -> tuple[float, np.ndarray]:
    trees = list(ensemble.trees)
    base_score = 0.0
    if ensemble.aggregation is Aggregation.SUM:
        scored_index, sign = _get_scored_output(ensemble, output_index)
        trees = [tree for tree in trees if tree.output_index == scored_index]
        node_values = [sign * tree.value[:, 0].astype(np.float64) for tree in trees]
        base_score = sign * float(ensemble.base[scored_index])
    elif ensemble.estimator_weights is not None:
        weighted_trees = zip(
            trees, ensemble.estimator_weights / ensemble.estimator_weights.sum(), strict=True
        )
        node_values = [
            (tree.value.argmax(axis=1) == output_index) * weight for tree, weight in weighted_trees
        ]
    else:
        node_values = [tree.value[:, output_index] / len(trees) for tree in trees]
    expected, shap = compute_tree_shap(
        trees,
        node_values,
        encoding.column_feature_indices,
        encoding.encode(feature_values[None])[0],
    )
    return base_score + expected, shap
