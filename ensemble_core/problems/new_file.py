"""Parse a file of new rows, and match its columns to those of the training table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list
from ensemble_core.problems.new_labels import make_match_key
from ensemble_core.problems.problem import Problem
from ensemble_core.readers import ReadOptions
from ensemble_core.readers.formats.dataframe import make_raw_table
from ensemble_core.readers.limits import validate_shape
from ensemble_core.readers.raw_table import RawTable
from ensemble_core.readers.reader import TableSource, read_file_bytes, read_raw_table
from ensemble_core.tables.notes import Notes
from ensemble_core.tables.recipe import Recipe


@dataclass(frozen=True)
class NewFile:
    """A parsed file of new rows, before type conversion."""

    raw_table: RawTable
    column_indices: dict[str, int]  # in file order; a model's column has its training name
    notes: Notes


def parse_new_file(problem: Problem, source: TableSource, options: ReadOptions) -> NewFile:
    """Return the first parse of `source` that has the model's columns, or raise the first error."""
    recipe = problem.table.recipe or Recipe("text")
    if isinstance(source, pd.DataFrame):
        raw_table = make_raw_table(source)
        if recipe.header_row == 0 and _lacks_header(raw_table, problem):
            raw_table = _assign_training_header(raw_table, recipe, problem.target)
        return _match_columns(raw_table, problem.encoding.source_columns, recipe, Notes())
    content = read_file_bytes(source)
    errors: list[tuple[bool, int, InputError]] = []
    for candidate in dict.fromkeys(_iter_candidate_options(options, recipe)):
        try:
            return _parse_content(problem, content, candidate, recipe)
        except InputError as error:
            errors.append((candidate.sheet != options.sheet, len(errors), error))
    raise min(errors)[-1]  # the first for the requested or default sheet


def _iter_candidate_options(options: ReadOptions, recipe: Recipe) -> Iterator[ReadOptions]:
    """Prefer the training sheet, and the detected layout to the training file's."""
    for sheet in (options.sheet or recipe.sheet, options.sheet):
        yield replace(options, sheet=sheet)
        for header_row in (None, recipe.header_row or None):
            yield replace(options, sheet=sheet, separator=recipe.separator, header_row=header_row)


def _parse_content(
    problem: Problem, content: bytes, options: ReadOptions, recipe: Recipe
) -> NewFile:
    raw_table = read_raw_table(content, options, notes := Notes(), recipe)
    if recipe.header_row == 0 and _lacks_header(raw_table, problem):
        raw_table = read_raw_table(
            content, replace(options, header_row=0), notes := Notes(), recipe
        )
        raw_table = _assign_training_header(raw_table, recipe, problem.target)
    file = _match_columns(raw_table, problem.encoding.source_columns, recipe, notes)
    validate_shape(len(raw_table.row_indices), len(file.column_indices))
    return file


def _lacks_header(raw_table: RawTable, problem: Problem) -> bool:
    return set(problem.encoding.source_columns).isdisjoint(raw_table.header or ())


def _assign_training_header(raw_table: RawTable, recipe: Recipe, target: str) -> RawTable:
    """Name the columns by index, for a training file that had no header.

    Raise InputError if the column count differs, since an omitted column would shift the others.
    """
    names = {column.column_index: name for name, column in recipe.columns.items()}
    last_index = max(names)
    column_count = len(raw_table.columns)
    if (
        not last_index + (names[last_index] != target)
        <= column_count
        <= max(recipe.width, last_index + 1)
    ):
        raise InputError(
            f"The training file had {last_index + 1} columns without names, and this one has "
            f"{column_count}. Give it the same columns in the same order; "
            f"{target} may be blank."
        )
    return replace(raw_table, header=tuple(names.get(index, "") for index in range(column_count)))


def _match_columns(
    raw_table: RawTable, required: Sequence[str], recipe: Recipe, notes: Notes
) -> NewFile:
    """Find each `required` column by name, ignoring case. Raise InputError if one is absent."""
    indices = _get_kept_indices(raw_table, required, recipe)
    names = list(raw_table.assign_column_names(indices, notes))
    required_names = set(required)
    if unmatched := required_names.difference(names):
        candidates: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            if name not in required_names:
                candidates.setdefault(make_match_key(name), []).append(index)
        for name in sorted(unmatched):
            if len(matches := candidates.pop(make_match_key(name), [])) == 1:
                names[matches[0]] = name
    column_indices = dict(zip(names, indices, strict=True))
    if absent := [name for name in required if name not in column_indices]:
        raise InputError(
            f"This file lacks {'a column' if len(absent) == 1 else 'columns'} that the model "
            f"needs: {format_list(absent, 8)}. It has "
            f"{format_list(names, 8)}. Columns are matched by name, "
            "so add or rename them; leave cells blank where a value is unknown."
        )
    return NewFile(raw_table, column_indices, notes)


def _get_kept_indices(raw_table: RawTable, required: Sequence[str], recipe: Recipe) -> list[int]:
    """Return the indices of the columns in use, and of `required` unnamed ones even if empty."""
    unnamed = [name for name in required if name.startswith("(unnamed") and name in recipe.columns]
    kept = {recipe.columns[name].column_index for name in unnamed}.union(
        raw_table.find_used_columns()
    )
    return [
        index
        for index in range(len(raw_table.columns))
        if raw_table.header is None or index in kept
    ]
