"""Match the target of the supplied rows to an imported model's outputs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list
from ensemble_core.problems.encoding import format_label
from ensemble_core.problems.problem import MAX_CLASSES
from ensemble_core.problems.supplied_rows import is_numeric_column, to_table_column
from ensemble_core.training.importing.library_model import make_refusal


class Target(NamedTuple):
    """A target column, with the `classes` and `encoded_target` of its `Problem`."""

    column: pd.Series
    classes: tuple[Any, ...]
    encoded: np.ndarray
    notes: tuple[str, ...] = ()


def to_series(y: Any, row_count: int, argument_name: str) -> pd.Series:
    """Return `y` as a Series of `row_count` values, matched by position, or raise InputError."""
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = pd.DataFrame(y).iloc[:, 0].rename(y.columns[0] if hasattr(y, "columns") else None)
    if np.ndim(y) == 2:
        raise make_refusal(
            f"{argument_name} has {np.shape(y)[1]} outputs, and only one is supported"
        )
    if np.ndim(y) != 1 or len(y) != row_count:
        raise InputError(
            f"{argument_name} must have one value for each of the {row_count:,} rows, "
            f"but has shape {np.shape(y)}."
        )
    return pd.Series(y).reset_index(drop=True)


def match_target(y: pd.Series, model_classes: Sequence[Any]) -> Target:
    """Encode `y` by `model_classes`, which is empty for a regressor.

    If the model only numbers its classes and `y` has as many other labels, they are matched in
    sorted order, as by `LabelEncoder`.

    Raises
    ------
    InputError
        If `y` has a label that the model lacks, or a regressor's `y` is not finite numbers.
    """
    if not len(model_classes):
        column = to_table_column(y.astype(float) if y.dtype.kind == "b" else y)
        if not is_numeric_column(column) or np.isinf(column).any():
            raise InputError(f"The model is a regressor, so {y.name} must hold finite numbers.")
        return Target(column, (), column.to_numpy(np.float64))
    if len(model_classes) > MAX_CLASSES:
        raise make_refusal(f"it has {len(model_classes)} classes, and the limit is {MAX_CLASSES}")
    column = to_table_column(y)
    codes, distinct = pd.factorize(column)
    labels = [*map(_normalize_label, distinct.tolist())]
    classes = [*map(_normalize_label, model_classes)]
    notes = []
    if unknown := [label for label in labels if label not in classes]:
        if classes != [*range(len(labels))]:
            raise InputError(
                f"{y.name} has the label {format_list(map(format_label, unknown))}, but the "
                f"model's classes are {format_list(map(format_label, classes), 12)}."
            )
        classes = sorted(labels)
        pairs = (f"{index} is {format_label(label)}" for index, label in enumerate(classes))
        notes.append(
            "The model only numbers its classes, so they are matched to the labels in sorted "
            f"order: {format_list(pairs)}."
        )
    encoded = np.array([*map(classes.index, labels), -1])[codes]
    return Target(column, tuple(classes), encoded, tuple(notes))


def _normalize_label(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    return int(label) if isinstance(label, float) and label.is_integer() else label
