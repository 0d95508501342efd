"""Infer the target column and the task from the names, order and values of the columns."""

import re
from typing import Literal

from ensemble_core.errors import InputError
from ensemble_core.problems.numbered_classes import has_numbered_classes
from ensemble_core.tables.roles import normalize_name_words
from ensemble_core.tables.table import Role, Table

_TARGET_NAME = re.compile(r"(.* )?(target|label|outcome)|target .*|class|y|response")
_OUTCOME_WORD = re.compile(
    r"\b(surviv(ed|al)|churn(ed)?|exited|attrition|default(ed)?|diagnosis|disease|stroke|death"
    r"|died|fail(ure|ed)|fraud|spam|approved|admit(ted)?|passed|purchased|species|result)$"
)
_AMOUNT_WORDS = ("profit", "price", "charges", "salary", "sales", "revenue", "count", "mpg")
_CALENDAR_WORD = re.compile(r"\b(year|month|day|weekday|week|quarter|date|time|hour)\b")
_MAX_CLASSES = 50


def infer_target(table: Table) -> str:
    """Return the name of the most likely target column of `table`.

    Prefer a column with a typical target name, then a first or last column that resembles a target,
    then the last column. The result may be a constant column: an error about it is better than
    silently predicting another column.
    """
    usable = [name for name, role in table.roles.items() if role in (Role.NUMBER, Role.CATEGORY)]
    if not usable:
        raise InputError(
            "No column can be predicted: each is an ID, free text, a date, constant or empty. "
            "Set one column's type to number or category."
        )
    constants = [name for name, role in table.roles.items() if role is Role.CONSTANT]
    words = {name: normalize_name_words(name) for name in reversed(constants + usable)}
    last_column_names = {normalize_name_words(table.frame.columns[-1]), words[usable[-1]]}
    if "x" in words.values() and "y" not in last_column_names:  # "y" is a coordinate, not a target
        words = {name: text for name, text in words.items() if text != "y"}
    for match_name in (_TARGET_NAME.fullmatch, _OUTCOME_WORD.search):
        if matches := [name for name, text in words.items() if match_name(text)]:
            return matches[0]
    if constant_target := _find_constant_target(table, constants):
        return constant_target
    populated = (name for name in usable[::-1] if not _is_sparse_column(table, name))
    first = usable[0]
    last = next(populated, usable[-1])
    if _has_class_labels(table, last):
        return last
    if _CALENDAR_WORD.search(normalize_name_words(last)):
        amount_column = _find_amount_column(table, usable[::-1])
    else:
        amount_column = (
            _find_amount_column(table, [last, first]) if table.frame[last].nunique() > 2 else None
        )
    category_columns = [name for name in usable if table.roles[name] is Role.CATEGORY]
    is_leading_label = (
        category_columns == [first] and len(usable) > 10 and _has_class_labels(table, first)
    )
    return amount_column or (first if is_leading_label else last)


def infer_task(table: Table, target: str) -> Literal["classification", "regression"]:
    """Return "classification" if the column `target` holds class labels, else "regression"."""
    if table.roles[target] is Role.CATEGORY or table.frame[target].dtype.kind not in "if":
        return "classification"
    return "classification" if has_numbered_classes(table, target) else "regression"


def _is_sparse_column(table: Table, name: str) -> bool:
    """Return whether column `name` is mostly missing, like an optional field of a form.

    A column with one distinct value among blanks is excluded, since it may be a binary target.
    """
    cells = table.frame[name]
    return bool(cells.count() < len(cells) / 2 and cells.nunique() > 1)


def _find_constant_target(table: Table, constants: list[str]) -> str | None:
    """Return the only label column if constant, or the last column if it alone is constant."""
    nonempty = [name for name, role in table.roles.items() if role is not Role.EMPTY]
    candidates = [
        name for name in constants if not _CALENDAR_WORD.search(normalize_name_words(name))
    ]
    label_columns = [
        name
        for name, dtype in table.frame.dtypes.items()
        if dtype == "str" and table.roles[name] in (Role.CATEGORY, Role.CONSTANT)
    ]
    if len(label_columns) == 1 and label_columns[0] in candidates:
        return label_columns[0]
    return nonempty[-1] if constants == candidates == nonempty[-1:] else None


def _has_class_labels(table: Table, name: str) -> bool:
    if table.roles[name] is not Role.CATEGORY or _CALENDAR_WORD.search(normalize_name_words(name)):
        return False
    return 2 <= table.frame[name].nunique() <= _MAX_CLASSES


def _find_amount_column(table: Table, candidates: list[str]) -> str | None:
    """Return the numeric candidate whose name ends in the earliest of `_AMOUNT_WORDS`, or None."""
    numeric_columns = [name for name in candidates if table.roles[name] is Role.NUMBER]
    last_words = [(normalize_name_words(name).rpartition(" ")[2], name) for name in numeric_columns]
    return next(
        (name for word in _AMOUNT_WORDS for last_word, name in last_words if last_word == word),
        None,
    )
