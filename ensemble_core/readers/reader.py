"""`read_table`: detect the format, parse the rows, name the columns and infer their types."""

from collections.abc import Buffer
from copy import deepcopy
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ensemble_core.errors import InputError, ReadOptionName
from ensemble_core.formatting.text import format_count, format_list
from ensemble_core.readers.file_types import validate_file_type
from ensemble_core.readers.formats.arff import ARFF_SIGNATURE, read_arff
from ensemble_core.readers.formats.compression import extract_file, list_table_members
from ensemble_core.readers.formats.csv_file import read_delimited
from ensemble_core.readers.formats.dataframe import make_raw_table, restore_source_types
from ensemble_core.readers.formats.excel import read_workbook
from ensemble_core.readers.formats.excel_sheets import WORKBOOK_SIGNATURES
from ensemble_core.readers.formats.json_records import JSON_SIGNATURE, read_json
from ensemble_core.readers.formats.parquet import read_parquet
from ensemble_core.readers.formats.stata import STATA_SIGNATURE, read_stata
from ensemble_core.readers.formats.text_decoding import transcode_to_utf8
from ensemble_core.readers.inference.table_types import infer_columns
from ensemble_core.readers.limits import validate_file_size, validate_shape
from ensemble_core.readers.options import ReadOptions
from ensemble_core.readers.raw_table import RawTable
from ensemble_core.readers.structure.row_filter import drop_non_data_rows
from ensemble_core.tables.notes import Notes, quote_text
from ensemble_core.tables.recipe import Recipe
from ensemble_core.tables.roles import make_table_from_columns
from ensemble_core.tables.table import DEFAULT_TABLE_NAME, Role, Table
from ensemble_core.validation.arguments import validate_arguments

type FileSource = str | PathLike[str] | Buffer
type TableSource = FileSource | pd.DataFrame


@validate_arguments
def read_table(source: TableSource, *, name: str | Path | None = None, **overrides: Any) -> Table:
    """Read a table from a file or a DataFrame, and infer the type of each column.

    Parameters
    ----------
    source : str, path-like, bytes-like or pandas.DataFrame
        A file's path, a file's content or a DataFrame. The format is detected from the content:
        delimited text, a workbook, Parquet, JSON, ARFF or Stata, optionally in gzip or zip.
    name : str or pathlib.Path, optional
        Name of the table. Defaults to the file name if `source` is a path.
    **overrides
        Fields of `ReadOptions`. The first six are detected unless they are given.

        - encoding : str. Text encoding.
        - separator : str. One character, or "whitespace".
        - header_row : int. Counted from 1; 0 means no header.
        - sheet : str. A workbook's sheet, or the path of a table in a zip archive.
        - decimal : {".", ","}. Decimal mark.
        - day_first : bool. Whether the day precedes the month in an ambiguous date.
        - missing_codes : list of str or float. Further values to read as missing.
        - kept_codes : list of float. Values never to detect as missing-value codes.
        - roles : dict. Column type by column name, such as ``{"zip": "category"}``.
        - merge_labels : bool, default=True. Whether "Yes" and "yes" are one label.

    Returns
    -------
    Table
        The typed columns. Its `notes` list what was assumed, skipped or changed.

    Raises
    ------
    InputError
        If an option is invalid, the file cannot be opened or parsed, a size limit is exceeded,
        or the table has no rows or fewer than two columns. Its `option` names the override that
        may fix it, if there is one.
    """
    options = ReadOptions(**overrides)
    name = str(
        name or (Path(source).name if isinstance(source, str | PathLike) else DEFAULT_TABLE_NAME)
    )
    if not isinstance(source, pd.DataFrame):
        return parse_file(read_file_bytes(source), options).make_table(name, options)
    validate_shape(*source.shape)
    return restore_source_types(
        _make_table(make_raw_table(source.copy()), name, options, Notes()), source
    )


@dataclass(frozen=True)
class ParsedFile:
    """A file's cells before type inference, and the notes from parsing it."""

    raw_table: RawTable
    notes: Notes

    def make_table(self, name: str, options: ReadOptions) -> Table:
        """Infer the column types. Only the `options` that do not affect parsing have an effect."""
        return _make_table(self.raw_table, name, options, deepcopy(self.notes))


def parse_file(content: bytes, options: ReadOptions) -> ParsedFile:
    """Parse `content` with those of `options` that affect parsing."""
    notes = Notes()
    return ParsedFile(read_raw_table(content, options.get_parse_options(), notes), notes)


def read_file_bytes(source: FileSource) -> bytes:
    """Return the bytes of a buffer, or of the file at a path if it is within the size limit."""
    if not isinstance(source, str | PathLike):
        return bytes(source)
    path = Path(source)
    try:
        validate_file_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot open {quote_text(path.name)}: {error.strerror}.") from None


def read_raw_table(
    data: bytes, options: ReadOptions, notes: Notes, training_recipe: Recipe | None = None
) -> RawTable:
    """Decompress and parse a file, without type inference.

    `training_recipe` is given for a file of rows to predict. Its text cells then stay verbatim.
    """
    validate_file_size(len(data))
    members = list_table_members(data)
    has_many_tables = len(members) > 1  # `sheet` then names a member, not a workbook's sheet
    member = options.sheet if has_many_tables else None
    if options.sheet in members:
        options = replace(options, sheet=None)
    file = extract_file(data, member)
    if has_many_tables:
        other_members = format_list(quote_text(path) for path in members if path != file.member)
        notes.add_message(f"Read {quote_text(file.member)}. The archive also has {other_members}.")
    try:
        raw_table = _parse_by_format(file.content, options, notes, training_recipe)
    except InputError as error:
        if not has_many_tables:
            raise
        raise InputError(
            f"In {quote_text(file.member)}: {error} Another table in the archive can be chosen as "
            "the sheet.",
            option=error.option or "sheet",
        ) from None
    recipe = replace(raw_table.recipe, compression=file.compression, member=file.member)
    if has_many_tables:
        recipe = replace(recipe, sheet=file.member, sheets=members)
    return replace(raw_table, recipe=recipe)


def _parse_by_format(
    data: bytes, options: ReadOptions, notes: Notes, training_recipe: Recipe | None
) -> RawTable:
    validate_file_type(data)
    if data.startswith(b"PAR1\x15"):
        return read_parquet(data)
    if STATA_SIGNATURE.match(data):
        return read_stata(data)
    is_for_prediction = training_recipe is not None
    if data.startswith(WORKBOOK_SIGNATURES):
        raw_table = read_workbook(data, options, notes, keep_text=is_for_prediction)
        return drop_non_data_rows(raw_table, notes, is_for_prediction)
    training_encoding = training_recipe.encoding if training_recipe else None
    encoding, data = transcode_to_utf8(data, options.encoding, notes, training_encoding)
    if JSON_SIGNATURE.match(data):
        return read_json(data, encoding)
    if ARFF_SIGNATURE.match(data):
        return read_arff(data, encoding)
    raw_table = read_delimited(data, encoding, options, notes, keep_text=is_for_prediction)
    return drop_non_data_rows(raw_table, notes, is_for_prediction)


def _make_table(raw_table: RawTable, name: str, options: ReadOptions, notes: Notes) -> Table:
    column_indices = _resolve_column_indices(raw_table, notes)
    validate_shape(len(raw_table.row_indices), len(column_indices))
    declared_roles = {
        column_name: Role.CATEGORY
        for column_name, index in column_indices.items()
        if index in raw_table.category_columns
    }
    options = replace(options, roles=tuple((declared_roles | dict(options.roles)).items()))
    columns, recipe = infer_columns(raw_table, column_indices, options, notes)
    recipe = replace(recipe, missing_codes=options.missing_codes)
    return make_table_from_columns(columns, name, dict(options.roles), notes, recipe)


def _resolve_column_indices(raw_table: RawTable, notes: Notes) -> dict[str, int]:
    """Return each column's index in the file by name, omitting empty unnamed columns."""
    used_indices = raw_table.find_used_columns()
    if len(used_indices) < 2:
        advice = "Choose a file with at least two columns."
        option: ReadOptionName | None = "sheet" if len(raw_table.recipe.sheets) > 1 else None
        if raw_table.recipe.format == "text":
            advice = "If the file has more, choose its separator; if not, choose another file."
            option = "separator"
        raise InputError(
            "Only one column was found, and a model needs a target and at least one feature. "
            + advice,
            option=option,
        )
    if empty_count := len(raw_table.columns) - len(used_indices):
        notes.add_message(
            f"Skipped {format_count(empty_count, 'column')} with no name and no values."
        )
    return raw_table.assign_column_names(used_indices, notes)
