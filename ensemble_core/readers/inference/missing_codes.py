"""Detect numeric missing codes (sentinel values), such as -200 or 999, in one column."""

import re

import numpy as np

from ensemble_core.readers.inference.units import is_currency
from ensemble_core.tables.columns import NEGATIVE_MISSING_CODES
from ensemble_core.tables.conversion_steps import MaskValues
from ensemble_core.tables.roles import normalize_name_words
from ensemble_core.tables.table import Table

_CODES = frozenset({*NEGATIVE_MISSING_CODES, 99, 999, 9999, 99999, 999999, 999.9, 9999.9})
_MIN_OTHER_COUNT = 10  # fewer values do not establish a range
_MIN_REPEAT_COUNT = 3
_MIN_GAP_IN_RANGES = 2
_MIN_GAP_IN_SPACINGS = 20
_IDENTIFIER_NAME = re.compile(
    r"\b((user|customer|item|product)?id|key|code|no|nr|zip|postcode|sku|serial|index)\b|\w number$"
)
_MONEY_NAME = re.compile(
    r"price|preis|[$€£¥₹]|\b(prix|precio|mrp|msrp|cost|fee|fare|rent|amount|amt|charge|payment|paid"
    r"|spend|spent|sale|revenue|profit|balance|salary|wage|income|budget|usd|eur|gbp|inr)s?\b"
)


def detect_missing_codes(name: str, numbers: np.ndarray, unit: str) -> list[float]:
    """Return the conventional codes in `numbers` that cannot be measurements."""
    if np.fmin.reduce(numbers) not in _CODES and np.fmax.reduce(numbers) not in _CODES:
        return []
    words = normalize_name_words(name)
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    is_code = np.isin(values, list(_CODES))
    others = values[~is_code]
    if len(others) < 2 or counts[~is_code].sum() < _MIN_OTHER_COUNT:
        return []
    is_identifier = bool(_IDENTIFIER_NAME.search(words))
    is_money = (
        is_currency(unit)
        or bool(_MONEY_NAME.search(f"{words} {name}"))
        or _has_price_endings(others)
    )
    return [
        float(code)
        for code, count in zip(values[is_code], counts[is_code], strict=True)
        # 999 is an ordinary price or ID, and -200 an ordinary refund.
        if (code <= -999 or not (is_money or is_identifier)) and _is_isolated(code, count, others)
    ]


def get_detected_codes(table: Table) -> dict[float, list[str]]:
    """Return each detected code, with the columns in which it was read as missing."""
    columns_by_code: dict[float, list[str]] = {}
    for name, column in table.recipe.columns.items() if table.recipe else ():
        for step in column.steps:
            for code in step.numbers if isinstance(step, MaskValues) and step.is_detected else ():
                columns_by_code.setdefault(code, []).append(name)
    return columns_by_code


def _has_price_endings(values: np.ndarray) -> bool:
    """Return whether most values look like retail prices: 49, 19.99."""
    return bool(np.mean((values % 10 == 9) | np.isclose(values % 1, 0.99)) > 0.5)


def _is_isolated(code: float, count: int, others: np.ndarray) -> bool:
    """Return whether `code`, with `count` occurrences, is far from the sorted unique `others`."""
    lowest, highest = float(others[0]), float(others[-1])
    gap = max(lowest - code, code - highest)
    value_range = highest - lowest
    is_repeated = count >= _MIN_REPEAT_COUNT
    if gap >= _MIN_GAP_IN_RANGES * value_range:
        return is_repeated or code != 99  # the maximum of a skewed count may be 99 by chance
    # The only negative value, in a column that is too wide for the rule above.
    spacing = value_range / len(others)
    return is_repeated and code < 0 <= lowest and gap >= _MIN_GAP_IN_SPACINGS * spacing
