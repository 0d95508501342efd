"""Read new rows with the conversions that were applied to the training table.

Type inference on a few rows is unreliable: a text column may hold only digits, and 03/04 has no
evident day order. Each column therefore takes its type from training, and the training file's
format resolves any ambiguity in the new file.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_exact, format_list
from ensemble_core.problems.imported_problem import ImportedProblem
from ensemble_core.problems.new_file import NewFile, parse_new_file
from ensemble_core.problems.new_labels import match_training_labels
from ensemble_core.problems.problem import Problem
from ensemble_core.readers import ReadOptions
from ensemble_core.readers.inference.column_types import TypeInferrer
from ensemble_core.readers.inference.locale import ColumnProfile, FileLocale, profile_column
from ensemble_core.readers.inference.unique_values import may_contain
from ensemble_core.readers.raw_table import RawTable
from ensemble_core.readers.reader import TableSource
from ensemble_core.tables.columns import (
    compute_missing_mask,
    convert_to_cells,
    is_integer_valued,
    is_text,
    make_frame,
    thread_map,
)
from ensemble_core.tables.conversion_steps import Cells, MaskValues, ToNumber
from ensemble_core.tables.recipe import Recipe
from ensemble_core.tables.table import Role, Table

type MissingCodes = Iterable[str | float] | float


@dataclass(frozen=True, eq=False)
class NewRows:
    """New rows converted for prediction, with the reader's notes and the parsed file."""

    frame: pd.DataFrame  # the model's columns, converted as in training
    notes: tuple[str, ...]
    file: NewFile

    @property
    def recipe(self) -> Recipe:
        """The record of how the new file was parsed."""
        return self.file.raw_table.recipe

    @cached_property
    def original(self) -> pd.DataFrame:
        """Every column, unconverted: text, or the values of a typed format or DataFrame."""
        raw_table = self.file.raw_table
        indices = self.file.column_indices
        if not raw_table.source_columns:
            return make_frame({name: raw_table.columns[index] for name, index in indices.items()})
        sources = {name: raw_table.source_columns[index] for name, index in indices.items()}
        return pd.DataFrame({name: _keep_integers(cells).array for name, cells in sources.items()})


def _keep_integers(column: pd.Series) -> pd.Series:
    """Return `column` in a dtype that writes integers as 7, not 7.0, despite missing values."""
    if column.dtype == object and infer_dtype(column) == "integer":
        return pd.Series(convert_to_cells(column, "str"), dtype="str")
    is_float = column.dtype in (np.float32, np.float64)
    if is_float and column.hasnans and is_integer_valued(column.dropna().to_numpy()):
        return column.astype("Int64")
    return column


def read_feature_values(problem: Problem, rows: pd.DataFrame) -> np.ndarray:
    """Convert `rows` as in training, and return feature values of shape (rows, features)."""
    if isinstance(problem, ImportedProblem):
        return problem.read_feature_values(rows)
    frame = read_new_rows(problem, rows, ReadOptions()).frame if len(rows) else rows
    return problem.encoding.read_values(frame)


def read_new_rows(problem: Problem, source: TableSource, options: ReadOptions) -> NewRows:
    """Read `source` and convert the model's columns as in the training table of `problem`.

    `options` may set `sheet`, `encoding` and additional `missing_codes`. Raise InputError if a
    required column is absent or has the wrong type.
    """
    if isinstance(problem, ImportedProblem) and problem.input_problem:
        input_rows = read_new_rows(problem.input_problem, source, options)
        return replace(input_rows, frame=problem.convert_rows(input_rows.frame))
    table = problem.table
    file = parse_new_file(problem, source, options)
    training_recipe = table.recipe or Recipe("text")
    raw_table = file.raw_table
    notes = file.notes
    roles = _get_training_roles(table, problem.encoding.source_columns)
    columns = _get_model_columns(file, roles, training_recipe)
    options = ReadOptions(missing_codes=(*options.missing_codes, *training_recipe.missing_codes))
    column_options = {name: _add_column_codes(options, training_recipe, name) for name in roles}
    profiles = {
        name: profile_column(
            cells,
            column_options[name].missing_codes,
            file.column_indices[name] in raw_table.decimal_point_columns,
        )
        for name, cells in columns.items()
        if roles[name] is not Role.CATEGORY and is_text(cells)
    }
    file_locale = _infer_locale(profiles.values(), options, raw_table, training_recipe)
    decimal_marks = (
        _get_training_decimal_marks(profiles, training_recipe)
        if training_recipe.separator == raw_table.recipe.separator
        else {}
    )
    formats = {name: column.format for name, column in training_recipe.columns.items()}
    for name, role in roles.items():
        options = column_options[name]
        if role is Role.CATEGORY:
            columns[name] = match_training_labels(table, name, columns[name], options, notes)
        else:
            column_locale = replace(
                file_locale, decimal=decimal_marks.get(name) or file_locale.decimal
            )
            inferrer = TypeInferrer(options, roles, column_locale, raw_table.recipe, notes, formats)
            columns[name] = _convert_column(inferrer, name, columns[name], profiles.get(name))
    frame = make_frame(columns)
    return NewRows(
        frame, (*notes.format_messages(), *problem.encoding.iter_unseen_category_notes(frame)), file
    )


def _get_model_columns(
    file: NewFile, roles: Mapping[str, Role], training_recipe: Recipe
) -> dict[str, Cells]:
    """Return the cells of the columns in `roles`, with booleans and plain numbers converted."""
    raw_table = file.raw_table
    indices = file.column_indices
    columns = {name: raw_table.columns[indices[name]] for name in roles}
    text_columns = [name for name in roles if roles[name] is Role.NUMBER and is_text(columns[name])]
    for name in text_columns if raw_table.source_columns else ():
        if (source := raw_table.source_columns[indices[name]]).dtype.kind == "b":
            columns[name] = convert_to_cells(source, "float64")
    text_columns = [name for name in text_columns if is_text(columns[name])]
    # In a file with decimal commas, the point in 3.750 may be a thousands separator.
    if training_recipe.decimal == "." and not any(
        may_contain(columns[name], ",") for name in text_columns
    ):
        parsed = thread_map(
            _parse_plain_numbers,
            map(columns.get, text_columns),
            row_count=len(raw_table.row_indices),
        )
        columns.update(zip(text_columns, parsed, strict=True))
    return columns


def _parse_plain_numbers(cells: Cells) -> Cells:
    """Parse `cells` without type inference if all are plain numbers; else return them unchanged."""
    with suppress(pa.ArrowInvalid):
        return ToNumber("float64").apply(cells)
    return cells


def _get_training_roles(table: Table, names: Sequence[str]) -> dict[str, Role]:
    roles_by_kind = {"M": Role.DATE, "i": Role.NUMBER, "f": Role.NUMBER}
    dtypes = table.frame.dtypes
    return {name: roles_by_kind.get(dtypes[name].kind, Role.CATEGORY) for name in names}


def _add_column_codes(options: ReadOptions, training_recipe: Recipe, name: str) -> ReadOptions:
    """Add the numbers that training read as missing in the column `name`."""
    steps = training_recipe.columns[name].steps if name in training_recipe.columns else ()
    codes = [
        format_exact(code)
        for step in steps
        if isinstance(step, MaskValues)
        for code in step.numbers
    ]
    if not codes:
        return options
    return replace(options, missing_codes=tuple(dict.fromkeys([*options.missing_codes, *codes])))


def _infer_locale(
    profiles: Collection[ColumnProfile],
    options: ReadOptions,
    raw_table: RawTable,
    training_recipe: Recipe,
) -> FileLocale:
    """Infer the new file's decimal mark and date order, defaulting to the training file's."""
    detected = FileLocale.from_profiles(profiles, options, raw_table.recipe)
    has_same_format = training_recipe.separator == raw_table.recipe.separator
    decimal = training_recipe.decimal if training_recipe.decimal == "," or has_same_format else None
    day_first = training_recipe.day_first if detected.day_first is None else detected.day_first
    return replace(detected, decimal=detected.decimal or decimal, day_first=day_first)


def _get_training_decimal_marks(
    profiles: Mapping[str, ColumnProfile], training_recipe: Recipe
) -> dict[str, str | None]:
    """Return each column's decimal mark in training, or {} if `profiles` contradict any of them."""
    decimal_marks = {name: column.decimal for name, column in training_recipe.columns.items()}
    has_same_format = all(
        profile.numbers.proven_decimal in (None, decimal_marks.get(name))
        for name, profile in profiles.items()
        if profile.numbers
    )
    return decimal_marks if has_same_format else {}


def _convert_column(
    inferrer: TypeInferrer, name: str, cells: Cells, profile: ColumnProfile | None
) -> Cells:
    """Convert `cells` to numbers or dates. A few invalid cells become missing, with a note."""
    is_date = inferrer.roles[name] is Role.DATE
    nonmissing_count = (
        profile.values.cell_count if profile else int((~compute_missing_mask(cells)).sum())
    )
    if not nonmissing_count:
        return np.full(len(cells), np.datetime64("NaT", "us") if is_date else np.nan)
    values, _ = inferrer.convert_column(name, cells, profile)
    has_expected_type = not is_text(values) and (values.dtype.kind == "M") == is_date
    if not has_expected_type or (
        profile and (~compute_missing_mask(values)).sum() < nonmissing_count / 2
    ):
        examples = profile.values.to_list(3) if profile else cells[~compute_missing_mask(cells)][:3]
        raise InputError(
            f"{name} held {'dates' if is_date else 'numbers'} in training, but here it holds "
            f"{format_list(examples)}. Correct the column, or leave its cells blank."
        )
    return values
