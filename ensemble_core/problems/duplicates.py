"""Find rows that are copies of one record, and distinguish them from rows that match by chance."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from pandas.util import hash_array

from ensemble_core.tables.columns import is_integer_valued
from ensemble_core.tables.table import Role, Table

_MIN_REPEAT_COUNT = 3
_MIN_REPEAT_FRACTION = 0.01
_MIN_EXCESS_RATIO = 5  # of observed matching pairs to those expected by chance
_MAX_EQUAL_PAIR_FRACTION = 0.025  # above this, the table has few distinct rows
_MAX_TESTED_COLUMNS = 12
_MAX_TESTED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Duplicates:
    """Rows with equal values in all of `columns` have equal `record_ids`."""

    columns: tuple[str, ...]
    record_ids: np.ndarray  # (table rows,), numbered from 0 in order of first appearance


def has_many_repeats(distinct_count: int, row_count: int) -> bool:
    """Return whether enough rows repeat an earlier value to affect a score."""
    return row_count - distinct_count >= max(_MIN_REPEAT_COUNT, _MIN_REPEAT_FRACTION * row_count)


def find_duplicates(table: Table, ignored_column: str | None = None) -> Duplicates | None:
    """Return the copied records of `table`, or None if matches are rare or explained by chance.

    ID columns, counters and `ignored_column` are not compared.
    """
    row_count = len(table.frame)
    codes: dict[str, np.ndarray] = {}
    row_hashes = np.zeros(row_count, np.uint64)
    for name, role in table.roles.items():
        if role in (Role.ID, Role.CONSTANT, Role.EMPTY) or name == ignored_column:
            continue
        column_codes, values = pd.factorize(table.frame[name], use_na_sentinel=False)
        if len(values) == row_count and _is_counter(values.to_numpy()):
            continue
        codes[name] = column_codes.astype(np.min_scalar_type(len(values)))
        row_hashes += _hash_codes(column_codes, len(codes))
        # Testing at powers of two ends the search early in most tables.
        if len(codes).bit_count() == 1 and not _has_repeated_hashes(row_hashes):
            return None
    if len(codes) < 2 or not _has_repeated_hashes(row_hashes):
        return None
    if not _exceeds_chance(list(codes.values())):
        return None
    return Duplicates(tuple(codes), pd.factorize(row_hashes)[0])


def _is_counter(distinct_values: np.ndarray) -> bool:
    """Return whether values that never repeat are integers that ascend or are nearly contiguous."""
    if distinct_values.dtype.kind not in "if" or not is_integer_valued(distinct_values):
        return False
    is_ascending = (np.diff(distinct_values) > 0).all()
    return bool(is_ascending or np.ptp(distinct_values) < 2 * len(distinct_values))


def _hash_codes(codes: np.ndarray, column_index: int) -> np.ndarray:
    """Hash each cell. A row's hash is the sum of its cells', so a column can be subtracted."""
    return hash_array(codes.astype(np.int64) + (column_index << 32), categorize=False)


def _has_repeated_hashes(row_hashes: np.ndarray) -> bool:
    return has_many_repeats(len(pd.unique(row_hashes)), len(row_hashes))


def _count_equal_pairs(values: np.ndarray) -> float:
    counts = np.bincount(pd.factorize(values)[0]).astype(np.float64)
    return float((counts * (counts - 1)).sum() / 2)


def _exceeds_chance(codes: list[np.ndarray]) -> bool:
    """Return whether far more pairs of rows are equal than each of three chance models predicts."""
    if len(codes[0]) > _MAX_TESTED_ROWS:  # a sample thins equal and nearly equal pairs alike
        rows = np.random.default_rng(0).choice(len(codes[0]), _MAX_TESTED_ROWS, replace=False)
        codes = [column[rows] for column in codes]
    cell_hashes = np.array([_hash_codes(column, index) for index, column in enumerate(codes)])
    row_hashes = cell_hashes.sum(axis=0)
    equal_pairs = _count_equal_pairs(row_hashes)
    all_pairs = len(row_hashes) * (len(row_hashes) - 1) / 2
    if equal_pairs > _MAX_EQUAL_PAIR_FRACTION * all_pairs:
        return False
    max_chance_pairs = equal_pairs / _MIN_EXCESS_RATIO

    # Model 1: the columns are independent.
    match_rates = np.array([_count_equal_pairs(column) / all_pairs for column in codes])
    if all_pairs * match_rates.prod() >= max_chance_pairs:
        return False

    # Model 2: the table's left and right halves are independent. This allows for one-hot columns.
    left_hashes = cell_hashes[: len(codes) // 2].sum(axis=0)
    left_only = _count_equal_pairs(left_hashes) - equal_pairs
    right_only = _count_equal_pairs(row_hashes - left_hashes) - equal_pairs
    if left_only * right_only / all_pairs >= max_chance_pairs:
        return False

    # Model 3: chance that makes rows equal also makes many rows nearly equal. For two columns,
    # equal pairs = (pairs that differ in the first only) * (in the second only) / (in both only).
    tested = cell_hashes[np.argsort(match_rates, kind="stable")[:_MAX_TESTED_COLUMNS]]
    near_pairs = [_count_equal_pairs(row_hashes - hashes) - equal_pairs for hashes in tested]
    products = 0.0
    differ_in_both = 1.0
    for first, second in pairwise(range(len(tested))):
        pair_count = _count_equal_pairs(row_hashes - tested[first] - tested[second])
        products += near_pairs[first] * near_pairs[second]
        differ_in_both += pair_count - near_pairs[first] - near_pairs[second] - equal_pairs
    return products / differ_in_both < max_chance_pairs
