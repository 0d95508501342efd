"""Infer each column's `Role` (its column type) and build the `Table`."""

import hashlib
import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ensemble_core.errors import InputError
from ensemble_core.tables.columns import (
    build_overflow_steps,
    compute_missing_mask,
    convert_to_cells,
    infer_cast_dtype,
    is_integer_valued,
    is_number,
    is_text,
    make_frame,
    make_unique_names,
    thread_map,
)
from ensemble_core.tables.conversion_steps import Cells, apply_steps
from ensemble_core.tables.notes import Notes, quote_text
from ensemble_core.tables.recipe import Recipe
from ensemble_core.tables.table import Role, Table

_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|guid|key|serial|identifier)|id .*|index|idx|row|#|no|nr|unnamed [01]"
    r"|(row|s|sl|sr|serial|roll|case|code|account|order|invoice|phone|customer|student|patient)"
    r" ?(id|no|nr|num|number)|.* code number|rownames"
    r"|(user|emp|employee|person|item|product|respondent)id"
)
_MEASUREMENT_NAME = re.compile(
    r"\b(t|x|n|age|time|(second|minute|hour|day|week|month|year|step)s?)\b"
)
_MAX_ALWAYS_CATEGORY_LABELS = 20  # up to this many labels with repeats are a category
_MIN_UNIQUE_TEXT_ROWS = 8  # in fewer rows, all-distinct labels do not indicate an ID
_MIN_ROW_NUMBER_ROWS = 50  # a shorter sequence 1, 2, 3... may be a measurement


def make_table_from_frame(
    frame: pd.DataFrame,
    name: str,
    *,
    roles: Mapping[str, Role] | None = None,
    notes: Iterable[str] = (),
) -> Table:
    """Build a `Table` from `frame` without parsing its text, unlike `read_table`.

    `roles` overrides the inferred roles by column name, and `notes` precede the generated notes.
    Raise InputError if `frame` is empty or a role does not fit its column.
    """
    if frame.empty:
        raise InputError("The table has no rows or no columns.")
    collected_notes = Notes(notes)
    columns = {}
    names = make_unique_names(map(str, frame.columns), collected_notes)
    for column_name, (_, column) in zip(names, frame.items(), strict=True):
        cells = convert_to_cells(column, infer_cast_dtype(column))
        if not is_text(cells):  # copy, so that mutating `frame` cannot invalidate the digest
            cells = apply_steps(
                build_overflow_steps(column_name, cells, collected_notes), cells.copy()
            )
        columns[column_name] = cells
    return make_table_from_columns(columns, name, roles or {}, collected_notes)


def make_table_from_columns(
    columns: Mapping[str, Cells],
    name: str,
    role_overrides: Mapping[str, Role],
    notes: Notes,
    recipe: Recipe | None = None,
) -> Table:
    """Build a `Table` from converted `columns`, inferring the roles not in `role_overrides`.

    Raise InputError if an override names an unknown column or does not fit the column's dtype.
    """
    for column, role in role_overrides.items():
        _validate_role(column, Role(role), columns)
    first_column = next(iter(columns)) if len(columns) > 2 else None

    def infer_role_and_hash(column: str, values: Cells) -> tuple[Role, bytes]:
        cells = values.dictionary_encode() if is_text(values) else values
        role = Role(
            role_overrides.get(column)
            or _infer_role(column, cells, is_first_column=column == first_column)
        )
        return role, _hash_column(f"{column!r} {role}", cells)

    frame = make_frame(columns)
    roles_and_hashes = thread_map(
        infer_role_and_hash, columns, columns.values(), row_count=len(frame)
    )
    roles = {column: role for column, (role, _) in zip(columns, roles_and_hashes, strict=True)}
    column_hashes = b"".join(column_hash for _, column_hash in roles_and_hashes)
    digest = hashlib.sha256(column_hashes).hexdigest()[:32]
    return Table(name, frame, roles, notes.format_messages(), digest, recipe)


def normalize_name_words(name: str) -> str:
    """Return `name` as space-separated lowercase words: "PassengerId" gives "passenger id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _validate_role(column: str, role: Role, columns: Mapping[str, Cells]) -> None:
    if column not in columns:
        raise InputError(
            f"Cannot set the column type of {quote_text(column)}: there is no such column."
        )
    cells = columns[column]
    is_date = not is_text(cells) and not is_number(cells)
    if (role is Role.NUMBER and not is_number(cells)) or (role is Role.DATE and not is_date):
        raise InputError(f"{quote_text(column)} does not hold {role}s. Choose another column type.")


def _infer_role(name: str, cells: Cells, is_first_column: bool) -> Role:
    """Infer the role of the column `name`. Text `cells` must be dictionary-encoded."""
    if is_text(cells):
        return _infer_text_role(name, cells)
    if cells[0] != cells[0] and compute_missing_mask(cells).all():
        return Role.EMPTY
    if cells[0] == cells[-1] and (cells == cells[0]).all():
        return Role.CONSTANT
    if not is_number(cells):
        return Role.DATE
    return Role.ID if _is_numeric_id(name, cells, is_first_column) else Role.NUMBER


def _is_numeric_id(name: str, numbers: np.ndarray, is_first_column: bool) -> bool:
    """Return whether `numbers` are row identifiers.

    Distinct integers are not sufficient. The column needs an ID-like `name`, or must be a long
    first column of consecutive integers that starts at 0 or 1.
    """
    words = normalize_name_words(name)
    if _ID_NAME.fullmatch(words):
        present = numbers[~compute_missing_mask(numbers)]
        return is_integer_valued(present) and len(pd.unique(present)) > 0.8 * len(numbers)
    if (
        not is_first_column
        or len(numbers) < _MIN_ROW_NUMBER_ROWS
        or (name != "X" and _MEASUREMENT_NAME.search(words))
    ):
        return False
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def _infer_text_role(name: str, cells: Cells) -> Role:
    present_count = len(cells) - cells.null_count
    labels = cells.dictionary
    if not present_count:
        return Role.EMPTY
    if len(labels) == 1 and not cells.null_count:
        return Role.CONSTANT
    mean_length = pc.mean(pc.utf8_length(labels)).as_py()
    has_id_name = _ID_NAME.fullmatch(normalize_name_words(name))
    if len(labels) == present_count and (present_count >= _MIN_UNIQUE_TEXT_ROWS or has_id_name):
        return Role.ID if has_id_name or mean_length <= 20 else Role.TEXT
    if len(labels) > _MAX_ALWAYS_CATEGORY_LABELS and (
        len(labels) > present_count / 2 or mean_length > 60
    ):
        return Role.ID if has_id_name else Role.TEXT
    return Role.CATEGORY


def _hash_column(prefix: str, cells: Cells) -> bytes:
    """Return the SHA-256 of `prefix` and every value. Text `cells` must be dictionary-encoded."""
    if is_text(cells):
        prefix += repr(cells.dictionary.to_pylist())
        cells = cells.indices.fill_null(-1).to_numpy()
    digest = hashlib.sha256(f"{prefix} {cells.dtype.str}".encode())
    digest.update(np.ascontiguousarray(cells).view(np.uint8).data)
    return digest.digest()
