"""Read a LightGBM model from its text format, without importing LightGBM."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ensemble_core.errors import InputError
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

_ZERO_LIMIT = float(np.float32(1e-35))  # LightGBM reads any value up to this magnitude as 0
_BELOW_ZERO = float(np.nextafter(-_ZERO_LIMIT, -np.inf))
# Bits of `decision_type`. The next two hold the missing type.
_CATEGORICAL_BIT = 1
_DEFAULT_LEFT_BIT = 2
_MISSING_NONE = 0
_LINKS = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair"), Link.IDENTITY),
    **dict.fromkeys(("quantile", "mape", "multiclass"), Link.IDENTITY),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), Link.LOG),
    **dict.fromkeys(("binary", "cross_entropy"), Link.LOGIT),
}
_PARAMETER_NAMES = {  # LightGBM's name, then scikit-learn's
    "learning_rate": "learning_rate",
    "max_depth": "max_depth",
    "num_leaves": "max_leaf_nodes",
    "min_data_in_leaf": "min_samples_leaf",
    "lambda_l2": "l2_regularization",
}


@dataclass(frozen=True)
class LightGbmText:
    """The sections of a LightGBM model file, each as text values by key."""

    header: Mapping[str, str]
    trees: list[dict[str, str]]
    parameters: Mapping[str, str]
    pandas_categories: list[list[Any]]  # of each pandas categorical column, in column order


def parse_lightgbm_text(text: str) -> LightGbmText:
    """Split the `text` of a model into its sections. Raise InputError if it is truncated."""
    body, marker, footer = text.replace("\r\n", "\n").partition("\nend of trees\n")
    if not marker:
        raise InputError('The LightGBM model is incomplete: it lacks the line "end of trees".')
    header, *trees = (
        dict(line.partition("=")[::2] for line in section.split("\n"))
        for section in body.split("\nTree=")
    )
    _, marker, categories = footer.rpartition("\npandas_categorical:")
    return LightGbmText(
        header,
        trees,
        dict(re.findall(r"^\[(\w+): (.*)\]$", footer, re.MULTILINE)),
        (json.loads(categories) if marker else None) or [],
    )


def get_column_names(names: list[str]) -> list[str] | None:
    """Return a model's feature `names`, or None if they are LightGBM's placeholders."""
    return None if names == [f"Column_{index}" for index in range(len(names))] else names


def read_lightgbm_estimator(estimator: Any, inputs: Any) -> LibraryModel:
    """Convert a LightGBM estimator or Booster, up to its best round if it stopped early.

    `inputs` are rows as the model receives them. As in LightGBM, their pandas categorical columns
    are matched in order with those of training.
    """
    is_booster = not hasattr(estimator, "booster_")
    booster = estimator if is_booster else estimator.booster_
    text = parse_lightgbm_text(booster.model_to_string())
    model = read_lightgbm_text(text)
    if not is_booster and is_classifier(estimator) != model.ensemble.is_classifier:
        raise make_refusal(
            f"its objective {text.header['objective']} does not suit {type(estimator).__name__}"
        )
    columns = list_frame_categories(inputs)
    if columns and len(columns) != len(text.pandas_categories):
        raise InputError(
            f"The model was fitted on {len(text.pandas_categories)} columns of dtype category, "
            f"but X has {len(columns)}."
        )
    return replace(
        model,
        category_labels=dict(zip(columns, text.pandas_categories, strict=False)),
        predict=wrap_predict(text, booster.predict) if is_booster else None,
    )


def wrap_predict(
    text: LightGbmText, predict: Callable[[Any], np.ndarray]
) -> Callable[[Any], Predictions]:
    """Return `LibraryModel.predict`, given a function with the results of `Booster.predict`."""
    return partial(_predict, predict, text.header["objective"].split()[0])


def read_lightgbm_text(text: LightGbmText) -> LibraryModel:
    """Convert a parsed model, or raise InputError for an unsupported kind.

    The result has neither `category_labels` nor `predict`.
    """
    header = text.header
    objective, *option_texts = header.get("objective", "custom").split()
    options = dict(option.partition(":")[::2] for option in option_texts)
    _validate_kind(text, objective, options)
    group_count = int(header["num_tree_per_iteration"])
    class_count = {"binary": 2, "multiclass": group_count}.get(objective, 0)
    scale = float(options.get("sigmoid", 1))  # the log-odds is `sigmoid` times the sum
    notes = []
    if "average_output" in header:
        scale /= len(text.trees) // group_count
        notes = [
            "LightGBM fitted these trees independently (boosting='rf'). Leaf values are divided "
            "by the number of rounds, so that their sum is its average."
        ]
    trees = [_read_tree(fields, scale) for fields in text.trees]
    ensemble = make_boosted_ensemble(
        trees, np.zeros(group_count), np.arange(max(1, class_count)), class_count
    )
    names = header["feature_names"].split(" ")
    parameters = {
        name: json.loads(text.parameters[key])
        for key, name in _PARAMETER_NAMES.items()
        if key in text.parameters
    }
    if parameters.get("max_depth", 1) <= 0:
        parameters["max_depth"] = None
    is_zero_missing = text.parameters.get("zero_as_missing") == "1"
    return LibraryModel(
        ensemble if class_count else replace(ensemble, link=_LINKS[objective]),
        "LightGBM",
        "hist_gradient_boosting",
        parameters,
        len(names),
        get_column_names(names),
        is_float64=True,
        missing_range=(_BELOW_ZERO, _ZERO_LIMIT) if is_zero_missing else None,
        notes=tuple(notes),
    )


def _validate_kind(text: LightGbmText, objective: str, options: Mapping[str, str]) -> None:
    if text.parameters.get("boosting") == "dart":
        raise make_refusal("it is a DART model, whose dropout rescales earlier trees")
    if objective in ("lambdarank", "rank_xendcg"):
        raise make_refusal(f"it is a ranking model ({objective}), whose scores only order rows")
    if objective not in _LINKS or "sqrt" in options:
        name = text.header.get("objective", objective)
        raise make_refusal(f"its objective ({name}) has no identity, log, logit or softmax link")
    if not text.trees:
        raise make_refusal("it has no trees")
    if any(fields.get("is_linear") == "1" for fields in text.trees):
        raise make_refusal("its leaves hold linear models (linear_tree)")


def _read_tree(fields: Mapping[str, str], scale: float) -> Tree:
    """Convert one tree. Its splits keep LightGBM's indices, and its leaves follow them."""

    def read(name: str, dtype: type = np.float64) -> np.ndarray:
        return np.array(fields.get(name, "").split(), dtype)

    leaf_values = read("leaf_value")
    split_count = len(leaf_values) - 1

    def pad(values: np.ndarray, fill_value: int = 0) -> np.ndarray:
        return np.pad(values[:split_count], (0, len(leaf_values)), constant_values=fill_value)

    def read_children(name: str) -> np.ndarray:
        children = read(name, np.int32)  # leaf i is stored as ~i
        return pad(np.where(children < 0, split_count + ~children, children), LEAF)

    left = read_children("left_child")
    right = read_children("right_child")
    list_levels(left, right)
    decision_types = read("decision_type", np.int32)
    thresholds = read("threshold")
    is_categorical = decision_types & _CATEGORICAL_BIT > 0
    # A column that had no missing value in training reads one as 0.
    missing_left = np.where(
        decision_types >> 2 == _MISSING_NONE,
        thresholds >= 0,
        decision_types & _DEFAULT_LEFT_BIT > 0,
    )
    category_splits = None
    if len(nodes := np.flatnonzero(is_categorical)):
        bitsets = np.split(read("cat_threshold", np.uint32), read("cat_boundaries", np.intp)[1:-1])
        members = [
            np.flatnonzero(np.unpackbits(bitsets[index].view(np.uint8), bitorder="little"))
            for index in thresholds[nodes].astype(np.intp)
        ]
        category_splits = CategorySplits(nodes, make_category_table(members))
    thresholds[thresholds == -_ZERO_LIMIT] = _BELOW_ZERO
    thresholds[thresholds >= 1e300] = np.inf  # separates missing values from all others
    leaf_counts = read("leaf_count") if split_count else np.ones(1)
    return Tree(
        left=left,
        right=right,
        column=pad(read("split_feature", np.int32)),
        threshold=pad(thresholds),
        missing_left=pad(missing_left & ~is_categorical),
        value=np.append(read("internal_value")[:split_count], leaf_values)[:, None] * scale,
        weight=np.append(read("internal_count")[:split_count], leaf_counts),
        gain=pad(read("split_gain")),
        category_splits=category_splits,
    )


def _predict(predict: Callable[[Any], np.ndarray], objective: str, inputs: Any) -> Predictions:
    outputs = predict(inputs)
    if objective == "binary":
        return Predictions(None, np.column_stack([1 - outputs, outputs]))
    return Predictions(None, outputs) if objective == "multiclass" else Predictions(outputs)
