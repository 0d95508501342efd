"""Choose the splitter for a table: by group, by time or at random."""

import re
from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ensemble_core.errors import InputError
from ensemble_core.problems.duplicates import find_duplicates, has_many_repeats
from ensemble_core.problems.splitting import GroupSplitter, Splitter, TimeSplitter
from ensemble_core.problems.time_dependence import has_time_dependence
from ensemble_core.tables.columns import is_integer_valued
from ensemble_core.tables.roles import normalize_name_words
from ensemble_core.tables.table import Role, Table

SplitOption = Literal["auto", "random", "time", "group"]
SPLIT_OPTIONS: tuple[SplitOption, ...] = ("auto", "random", "time", "group")

_ENTITY = (
    r"(patient|subject|subj|participant|customer|cust|client|user|person|individual|student|pupil"
    r"|respondent|member|employee|household|account|player|speaker|donor|driver)"
)
_ID_SUFFIX = r"(id|uid|uuid|guid|identifier|key|no|nr|nbr|num|number|code|name|#)"
_ENTITY_ID_NAME = re.compile(rf"(.* )?{_ENTITY} ?{_ID_SUFFIX}|id {_ENTITY}|id|mrn|ptid|usubjid")
_ENTITY_NAME = re.compile(_ENTITY)
_OTHER_ID_NAME = re.compile(r".* (id|uid|uuid|guid|identifier)|id .*")
_CATEGORY_WORD = re.compile(
    r"\b(city|state|country|county|region|district|zone|area|location|category|type|class|group"
    r"|status|gender|sex|race|department|dept|source|disposition|colou?r|brand|channel|level"
    r"|season|month|day|weather|genre|language|currency|method|plan|education|job)\b"
)
_POSSIBLE_GROUP_WORD = re.compile(
    r"\b(id|country|site|cent(er|re)|hospital|clinic|school|store|shop|farm|plot|family|batch|lot"
    r"|station|company|firm|team|device|machine|unit|session|name)( (code|no|number))?$"
)
_BIRTH_WORD = re.compile(r"birth|\b(born|dob)\b")
_MIN_PERIOD_COUNT = 5
_MAX_KEY_FRACTION = 0.5  # of the rows, in one group or one period


def select_splitter(
    table: Table,
    target: str,
    encoded_target: np.ndarray,
    option: SplitOption,
    column: str | None,
    weight_column: str | None = None,
) -> Splitter:
    """Return the splitter for `option` and `column`, detecting whichever is unspecified.

    `encoded_target` holds each table row's class index (-1 if missing) or target value.
    """
    _validate_arguments(table, target, option, column)
    if option == "auto" and column is not None:
        option = "time" if table.roles[column] is Role.DATE else "group"
    if option == "random":
        return Splitter()
    if option == "time":
        return make_time_splitter(table, column or _get_default_time_column(table, target))
    if column is not None:
        return make_group_splitter(table, column)
    if splitter := _detect_splitter(table, target, encoded_target, option, weight_column):
        return splitter
    if option == "group":
        raise InputError("No repeating identifier column was found. Give one as split_column.")
    return Splitter()


def make_time_splitter(table: Table, column: str) -> TimeSplitter:
    """Return a splitter on a date or number column. Rows with no value count as the earliest."""
    values = table.frame[column]
    if values.dtype.kind not in "iufM":
        raise InputError(
            f"The rows cannot be split by time ({column}): {column} holds neither dates nor "
            "numbers, so its values have no order. Choose another column, or split by group."
        )
    return TimeSplitter(np.maximum(pd.factorize(values, sort=True)[0], 0), column)


def make_group_splitter(table: Table, column: str) -> GroupSplitter:
    """Return a splitter on `column`. A row with no value is a group of its own.

    Groups that share a copied record are merged.
    """
    keys, values = pd.factorize(table.frame[column])
    is_missing = keys < 0
    keys[is_missing] = len(values) + np.arange(is_missing.sum())
    if duplicates := find_duplicates(table, column):
        group_count = keys.max() + 1
        node_count = group_count + duplicates.record_ids.max() + 1
        edges = np.ones(len(keys)), (keys, group_count + duplicates.record_ids)
        graph = coo_array(edges, shape=(node_count, node_count))
        merged = connected_components(graph, directed=False)[1][keys]
        if len(pd.unique(merged)) < group_count and not _has_dominant_key(merged):
            return GroupSplitter(merged, column, duplicates.columns)
    return GroupSplitter(keys, column)


def find_possible_group_columns(table: Table, target: str) -> list[str]:
    """Return the columns that may be group identifiers or ordinary categories, likeliest first."""
    candidates = []
    for name, role in table.roles.items():
        is_named = bool(_POSSIBLE_GROUP_WORD.search(normalize_name_words(name)))
        if name == target or not (is_named or role is Role.CATEGORY):
            continue
        if _is_repeating_key(table, name, 4 if is_named else 30):
            candidates.append((not is_named, name))
    return [name for _, name in sorted(candidates, key=lambda candidate: candidate[0])]


def _validate_arguments(table: Table, target: str, option: str, column: str | None) -> None:
    if column is None:
        return
    if option == "random":
        raise InputError(f"split='random' uses no column; got split_column={column!r}.")
    if column not in table.roles:
        raise InputError(f"split_column={column!r} is not a column of the table.")
    if column == target:
        raise InputError(f"{column} is the target, so it cannot also be the split column.")


def _detect_splitter(
    table: Table, target: str, encoded_target: np.ndarray, option: str, weight_column: str | None
) -> Splitter | None:
    """Try, in order: a person's identifier, time, any other identifier, and copied records."""
    words = {
        name: normalize_name_words(name)
        for name in table.roles
        if name not in (target, weight_column)
    }
    for name, text in words.items():
        if _is_entity_column(table, name, text):
            return make_group_splitter(table, name)
    if option == "auto":
        for name in _iter_date_columns(table, target):
            splitter = make_time_splitter(table, name)
            has_periods = splitter.keys.max() + 1 >= _MIN_PERIOD_COUNT
            is_usable = has_periods and not _has_dominant_key(splitter.keys)
            if is_usable and has_time_dependence(table, target, encoded_target, splitter.keys):
                return splitter
    for name, text in words.items():
        is_identifier = _OTHER_ID_NAME.fullmatch(text) and not _CATEGORY_WORD.search(text)
        if is_identifier and _is_repeating_key(table, name, 10):
            return make_group_splitter(table, name)
    duplicates = find_duplicates(table)
    if duplicates and not _has_dominant_key(duplicates.record_ids):
        return GroupSplitter(duplicates.record_ids, None, duplicates.columns)
    return None


def _is_entity_column(table: Table, name: str, words: str) -> bool:
    """Return whether column `name` identifies people.

    A name with no ID suffix is ambiguous ("subject" may be a school subject), so it needs more
    groups.
    """
    if _ENTITY_ID_NAME.fullmatch(words):
        return _is_repeating_key(table, name, 3)
    if not _ENTITY_NAME.fullmatch(words):
        return False
    is_numbered = table.frame[name].dropna().head(100).astype(str).str.contains(r"\d").all()
    return _is_repeating_key(table, name, 5 if is_numbered else 15)


def _is_repeating_key(table: Table, name: str, min_group_count: int) -> bool:
    codes, values = pd.factorize(table.frame[name])
    kind = values.dtype.kind
    if len(values) < min_group_count or kind == "M":
        return False
    if kind == "f" and not is_integer_valued(values.to_numpy()):
        return False
    codes = codes[codes >= 0]
    return has_many_repeats(len(values), len(codes)) and not _has_dominant_key(codes)


def _has_dominant_key(keys: np.ndarray) -> bool:
    return bool(np.bincount(keys).max() > _MAX_KEY_FRACTION * len(keys))


def _iter_date_columns(table: Table, target: str) -> Iterator[str]:
    """Yield the columns that may date an observation. A date of birth does not."""
    for name, role in table.roles.items():
        if (
            role is Role.DATE
            and name != target
            and not _BIRTH_WORD.search(normalize_name_words(name))
        ):
            yield name


def _get_default_time_column(table: Table, target: str) -> str:
    if (column := next(_iter_date_columns(table, target), None)) is None:
        raise InputError("No date column was found. Give a date or number column as split_column.")
    return column
