"""URL parameters that override the reader's detected options and column types.

They identify sheets, columns and cells by 1-based index, so that links reveal no file content.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensemble_core.formatting.text import format_exact
from ensemble_core.readers import ReadOptions
from ensemble_core.tables.recipe import WHITESPACE
from ensemble_core.tables.table import Role, Table
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import UrlParameter
from pages.state.uploads import Upload
from pages.state.url_parameters import AUTO
from pages.widgets import controls

COLUMN_TYPES = {role.name.lower(): role for role in Role}
_NUMBER_PATTERN = re.compile(r"[-+]?\d+(\.\d*)?")
_ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp1258": "Vietnamese",
    "cp874": "Thai",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "mac-roman": "Old Macintosh",
}
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "colon": ":"}
_MAX_HEADER_ROW = 400
_AUTO_LABEL = "Automatic"


@dataclass(frozen=True)
class ReadOptionControl:
    """The drop-down that overrides one field of `ReadOptions`."""

    field: str  # of ReadOptions
    label: str
    choices: Mapping[str, tuple[Any, str]]  # (value, label) by URL text

    @property
    def labels(self) -> dict[str, str]:
        """The label of each choice, by URL text."""
        return {text: label for text, (_, label) in self.choices.items()}


def _make_choices(values: Mapping[str, Any]) -> dict[str, tuple[Any, str]]:
    return {text: (value, text.replace("_", " ").capitalize()) for text, value in values.items()}


LAYOUT_CONTROLS = {
    url.READ_ENCODING: ReadOptionControl(
        "encoding", "Encoding", {codec: (codec, label) for codec, label in _ENCODINGS.items()}
    ),
    url.READ_SEPARATOR: ReadOptionControl(
        "separator", "Separator", _make_choices(_SEPARATORS | {"spaces": WHITESPACE})
    ),
    url.READ_HEADER: ReadOptionControl(
        "header_row",
        "Header row",
        {
            str(row): (row, f"Row {row}" if row else "No header")
            for row in range(_MAX_HEADER_ROW + 1)
        },
    ),
    url.READ_DECIMAL: ReadOptionControl(
        "decimal", "Decimal mark", _make_choices({"point": ".", "comma": ","})
    ),
    url.READ_DATES: ReadOptionControl(
        "day_first", "Date order", _make_choices({"day_first": True, "month_first": False})
    ),
    url.READ_CASE: ReadOptionControl(
        "merge_labels", "Spellings (Yes, yes)", _make_choices({"merged": True, "kept_apart": False})
    ),
}


def make_sheet_control(upload: Upload) -> ReadOptionControl:
    """Return the control that selects a sheet of `upload` by its 1-based number."""
    numbered = enumerate(upload.file.list_sheets(), start=1)
    return ReadOptionControl(
        "sheet", "Sheet", {str(number): (name, name) for number, name in numbered}
    )


def read_layout_options(upload: Upload) -> ReadOptions:
    """Return the `read_*` parameters, which determine how the file is split into cells."""
    layout_controls = dict(LAYOUT_CONTROLS)
    # Listing the sheets opens the workbook.
    if url.READ_SHEET in session.get_session_state().query_params:
        layout_controls[url.READ_SHEET] = make_sheet_control(upload)
    field_values = {}
    for parameter, control in layout_controls.items():
        options = {AUTO: _AUTO_LABEL} | control.labels
        if (text := session.read_param(parameter.resolve(options=options))) != AUTO:
            field_values[control.field] = control.choices[text][0]
    return ReadOptions(**field_values)


def render_layout_selectbox(
    parameter: UrlParameter[str],
    control: ReadOptionControl,
    applied_value: Any = None,
    on_change: controls.ChangeCallback = None,
) -> None:
    """Render the drop-down of `control` for `parameter`.

    `applied_value` is the value that the table was read with, or None if it has not been read.
    """
    detected_label = next(
        (label for value, label in control.choices.values() if value == applied_value),
        applied_value,
    )
    is_auto = session.get_session_state().query_params.get(parameter, AUTO) == AUTO
    auto_label = f"{detected_label} (detected)" if detected_label and is_auto else _AUTO_LABEL
    parameter = parameter.resolve(options={AUTO: auto_label} | control.labels)
    controls.choose_value(
        controls.render_selectbox, parameter, control.label, on_change=on_change, width=160
    )


def read_with_overrides(
    read_table: Callable[[ReadOptions], Table], layout: ReadOptions
) -> tuple[Table, Table, ReadOptions]:
    """Read a table without and with the column types and missing-value codes in the URL.

    Parameters
    ----------
    read_table : callable
        Returns the table for the given options.
    layout : ReadOptions
        Options without column overrides.

    Returns
    -------
    base_table : Table
        The table read with `layout`.
    table : Table
        The table read with `options`.
    options : ReadOptions
        `layout` with the overrides added.
    """
    base_table = read_table(layout)
    names = list(base_table.roles)
    column_types = tuple(
        (names[number - 1], COLUMN_TYPES[type_name])
        for number, type_name in _read_column_types(base_table).items()
    )
    codes = session.read_param(
        url.MISSING_CODES,
        lambda text: [_parse_missing_code(base_table, part) for part in text.split(",") if part],
        lambda _: session.get_session_state().query_params.get(url.MISSING_CODES, ""),
    )
    kept_codes = session.read_param(
        url.KEPT_CODES.resolve(layout.kept_codes), _parse_kept_codes, serialize_kept_codes
    )
    options = replace(layout, roles=column_types, missing_codes=tuple(codes), kept_codes=kept_codes)
    return base_table, read_table(options), options


def set_column_type(base_table: Table, column_number: int, type_name: str) -> None:
    """Override the type of the 1-based `column_number`. `type_name` "auto" removes the override."""
    column_types = {
        number: existing_type
        for number, existing_type in _read_column_types(base_table).items()
        if number != column_number
    }
    if type_name != AUTO:
        column_types[column_number] = type_name
    session.set_params({url.ROLES: _serialize_column_types(column_types)})


def serialize_missing_codes(base_table: Table, codes: Iterable[str]) -> str:
    """Serialize missing-value `codes` for the URL.

    A number is written as is, and a label as "column:row" of a cell that contains it. A label that
    no cell contains is skipped, with a notice.
    """
    parts = []
    for code in map(str.strip, codes):
        if part := _find_cell(base_table, code) or _normalize_number(code):
            parts.append(part)
        else:
            session.add_notice(f'No cell holds the label "{code}", so it was not added as a code.')
    return ",".join(dict.fromkeys(parts))


def serialize_kept_codes(codes: Iterable[float]) -> str:
    """Serialize the numeric `codes` that must not be treated as missing values."""
    return ",".join(map(format_exact, codes))


def _parse_kept_codes(text: str) -> tuple[float, ...]:
    return tuple(float(part) for part in text.split(",") if part)


def _read_column_types(base_table: Table) -> dict[int, str]:
    """Return the overridden type names by 1-based column number."""

    def parse(text: str) -> dict[int, str]:
        pairs = (pair.split(":") for pair in text.split(",") if pair)
        column_types = {int(number): type_name for number, type_name in pairs}
        if not all(
            0 < number <= len(base_table.roles) and type_name in COLUMN_TYPES
            for number, type_name in column_types.items()
        ):
            raise ValueError(text)
        return column_types

    return session.read_param(url.ROLES, parse, _serialize_column_types)


def _serialize_column_types(column_types: Mapping[int, str]) -> str:
    return ",".join(f"{number}:{type_name}" for number, type_name in sorted(column_types.items()))


def _normalize_number(code: str) -> str | None:
    """Return `code` with an ASCII minus sign and decimal point, or None if it is not a number."""
    normalized = code.replace(",", ".").replace("−", "-")
    return normalized if _NUMBER_PATTERN.fullmatch(normalized) else None


def _find_cell(base_table: Table, label: str) -> str | None:
    """Return "column:row" of the first text cell equal to `label`, ignoring case, or None."""
    if _NUMBER_PATTERN.fullmatch(label):
        return None
    for column, dtype in enumerate(base_table.frame.dtypes):
        if dtype == "str":
            with suppress(IndexError):
                is_match = base_table.frame.iloc[:, column].str.lower() == label.lower()
                row = np.flatnonzero(is_match)[0]
                return f"{column + 1}:{row + 1}"
    return None


def _parse_missing_code(base_table: Table, part: str) -> str:
    """Return the code that `part` serializes: a number, or the text of the cell "column:row"."""
    if _NUMBER_PATTERN.fullmatch(part):
        return part
    column, row = map(int, part.split(":"))
    if min(column, row) < 1 or not isinstance(
        cell := base_table.frame.iat[row - 1, column - 1], str
    ):
        raise ValueError(part)
    return cell
