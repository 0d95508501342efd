"""Find new rows beyond the training range, where tree models cannot extrapolate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.formatting.text import format_count, format_list, format_number
from ensemble_core.problems.problem import Problem

FLAG_COLUMN = "beyond training range"
_MAX_LISTED_COLUMNS = 3


@dataclass(frozen=True, eq=False)
class RangeCheck:
    """The rows that are outside the training range, with a message that summarizes them."""

    flags: pd.Series  # for each row, the columns that are out of range; missing if there is none
    note: str


def check_training_range(problem: Problem, rows: pd.DataFrame) -> RangeCheck | None:
    """Flag the numbers and dates in `rows` outside the training range. Return None if none is."""
    if problem.training_set_name != "training":  # the training range is unknown
        return None
    features = problem.encoding.features
    names = list({feature.source: None for feature in features if not feature.training_categories})
    training = problem.table.frame[names].iloc[problem.split.train]
    ranges = {}
    masks = []
    for dtype, excluded in (("float64", "datetime"), ("datetime64[us]", ["number", "bool"])):
        columns = training.select_dtypes(exclude=excluded)
        training_values = columns.to_numpy(dtype)
        new_values = rows[columns.columns].to_numpy(dtype)
        minima, maxima = np.fmin.reduce(training_values), np.fmax.reduce(training_values)
        is_beyond = (new_values < minima) | (new_values > maxima)
        for index in np.flatnonzero(is_beyond.any(axis=0)):
            ranges[columns.columns[index]] = minima[index], maxima[index]
            masks.append(is_beyond[:, index])
    if not masks:
        return None
    flags = _build_flags(np.array(list(ranges), object), np.column_stack(masks))
    return RangeCheck(flags, _build_note(ranges, int(flags.count()), len(rows)))


def _build_flags(names: np.ndarray, is_beyond: np.ndarray) -> pd.Series:
    packed = np.packbits(is_beyond, axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, first_rows, pattern_indices = np.unique(keys, return_index=True, return_inverse=True)
    labels = [format_list(names[is_beyond[row]]) or None for row in first_rows]
    return pd.Series(pd.array(labels, dtype="str").take(pattern_indices))


def _build_note(ranges: dict[str, tuple[Any, Any]], flagged_count: int, row_count: int) -> str:
    descriptions = (
        f"{name} ({_format_bound(minimum)} to {_format_bound(maximum)})"
        for name, (minimum, maximum) in ranges.items()
    )
    return (
        f"{flagged_count:,} of {format_count(row_count, 'row')} "
        f"{'is' if flagged_count == 1 else 'are'} "
        f"beyond the training range of "
        f"{format_list(descriptions, _MAX_LISTED_COLUMNS)}. Trees cannot "
        "extrapolate: they treat such a value like the nearest one in training, so these "
        f'predictions may be far off. The column "{FLAG_COLUMN}" marks the rows.'
    )


def _format_bound(value: Any) -> str:
    if isinstance(value, np.datetime64):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    return format_number(value, 6)
