"""Read a fitted XGBoost estimator or Booster."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from scipy.special import logit
from sklearn.base import is_classifier

from ensemble_core.errors import InputError
from ensemble_core.training.from_xgboost import read_tree
from ensemble_core.training.importing.library_model import (
    LibraryModel,
    Predictions,
    list_frame_categories,
    list_levels,
    make_category_table,
    make_refusal,
)
from ensemble_core.trees.category_splits import CategorySplits
from ensemble_core.trees.ensemble import Link, make_boosted_ensemble
from ensemble_core.trees.tree import LEAF, Tree

_LINKS = {
    "binary:logistic": Link.LOGIT,
    "reg:logistic": Link.LOGIT,
    "count:poisson": Link.LOG,
    "reg:gamma": Link.LOG,
    "reg:tweedie": Link.LOG,
}
_NODE_FIELDS = (
    "left_children",
    "right_children",
    "split_indices",
    "split_conditions",
    "split_type",
    "default_left",
    "base_weights",
    "sum_hessian",
    "loss_changes",
)


def read_xgboost_model(estimator: Any, inputs: Any = None) -> LibraryModel:
    """Convert an XGBoost estimator or Booster, or raise InputError for an unsupported kind.

    After early stopping, an estimator predicts with the rounds up to the best one, and a Booster
    with all. `inputs` are rows as the model receives them; their pandas categories are used if the
    model stores none.
    """
    is_booster = isinstance(estimator, xgboost.Booster)
    booster = estimator if is_booster else estimator.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]  # orjson rejects Infinity and NaN
    objective = learner["objective"]["name"]
    _validate_kind(learner, objective)
    shape = learner["learner_model_param"]
    model = learner["gradient_booster"]["model"]
    group_count = max(1, int(shape["num_class"]))
    is_binary = objective == "binary:logistic" if is_booster else is_classifier(estimator)
    class_count = group_count if group_count > 1 else 2 * is_binary

    notes = []
    round_count = len(model["iteration_indptr"]) - 1
    if (best_iteration := learner["attributes"].get("best_iteration")) is not None:
        round_count = round_count if is_booster else int(best_iteration) + 1
        rounds = "A Booster predicts with all rounds" if is_booster else "Later rounds are left out"
        notes.append(f"Early stopping found round {int(best_iteration) + 1} best. {rounds}.")
    groups = np.array(model["tree_info"][: model["iteration_indptr"][round_count]])
    if not len(groups):
        raise make_refusal("it has no trees")
    if len(groups) > round_count * group_count:
        notes.append(
            f"XGBoost fitted {len(groups) // (round_count * group_count)} trees a round in "
            "parallel, to the same residuals. Each is shown here as a round of its own."
        )
    # Parallel trees are stored class by class; order them so that the classes alternate.
    order = np.argsort(groups, kind="stable").reshape(group_count, -1).T.ravel()
    trees = [_read_tree(model["trees"][index]) for index in order]

    link = _LINKS.get(objective, Link.IDENTITY)
    base = np.broadcast_to(np.float32(json.loads(shape["base_score"])), group_count)
    if link is not Link.IDENTITY:  # it is stored as a prediction
        base = np.log(base) if link is Link.LOG else logit(base)
    ensemble = make_boosted_ensemble(trees, base, np.arange(max(1, class_count)), class_count)
    missing = np.float32(np.nan if is_booster or estimator.missing is None else estimator.missing)
    return LibraryModel(
        ensemble if class_count else replace(ensemble, link=link),
        "XGBoost",
        "xgboost",
        {} if is_booster else _get_parameters(estimator),
        int(shape["num_feature"]),
        booster.feature_names,
        _get_category_labels(booster, model) or list_frame_categories(inputs),
        unseen_code=-1,
        is_sparse_zero_missing=True,
        missing_range=None
        if np.isnan(missing)
        else (float(np.nextafter(missing, -np.inf)), float(missing)),
        predict=partial(_predict, booster, objective) if is_booster else None,
        notes=tuple(notes),
    )


def _validate_kind(learner: Mapping[str, Any], objective: str) -> None:
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise make_refusal("it is a linear booster (gblinear), which has no trees")
    tree_weights = booster.get("weight_drop") or booster.get("model", {}).get("weight_drop")
    if booster["name"] == "dart" or tree_weights:
        raise make_refusal("it is a DART model, whose dropout rescales earlier trees")
    if objective.startswith("rank:"):
        raise make_refusal(f"it is a ranking model ({objective}), whose scores only order rows")
    if objective not in _LINKS and not objective.startswith(("reg:", "multi:")):
        raise make_refusal(f"its objective {objective} predicts neither classes nor a target")
    if (output_count := int(learner["learner_model_param"]["num_target"])) > 1:
        raise make_refusal(f"it has {output_count} outputs, and only one is supported")
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in booster["model"]["trees"]):
        raise make_refusal("its leaves hold several outputs (multi_strategy='multi_output_tree')")


def _read_tree(stored: Mapping[str, Any]) -> Tree:
    """Convert one tree. An internal node's value is the cover-weighted mean of its leaves."""
    fields = {name: np.array(stored[name]) for name in _NODE_FIELDS}
    levels = list_levels(fields["left_children"], fields["right_children"])
    # Pruning leaves unreachable nodes in the arrays.
    kept = np.sort(np.concatenate(levels))
    fields = {name: values[kept] for name, values in fields.items()}
    is_leaf = fields["left_children"] == LEAF
    for name in ("left_children", "right_children"):
        fields[name] = np.where(is_leaf, LEAF, np.searchsorted(kept, fields[name]))
    fields["split_indices"][is_leaf] = 0
    tree = read_tree(fields, 0, 0.0)
    value = tree.value[:, 0]
    if not np.isfinite(value).all():
        raise InputError("The model has leaf values that are not finite, so its training diverged.")
    for level in reversed(levels):
        nodes = np.searchsorted(kept, level)
        nodes = nodes[~is_leaf[nodes]]
        children = np.array([tree.left[nodes], tree.right[nodes]])
        weights = np.maximum(tree.weight[children], 1e-30)
        value[nodes] = (value[children] * weights).sum(axis=0) / weights.sum(axis=0)
    nodes = np.flatnonzero((fields["split_type"] == 1) & ~is_leaf)
    if not len(nodes):
        return tree
    spans = zip(stored["categories_segments"], stored["categories_sizes"], strict=True)
    members = {
        node: np.array(stored["categories"][start : start + size], np.intp)
        for node, (start, size) in zip(stored["categories_nodes"], spans, strict=True)
    }
    goes_right = make_category_table([members[node] for node in kept[nodes].tolist()])
    return replace(tree, category_splits=CategorySplits(nodes, ~goes_right))


def _get_category_labels(booster: Any, model: Mapping[str, Any]) -> dict[int, list[Any]]:
    if not model.get("cats", {}).get("enc"):
        return {}
    columns = booster.get_categories(export_to_arrow=True).to_arrow()
    return {
        index: labels.to_pylist() for index, (_, labels) in enumerate(columns) if labels is not None
    }


def _get_parameters(estimator: Any) -> dict[str, Any]:
    return {name: value for name, value in estimator.get_params().items() if value is not None}


def _predict(booster: Any, objective: str, inputs: Any) -> Predictions:
    """Predict a DataFrame, or a matrix that holds the indices of any categories."""
    column_types = None if isinstance(inputs, pd.DataFrame) else booster.feature_types
    matrix = xgboost.DMatrix(inputs, feature_types=column_types, enable_categorical=True)
    outputs = booster.predict(matrix, validate_features=False)  # they are matched already
    if objective == "binary:logistic":
        return Predictions(None, np.column_stack([1 - outputs, outputs]))
    return Predictions(None, outputs) if objective == "multi:softprob" else Predictions(outputs)
