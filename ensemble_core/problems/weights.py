"""Validate a weight column, and recognize a column that is probably one."""

import re

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_count
from ensemble_core.tables.roles import normalize_name_words
from ensemble_core.tables.table import Role, Table

_WEIGHT_NAME = re.compile(
    r"(sample|sampling|survey|case|row|person|household|final|instance) ?(weight|wgt|wt)s?"
    r"|fnlwgt|[pf]weight|wgt"
)
_COUNT_NAME = re.compile(r"freq|frequency|counts?|n|cases")


def read_weights(table: Table, target: str, column: str) -> np.ndarray:
    """Return `column` as floats. Raise InputError unless each row with a target has a weight."""
    if column not in table.roles:
        raise InputError(f"weight_column={column!r} is not a column of the table.")
    if column == target:
        raise InputError(f"{column} is the target, so it cannot also be the weight column.")
    if table.frame[column].dtype.kind not in "iuf":
        raise InputError(f"The weight column {column} does not hold numbers.")
    weights = table.frame[column].to_numpy(np.float64)
    is_invalid = ~(weights >= 0) & table.frame[target].notna().to_numpy()
    if is_invalid.any():
        raise InputError(
            f"The weight column {column} is missing or negative in "
            f"{format_count(int(is_invalid.sum()), 'row')}, "
            f"first in row {is_invalid.argmax() + 1}. "
            "Every weight must be 0 or more."
        )
    return weights


def list_weight_columns(table: Table, target: str) -> list[str]:
    """Return the number columns that `read_weights` accepts."""
    names = [name for name, role in table.roles.items() if role is Role.NUMBER and name != target]
    is_valid = (table.frame.loc[table.frame[target].notna(), names] >= 0).all()
    return is_valid.index[is_valid].tolist()


def find_likely_weight_column(table: Table, target: str) -> str | None:
    """Return a survey weight, or the count column of a frequency table, or None."""
    numbers = [name for name, role in table.roles.items() if role is Role.NUMBER and name != target]
    for name in numbers:
        words = normalize_name_words(name)
        is_count = _COUNT_NAME.fullmatch(words) and len(numbers) == 1
        if (is_count or _WEIGHT_NAME.fullmatch(words)) and (table.frame[name] >= 0).all():
            return name
    return None
