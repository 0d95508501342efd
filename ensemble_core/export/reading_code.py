"""Write the reader's recipe as pandas code, so that an exported script reads the original file."""

from collections.abc import Mapping, Sequence
from textwrap import indent
from typing import Any

import pandas as pd

from ensemble_core.export.code_formatting import format_literal, format_pandas_call
from ensemble_core.export.conversion_code import build_conversion_code
from ensemble_core.readers.formats.csv_chunks import get_parser_arguments
from ensemble_core.tables.conversion_steps import ToDate
from ensemble_core.tables.recipe import ColumnRecipe, Recipe
from ensemble_core.tables.table import Table

_CSV_DEFAULTS = {
    "sep": ",",
    "skipinitialspace": False,
    "encoding": "utf-8",
    "skiprows": 0,
    "decimal": ".",
}
_MAX_SINGLE_CHUNK_CELLS = 250_000  # pandas infers the dtypes of a larger file chunk by chunk


def build_reading_code(table: Table, columns: Sequence[str]) -> str:
    """Return code that assigns `table.frame[columns]` to `data`, given `pd` and `DATA_FILE`.

    If `table` has no source file, `DATA_FILE` must hold `table.frame.to_csv(index=False)`.
    """
    recipe = get_file_recipe(table) or _make_saved_frame_recipe(table.frame)
    selected = {name: recipe.columns[name] for name in columns}
    lines = [*_build_imports(recipe), _build_file_code(table, recipe, selected)]
    lines += _build_drop_rows_code(recipe)
    if not recipe.has_plain_header:
        column_indices = [column.column_index for column in selected.values()]
        lines.append(f"data = data.iloc[:, {format_literal(column_indices)}]")
        lines.append(f"data.columns = {format_literal(list(selected))}")
    elif list(selected) != list(recipe.columns):
        lines.append(f"data = data[{format_literal(list(selected))}]")
    return "\n".join([*lines, *build_conversion_code(selected)]) + "\n"


def get_file_recipe(table: Table) -> Recipe | None:
    """Return the recipe that reads the source file of `table`, or None if it has no file."""
    return table.recipe if table.recipe and table.recipe.format != "frame" else None


def _make_saved_frame_recipe(frame: pd.DataFrame) -> Recipe:
    columns = {}
    for index, (name, dtype) in enumerate(frame.dtypes.items()):
        steps = (ToDate(("ISO8601",)),) if dtype.kind == "M" else ()
        columns[str(name)] = ColumnRecipe(index, "", steps, bool(steps) or dtype == "str")
    return Recipe("text", "utf-8", ",", columns=columns, skipped_rows=1, has_plain_header=True)


def _build_imports(recipe: Recipe) -> list[str]:
    is_json = recipe.format in ("json", "jsonl")
    is_needed = {
        "gzip": recipe.compression == "gzip",
        "io": recipe.compression and (recipe.skipped_lines is not None or is_json),
        "json": is_json,
        "zipfile": recipe.compression == "zip",
    }
    imports = [f"import {module}" for module, needed in is_needed.items() if needed]
    return [*imports, ""] if imports else []


def _build_file_code(table: Table, recipe: Recipe, selected: Mapping[str, ColumnRecipe]) -> str:
    """Return the statements that decompress and parse DATA_FILE into `data`."""
    match recipe.format:
        case "text":
            code = _build_csv_code(table, recipe, selected)
        case "excel":
            code = _build_excel_code(recipe)
        case "parquet":
            code = _build_parquet_code(recipe)
        case "arff":
            code = _build_csv_code_with_line_offset(recipe, recipe.reader_arguments)
        case "stata":
            code = format_pandas_call("read_stata", {}, _get_source_name(recipe))
        case _:
            code = _build_json_code(recipe)
    if recipe.compression == "gzip":
        return _build_with_block("gzip.open(DATA_FILE) as source", code)
    if recipe.compression == "zip":
        member = f"archive.open({recipe.member!r}) as source"
        return _build_with_block(f"zipfile.ZipFile(DATA_FILE) as archive, {member}", code)
    return code


def _get_source_name(recipe: Recipe) -> str:
    return "source" if recipe.compression else "DATA_FILE"


def _build_with_block(context: str, body: str) -> str:
    return f"with {context}:\n{indent(body, '    ')}"


def _build_text_block(recipe: Recipe, body: str) -> str:
    """Return `body` in a block that has the source open as the text stream `file`."""
    function = "io.TextIOWrapper" if recipe.compression else "open"
    call = f"{function}({_get_source_name(recipe)}, encoding={recipe.encoding!r})"
    return _build_with_block(f"{call} as file", body)


def _build_csv_code_with_line_offset(recipe: Recipe, arguments: Mapping[str, Any]) -> str:
    """Return code that discards `recipe.skipped_lines` lines, and then calls `read_csv`."""
    skipping = f"for _ in range({recipe.skipped_lines}):\n    file.readline()\n"
    return _build_text_block(recipe, skipping + format_pandas_call("read_csv", arguments, "file"))


def _build_json_code(recipe: Recipe) -> str:
    keywords = "parse_int=str, parse_float=str"
    records = f"json.load(file, {keywords})"
    if recipe.format == "jsonl":
        records = f"[json.loads(line, {keywords}) for line in file if line.strip()]"
    return _build_text_block(recipe, f"records = {records}\ndata = pd.json_normalize(records)")


def _build_csv_code(table: Table, recipe: Recipe, selected: Mapping[str, ColumnRecipe]) -> str:
    arguments = get_parser_arguments(recipe) | {"encoding": recipe.encoding}
    if not recipe.has_empty_rows and not recipe.dropped_rows:
        del arguments["skip_blank_lines"]
    if not recipe.has_plain_header:
        names = range(recipe.width)
        arguments |= {"skiprows": recipe.skipped_rows, "header": None, "names": names}
    text_columns = [name for name, column in selected.items() if column.from_text]
    if ambiguous := [
        name for name in text_columns if not _is_inferred_as_text(table.frame[name], selected[name])
    ]:
        keys = [
            name if recipe.has_plain_header else selected[name].column_index for name in ambiguous
        ]
        arguments["dtype"] = (
            "str" if len(text_columns) == len(selected) else dict.fromkeys(keys, "str")
        )
    if table.frame.size > _MAX_SINGLE_CHUNK_CELLS and any(
        column.from_text for column in recipe.columns.values()
    ):
        arguments["low_memory"] = False
    non_default = {
        key: value for key, value in arguments.items() if _CSV_DEFAULTS.get(key, ()) != value
    }
    if recipe.skipped_lines is None:
        return format_pandas_call("read_csv", non_default, _get_source_name(recipe))
    non_default = {
        key: value for key, value in non_default.items() if key not in ("skiprows", "encoding")
    }
    return _build_csv_code_with_line_offset(recipe, non_default)


def _is_inferred_as_text(values: pd.Series, column: ColumnRecipe) -> bool:
    """Return whether pandas is certain to read a column as text without an explicit dtype."""
    if values.dtype != "str":
        return any(
            isinstance(step, ToDate) and "%Y%m%d" not in step.formats for step in column.steps
        )
    labels = values.dropna().head(100).str.strip()
    is_word = pd.to_numeric(labels, errors="coerce").isna() & labels.str.contains("[A-Za-z]")
    return bool((is_word & ~labels.str.lower().isin(["true", "false", "nan"])).any())


def _build_excel_code(recipe: Recipe) -> str:
    arguments = {**recipe.reader_arguments, "engine": "calamine", "header": None, "dtype": "str"}
    arguments |= {"keep_default_na": False, "na_values": [""]}
    lines = [format_pandas_call("read_excel", arguments, _get_source_name(recipe))]
    if recipe.merged_ranges:
        lines.append(
            f"for top, bottom, column in "
            f"{format_literal(list(recipe.merged_ranges))}:  # merged cells"
        )
        lines.append("    data.loc[top:bottom, column] = data.loc[top, column]")
    if recipe.skipped_rows:
        lines.append(f"data = data.iloc[{recipe.skipped_rows}:].reset_index(drop=True)")
    return "\n".join(lines)


def _build_parquet_code(recipe: Recipe) -> str:
    index = "allow_duplicates=True" if recipe.keeps_index else "drop=True"
    call = format_pandas_call("read_parquet", recipe.reader_arguments, _get_source_name(recipe))
    return f"{call}.reset_index({index})"


def _build_drop_rows_code(recipe: Recipe) -> list[str]:
    calls = (
        f".drop(index={format_literal(list(recipe.dropped_rows))})" if recipe.dropped_rows else ""
    )
    calls += ".dropna(how='all')" if recipe.has_empty_rows else ""
    return [f"data = data{calls}.reset_index(drop=True)"] if calls else []
