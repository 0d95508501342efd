"""Import a model file with the rows of a table file, matching columns and category labels."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list
from ensemble_core.problems.encoding import format_label
from ensemble_core.problems.supplied_rows import is_numeric_column
from ensemble_core.problems.target_inference import infer_target
from ensemble_core.readers import ReadOptions
from ensemble_core.readers.patterns import ALWAYS_MISSING, MAYBE_MISSING
from ensemble_core.readers.reader import parse_file
from ensemble_core.tables.columns import make_frame
from ensemble_core.tables.table import DEFAULT_TABLE_NAME, Table
from ensemble_core.training.importing.importer import ModelImport, list_numbered_classes
from ensemble_core.training.importing.library_model import LibraryModel
from ensemble_core.training.importing.model_files import read_model_file
from ensemble_core.training.importing.supplied_inputs import match_column_names, read_supplied_rows
from ensemble_core.training.importing.targets import match_target
from ensemble_core.training.model import Model

_BOOLEAN_VALUES = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class FileImport:
    """An imported model, and the columns of its table that could be its target."""

    model: Model
    target_names: tuple[str, ...]


def import_model_file(
    model_content: bytes,
    table_content: bytes,
    options: ReadOptions,
    target: str | None = None,
    sample: int | None = None,
) -> FileImport:
    """Import a model file, with a table's cells as they are written.

    No missing-value code is detected and no label is merged, since the model saw them unchanged.

    Parameters
    ----------
    model_content, table_content : bytes
    options : ReadOptions
        Only those that affect parsing are used.
    target : str, optional
        By default, the most likely column that the model does not take and that suits its outputs.
    sample : int, optional
        Use a random sample of at most this many rows.

    Raises
    ------
    InputError
        If a file cannot be read, the columns do not match, or the predictions cannot be verified.
    """
    library_model, pandas_categories = read_model_file(model_content)
    parsed_file = parse_file(table_content, options)
    table = parsed_file.make_table(DEFAULT_TABLE_NAME, options.get_parse_options())
    assert table.recipe
    cells = make_frame(
        {
            name: parsed_file.raw_table.columns[column.column_index]
            for name, column in table.recipe.columns.items()
        }
    )
    target_names = _list_target_names(library_model, table)
    target = target if target in target_names else target_names[0]
    names = _match_columns(library_model, cells.columns.drop(target).tolist())
    if library_model.column_names is None:
        note = f"The model has no column names, so it takes {format_list(names, 8)} in that order."
        library_model = replace(library_model, notes=(note, *library_model.notes))
    if pandas_categories:
        labels = _assign_categories(library_model, cells[names], pandas_categories)
        library_model = replace(library_model, category_labels=labels)
    X = pd.DataFrame(
        {
            name: _read_labels(cells[name], library_model.category_labels[index])
            if index in library_model.category_labels
            else _read_numbers(cells[name], table)
            for index, name in enumerate(names)
        }
    )
    rows = read_supplied_rows(X, table.frame[target], None, None, ())
    assert library_model.predict
    try:
        expected = library_model.predict(library_model.read_columns(X, range(len(names))))
    except Exception as error:  # each library has its own exception classes
        raise InputError("The model's library cannot predict these rows with it.") from error
    matched_target = match_target(rows.y, list_numbered_classes(library_model))
    model_import = ModelImport(library_model, rows, matched_target, expected, sample=sample)
    return FileImport(model_import.make_model(X), tuple(target_names))


def _list_target_names(model: LibraryModel, table: Table) -> list[str]:
    """Return the columns that could be the model's target, the most likely first."""
    names = table.frame.columns.tolist()
    features = _match_columns(model, names) if model.column_names else []
    candidates = [name for name in reversed(names) if name not in features]
    if not candidates:
        raise InputError("The table has only the model's features. Add the target column.")
    with suppress(InputError):
        candidates.sort(key=infer_target(table).__ne__)
    suitable = []
    errors = []
    for name in candidates:
        try:
            match_target(table.frame[name], list_numbered_classes(model))
        except InputError as error:
            errors.append(error)
        else:
            suitable.append(name)
    if not suitable:
        raise InputError(f"No column of the table suits the model as its target. {errors[0]}")
    return suitable


def _match_columns(model: LibraryModel, names: list[str]) -> list[str]:
    if model.column_names is not None:
        return match_column_names(model.column_names, names, "the table")
    if len(names) != model.column_count:
        raise InputError(
            f"The model takes {model.column_count} unnamed columns, but beside the target the "
            f"table has {len(names)}: {format_list(names, 8)}. Keep only the model's, in order."
        )
    return names


def _assign_categories(
    model: LibraryModel, cells: pd.DataFrame, pandas_categories: Sequence[Sequence[Any]]
) -> Mapping[int, Sequence[Any]]:
    """Match LightGBM's label lists, which are in column order, to the columns that hold them."""
    split_kinds = {
        int(tree.column[node]): tree.category_splits is not None
        and node in tree.category_splits.nodes
        for tree in model.ensemble.trees
        for node in np.unique(np.where(tree.left < 0, -1, tree.column), return_index=True)[1]
        if tree.left[node] >= 0
    }
    remaining = list(pandas_categories)
    assigned = {}
    for index, (_, column) in enumerate(cells.items()):
        # A column of numbers that the trees split by threshold was not categorical.
        if not remaining or (is_numeric_column(column) and split_kinds.get(index) is False):
            continue
        is_known = _read_labels(column, remaining[0]).dropna().isin(remaining[0])
        if is_known.mean() > 0.5 or (split_kinds.get(index) and is_known.any()):
            assigned[index] = remaining.pop(0)
    if remaining:
        raise InputError(
            "No column of the table holds the model's categories "
            f"{format_list(map(format_label, remaining[0]))}."
        )
    return assigned


def _read_labels(column: pd.Series, labels: Sequence[Any]) -> pd.Series:
    """Return `column` with each cell replaced by the one of `labels` that has its text, if any."""
    by_text = {format_label(label): label for label in labels}
    by_text |= {str(label): label for label in labels}
    has_text_labels = any(isinstance(label, str) for label in labels)

    def read_cell(cell: Any) -> Any:
        text = format_label(cell)
        if text in by_text or _is_missing_text(text):
            return by_text.get(text)
        with suppress(ValueError):
            return text if has_text_labels else float(text)
        return text

    codes, distinct = pd.factorize(column)
    return pd.Series(np.array([*map(read_cell, distinct.tolist()), None], object)[codes])


def _read_numbers(column: pd.Series, table: Table) -> pd.Series:
    """Return the numbers in `column`; those of `table` if they are not written plainly."""
    assert table.recipe
    if is_numeric_column(column):
        return column
    if table.recipe.decimal == ".":
        codes, distinct = pd.factorize(column)
        with suppress(ValueError):
            return pd.Series(np.array([*map(_parse_number, distinct.tolist()), np.nan])[codes])
    if not is_numeric_column(inferred := table.frame[column.name]):
        raise InputError(
            f"The model takes numbers in {column.name}, but the table has "
            f"{format_list(map(str, column.dropna().unique()[:3]))}. Upload the table as it was "
            "encoded for training, or open the whole pipeline from Python with explore_model."
        )
    return inferred


def _parse_number(cell: Any) -> float:
    text = str(cell).strip()
    return np.nan if _is_missing_text(text) else float(_BOOLEAN_VALUES.get(text.lower(), text))


def _is_missing_text(text: str) -> bool:
    return text in ALWAYS_MISSING or text.lower() in MAYBE_MISSING
