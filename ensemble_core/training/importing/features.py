"""Derive an imported model's features from the columns that its pipeline takes."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list
from ensemble_core.problems.encoding import Encoding, Feature
from ensemble_core.problems.supplied_rows import Preprocessor, is_numeric_column, to_table_column
from ensemble_core.tables.columns import FLOAT32_MAX
from ensemble_core.tables.label_order import sort_labels
from ensemble_core.training.importing.column_tracing import (
    TracedColumn,
    UntraceableStepError,
    trace_columns,
)
from ensemble_core.training.importing.library_model import LibraryModel
from ensemble_core.training.importing.rewriting import TreeRewriter, has_scaled_column
from ensemble_core.trees.ensemble import Ensemble

_SAMPLE_ROW_COUNT = 2
_UNSEEN_TEXT = "(a category that the model has not seen)"


def derive_features(
    model: LibraryModel, preprocessor: Preprocessor, frame: pd.DataFrame
) -> tuple[pd.DataFrame, Encoding, Ensemble]:
    """Express `model` in the columns of `frame`, which `preprocessor` turns into its inputs.

    Returns
    -------
    table : DataFrame
        The columns of `frame` that the model uses, in the dtypes of `Table.frame`.
    encoding : Encoding
    ensemble : Ensemble
        Its trees test the matrix of `encoding`.

    Raises
    ------
    UntraceableStepError
        If a step of `preprocessor` cannot be expressed in the columns of `frame`.
    InputError
        If a column holds infinite values, or text where the model takes numbers.
    """
    columns = _trace_steps(preprocessor, frame)
    native_codes = _list_native_codes(model)
    is_float64 = model.is_float64 or has_scaled_column(columns)
    dtype: type[np.floating] = np.float64 if is_float64 else np.float32
    outputs_by_source: dict[int, list[int]] = {}
    for index, column in enumerate(columns):
        outputs_by_source.setdefault(column.source, []).append(index)

    table = {}
    features = {}
    category_values: dict[int, np.ndarray] = {}
    for source, outputs in sorted(outputs_by_source.items()):
        name = frame.columns[source]
        table[name] = to_table_column(frame[name])
        is_encoded = [
            columns[index].labels is not None or index in native_codes for index in outputs
        ]
        is_numeric = is_numeric_column(frame[name])
        if is_numeric and not any(is_encoded):
            _validate_finite(table[name])
            features[source] = Feature(name, name, dtype=dtype)
            continue
        pairs = zip(outputs, is_encoded, strict=True)
        if is_numeric and not all(flag or columns[index].is_indicator for index, flag in pairs):
            raise UntraceableStepError(f"use of {name} as both a number and a category")
        labels = _list_labels(
            frame[name],
            [columns[index].labels or native_codes.get(index, ()) for index in outputs],
        )
        values = _probe_categories(model, preprocessor, frame, name, labels, outputs)
        category_values.update(zip(outputs, values.T, strict=True))
        # A column of mixed types becomes text in the table.
        categories = [*map(str, labels)] if table[name].dtype == "str" else labels
        features[source] = Feature(
            name, name, categories=tuple(categories), is_indexed=True, dtype=dtype
        )

    sources = sorted(features, key=lambda source: features[source].is_category)
    feature_indices = {source: index for index, source in enumerate(sources)}
    return (
        pd.DataFrame(table),
        Encoding(tuple(features[source] for source in sources)),
        TreeRewriter(model, columns, feature_indices, category_values).rewrite(),
    )


def _trace_steps(preprocessor: Preprocessor, frame: pd.DataFrame) -> list[TracedColumn]:
    columns = [TracedColumn(source) for source in range(frame.shape[1])]
    sample = preprocessor.to_inputs(frame.iloc[:_SAMPLE_ROW_COUNT])
    for step in preprocessor.steps:
        columns = trace_columns(step, columns, sample)
        sample = step.transform(sample)
    return columns


def _list_native_codes(model: LibraryModel) -> dict[int, Sequence[Any]]:
    """Return the categories that the library itself knows, by input column."""
    codes: dict[int, set[int]] = {}
    for tree in model.ensemble.trees:
        if (splits := tree.category_splits) is None:
            continue
        for column, goes_left in zip(
            tree.column[splits.nodes].tolist(), splits.goes_left, strict=True
        ):
            if column not in model.category_labels:
                members = np.flatnonzero(goes_left[1:] != goes_left[0])
                codes.setdefault(column, set()).update(members.tolist())
    indices = {column: sorted(members) for column, members in codes.items()}
    return {**indices, **model.category_labels}


def _list_labels(column: pd.Series, known_labels: Sequence[Sequence[Any]]) -> list[Any]:
    """Return the labels in `column` and those that the model knows, in their natural order."""
    labels = dict.fromkeys(column.dropna().unique().tolist())
    for known in {id(known): known for known in known_labels}.values():
        labels |= dict.fromkeys(known)
    is_mixed = len({isinstance(label, str) for label in labels}) > 1
    return sorted(labels, key=str) if is_mixed else sort_labels(list(labels))


def _probe_categories(
    model: LibraryModel,
    preprocessor: Preprocessor,
    frame: pd.DataFrame,
    name: str,
    labels: Sequence[Any],
    outputs: Sequence[int],
) -> np.ndarray:
    """Return the model's inputs `outputs` for an unseen label, each of `labels`, and a missing one.

    They are found by running the pipeline. Where it rejects a missing label, the inputs are NaN,
    and where it rejects an unseen label, they are those of a missing one.
    """
    column = frame[name]

    def transform(cells: Sequence[Any]) -> np.ndarray:
        probe = frame.iloc[np.zeros(len(cells), np.intp)].reset_index(drop=True)
        is_inferred = is_numeric_column(column) and column.dtype != object
        probe[name] = pd.Series(cells, dtype=None if is_inferred else object)
        with warnings.catch_warnings(action="ignore"):  # about unknown categories
            return model.read_columns(
                preprocessor.transform(preprocessor.to_inputs(probe)), outputs
            )

    def transform_or(cell: Any, default: np.ndarray) -> np.ndarray:
        try:
            return transform([cell])
        except ValueError, TypeError:
            return default

    try:
        known = transform(labels)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The model cannot read the values of {name}, such as {format_list(labels, 3)}."
        ) from error
    # scikit-learn distinguishes None from NaN, so use the column's own missing value.
    missing_cell = column[column.isna()].iloc[0] if column.hasnans else np.nan
    missing = transform_or(missing_cell, np.full((1, len(outputs)), np.nan))
    is_text = any(isinstance(label, str) for label in labels)
    unseen_cell = _UNSEEN_TEXT if is_text else max(labels, default=0) + 1
    return np.concatenate([transform_or(unseen_cell, missing), known, missing])


def _validate_finite(column: pd.Series) -> None:
    if (column.abs() > FLOAT32_MAX).any():
        raise InputError(
            f"{column.name} has infinite values, or values beyond {FLOAT32_MAX:.3g}, which cannot "
            "be plotted. Leave those rows out."
        )
