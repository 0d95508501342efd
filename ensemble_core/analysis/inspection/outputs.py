"""Select and name the model output that an inspection method explains."""

from typing import Any

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list
from ensemble_core.problems.encoding import format_label
from ensemble_core.training.model import Model
from ensemble_core.trees.ensemble import Aggregation, Ensemble


def list_learned_classes(model: Model) -> list[int]:
    """Return the indices of the classes with an output; a booster has none for an unseen class."""
    return np.flatnonzero(np.isfinite(model.ensemble.base)).tolist()


def get_output_index(model: Model, label: Any) -> int:
    """Return the output column of the class `label`, matched by its text.

    Raise InputError if `model` is a regressor or has no such class.
    """
    if not model.problem.classes:
        raise InputError(f"A regression model has no classes, so omit label; got {label!r}.")
    index_by_name = {
        model.problem.class_names[index]: index for index in list_learned_classes(model)
    }
    if (name := format_label(label)) not in index_by_name:
        raise InputError(
            f"label={name} is not a class. The classes are {format_list(index_by_name, 12)}."
        )
    return index_by_name[name]


def compute_explained_outputs(ensemble: Ensemble, summed_outputs: np.ndarray) -> np.ndarray:
    """Return probabilities (AdaBoost: vote shares) or predicted values, shape (rows, outputs)."""
    return (
        ensemble.compute_class_support(summed_outputs)
        if ensemble.is_classifier
        else ensemble.compute_predictions(summed_outputs)[:, None]
    )


def describe_output(model: Model, output_index: int) -> str:
    """Return the name of the explained output, such as "probability of setosa"."""
    problem = model.problem
    if not problem.classes:
        return f"predicted {problem.target}"
    is_vote = model.ensemble.aggregation is Aggregation.WEIGHTED_VOTE
    quantity = "weighted vote share for" if is_vote else "probability of"
    return f"{quantity} {describe_class(model, output_index)}"


def describe_class(model: Model, output_index: int) -> str:
    """Return the class name, prefixed by the target's name if it is as short as "0" or "1"."""
    name = model.problem.class_names[output_index]
    return name if len(name) > 3 else f"{model.problem.target} = {name}"
