"""Default values to sweep for a hyperparameter, and their order."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ensemble_core.training.parameters import MAX_DEPTH, N_ESTIMATORS, Parameter

_DEPTHS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64)  # a depth that no tree reaches needs no extra fit


def suggest_values(
    parameter: Parameter, current: Any, max_count: int | None = None
) -> tuple[Any, ...]:
    """Return sorted values of `parameter` to sweep, always including `current`.

    With `max_count`, at most that many evenly spaced defaults are used, in addition to `current`.
    """
    values = parameter.choices
    if parameter.name == MAX_DEPTH.name:
        values = (*_DEPTHS[: -2 if max_count else None], values[-1])
    elif parameter.name == N_ESTIMATORS.name and max_count:
        values = tuple(count for count in values if count <= max(current, N_ESTIMATORS.default))
    elif parameter.flexibility < 0 and max_count:
        values = values[: math.ceil(0.7 * len(values))]  # the rest give near-empty trees
    if max_count and len(values) > max_count:
        values = tuple(
            values[index] for index in np.linspace(0, len(values) - 1, max_count).astype(int)
        )
    return sort_unique_values(parameter, [current, *values])


def sort_unique_values(parameter: Parameter, values: Iterable[Any]) -> tuple[Any, ...]:
    """Return `values` without duplicates, in the order of the parameter's slider."""
    distinct: dict[str, Any] = {}
    for value in values:
        distinct.setdefault(parameter.format_value(value), value)

    def get_sort_key(value: Any) -> tuple[bool, float, str]:
        label = parameter.format_value(value)
        if label == parameter.format_value(parameter.choices[-1]) and not value:
            return True, math.inf, label  # "no limit"
        if value is None or isinstance(value, str):
            return False, -math.inf, "" if value is None else label
        return label.endswith("%"), value, label  # counts before fractions

    return tuple(sorted(distinct.values(), key=get_sort_key))
