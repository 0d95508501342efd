"""Estimate the memory that a value holds, cheaply."""

import sys
from collections.abc import Collection, Mapping
from dataclasses import fields, is_dataclass
from itertools import islice
from typing import Any

import pandas as pd

_SAMPLE_SIZE = 32


def estimate_size(value: Any) -> int:
    """Return the estimated size of `value` in bytes.

    This is `value.nbytes` if it exists, or else the sum over its fields or items. Long
    collections are sampled, and shared objects are counted once.
    """
    return _estimate_value_size(value, set())


def _estimate_value_size(value: Any, seen_ids: set[int]) -> int:
    if value is None or isinstance(value, str | bytes | int | float | type):
        return sys.getsizeof(value)
    if id(value) in seen_ids:
        return 0
    seen_ids.add(id(value))
    if isinstance(value, pd.DataFrame):
        return int(value.memory_usage().sum())
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    shallow_size = sys.getsizeof(value)
    if is_dataclass(value):
        return shallow_size + sum(
            _estimate_value_size(getattr(value, field.name), seen_ids) for field in fields(value)
        )
    if isinstance(value, Mapping):
        return (
            shallow_size
            + _estimate_items_size(value.keys(), seen_ids)
            + _estimate_items_size(value.values(), seen_ids)
        )
    if isinstance(value, tuple | list | set | frozenset):
        return shallow_size + _estimate_items_size(value, seen_ids)
    return shallow_size


def _estimate_items_size(items: Collection[Any], seen_ids: set[int]) -> int:
    step = max(1, len(items) // _SAMPLE_SIZE)
    sample = [_estimate_value_size(item, seen_ids) for item in islice(items, 0, None, step)]
    return sum(sample) * len(items) // max(1, len(sample))
