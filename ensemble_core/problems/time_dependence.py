"""Test whether rows that are near in time have similar targets."""

import numpy as np
import pandas as pd

from ensemble_core.tables.table import Role, Table

_MIN_CORRELATION = 0.1
_MIN_Z_SCORE = 3.1  # one-sided p = 0.001
_MIN_ROW_COUNT = 20
_MAX_SERIES_COLUMNS = 3
_MIN_SERIES_LENGTH = 10
_MAX_QUANTILE_ROWS = 2000


def has_time_dependence(
    table: Table, target: str, encoded_target: np.ndarray, time_ranks: np.ndarray
) -> bool:
    """Return whether the target's lag-1 autocorrelation in time order is material and significant.

    The table may interleave several series, such as one per store. The test is therefore repeated
    within the levels of its first few category columns.
    """
    # Shuffling first keeps the file's order of simultaneous rows from counting as evidence.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(table.frame[target].notna()))
    if len(rows) < _MIN_ROW_COUNT:
        return False
    rows = rows[np.argsort(time_ranks[rows], kind="stable")]
    values = encoded_target[rows]
    is_class_index = values.dtype.kind == "i"
    if not is_class_index:  # quantiles limit the influence of outliers
        quantiles = np.sort(values[:: 1 + len(values) // _MAX_QUANTILE_ROWS])
        values = quantiles.searchsorted(values).astype(np.float64)
    correlate = _correlate_classes if is_class_index else _correlate_numbers
    threshold = max(_MIN_CORRELATION, _MIN_Z_SCORE / np.sqrt(len(rows)))
    if correlate(values, np.zeros(len(rows), np.intp)) > threshold:
        return True
    names = [name for name, role in table.roles.items() if role is Role.CATEGORY and name != target]
    for name in names[:_MAX_SERIES_COLUMNS]:
        codes, levels = pd.factorize(table.frame[name], use_na_sentinel=False)
        if len(levels) * _MIN_SERIES_LENGTH <= len(rows):
            series = codes[rows]
            order = np.argsort(series.astype(np.min_scalar_type(len(levels))), kind="stable")
            if correlate(values[order], series[order]) > threshold:
                return True
    return False


def _correlate_numbers(values: np.ndarray, series: np.ndarray) -> float:
    """Return the lag-1 autocorrelation of deviations from each series' mean."""
    means = np.bincount(series, values) / np.maximum(np.bincount(series), 1)
    deviations = values - means[series]
    products = (deviations[1:] * deviations[:-1])[series[1:] == series[:-1]]
    return float(products.sum() / ((deviations**2).sum() or 1))


def _correlate_classes(values: np.ndarray, series: np.ndarray) -> float:
    """Return Cohen's kappa between consecutive rows of a series.

    A few chance repeats of a rare class would inflate it, so three are discounted.
    """
    is_pair = series[1:] == series[:-1]
    cells = pd.factorize(series * (values.max() + 1) + values)[0]
    class_fractions = np.bincount(cells)[cells] / np.bincount(series)[series]
    expected_changes = (1 - class_fractions[1:][is_pair]).sum()
    changes = (values[1:] != values[:-1])[is_pair].sum()
    return float((expected_changes - changes - 3) / (expected_changes or 1))
