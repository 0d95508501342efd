"""Validate the rows that are passed with a fitted model, and match their columns to its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import make_pipeline

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list
from ensemble_core.problems.supplied_rows import Preprocessor, to_frame
from ensemble_core.training.importing.targets import to_series


@dataclass(frozen=True, eq=False)
class SuppliedRows:
    """The rows of `X`, followed by `validation_count` validation rows."""

    frame: pd.DataFrame  # the estimator's columns in its order, with their original dtypes
    y: pd.Series  # its name differs from every column's
    validation_count: int
    preprocessor: Preprocessor

    def make_inputs(self) -> Any:
        """Return the rows in the form that the estimator takes."""
        return self.preprocessor.to_inputs(self.frame)


def read_supplied_rows(
    X: Any, y: Any, validation: Any, model_names: Sequence[str] | None, steps: Sequence[Any]
) -> SuppliedRows:
    """Combine the arguments of `import_model`, for a model with these column names and `steps`.

    Raises
    ------
    InputError
        If there are no rows, a shape is wrong, or a column in `model_names` is absent.
    """
    frame = to_frame(X, "X", model_names)
    labels = dict(zip(frame.columns, getattr(X, "columns", frame.columns), strict=True))
    if model_names is not None:
        frame = frame[match_column_names(model_names, frame.columns.tolist(), "X")]
    if not len(frame):
        raise InputError("X has no rows.")
    target = to_series(y, len(frame), "y")
    name = "target" if target.name is None else str(target.name)
    row_count = len(frame)
    if validation is not None:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise InputError("validation must be a pair (X_validation, y_validation).")
        names = frame.columns.tolist()
        held_out = to_frame(validation[0], "validation's X", names)
        held_out = held_out[match_column_names(names, held_out.columns.tolist(), "validation's X")]
        held_out_target = to_series(validation[1], len(held_out), "validation's y")
        is_categorical = frame.dtypes == "category"
        frame = pd.concat([frame, held_out.set_axis(names, axis=1)], ignore_index=True)
        frame = frame.astype(dict.fromkeys(frame.columns[is_categorical], "category"))
        target = pd.concat([target, held_out_target], ignore_index=True)
    while name in frame.columns:
        name += " (target)"
    has_labels = isinstance(X, pd.DataFrame) or model_names is not None
    preprocessor = Preprocessor(
        tuple(steps),
        tuple(frame.columns),
        tuple(labels[column] for column in frame.columns) if has_labels else None,
        sparse.issparse(X),
    )
    return SuppliedRows(frame, target.rename(name), len(frame) - row_count, preprocessor)


def match_column_names(
    model_names: Sequence[str], column_names: Sequence[str], source_name: str
) -> list[str]:
    """Return the one of `column_names` for each of `model_names`.

    LightGBM stores a name with underscores for spaces. Raise InputError, which refers to the
    columns' table as `source_name`, if a name has no match.
    """
    columns = {name.replace(" ", "_"): name for name in column_names}
    columns |= {name: name for name in column_names}
    if absent := [name for name in model_names if name not in columns]:
        matched = {columns.get(name) for name in model_names}
        unused = [name for name in column_names if name not in matched]
        raise InputError(
            f"The model needs {'a column' if len(absent) == 1 else 'columns'} that {source_name} "
            f"lacks: {format_list(absent, 8)}."
            + (f" Its other columns are {format_list(unused, 8)}." if unused else "")
        )
    return [columns[name] for name in model_names]


def name_transformed_columns(rows: SuppliedRows, outputs: Any) -> list[str]:
    """Return a name for each column of the pipeline's `outputs`, unlike any name in `rows`."""
    try:
        names = make_pipeline(*rows.preprocessor.steps).get_feature_names_out().tolist()
    except AttributeError, ValueError:  # a step does not name its outputs
        names = list(map(str, getattr(outputs, "columns", ())))
    column_count = np.shape(outputs)[1]
    if len(set(names)) != column_count:
        names = [f"feature {index}" for index in range(column_count)]
    taken = {*rows.frame.columns, rows.y.name}
    return [f"{name} (transformed)" if name in taken else name for name in names]
