"""Confidence interval and p-value of a mean over repeated random splits.

The splits share rows, so their scores vary less than scores on independent data would. Nadeau and
Bengio (2003) correct the variance by adding n_validation / n_train to the usual 1 / repeats.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

SIGNIFICANCE_LEVEL = 0.05
_EQUAL_TOLERANCE = 1e-9  # relative


@dataclass(frozen=True)
class MeanEstimate:
    """A mean with its confidence interval and p-value, which are NaN if they are undefined."""

    mean: float
    interval: tuple[float, float] = (math.nan, math.nan)  # 95%
    p_value: float = math.nan  # two-sided, against a mean of 0

    @property
    def is_significant(self) -> bool:
        """Whether the mean differs from 0 at `SIGNIFICANCE_LEVEL`."""
        return self.p_value < SIGNIFICANCE_LEVEL


def estimate_corrected_mean(values: np.ndarray, validation_train_ratio: float) -> MeanEstimate:
    """Estimate the mean of `values` with the corrected resampled t-test.

    Parameters
    ----------
    values : ndarray of shape (splits,)
        One score or paired difference per split. Non-finite values are ignored.
    validation_train_ratio : float
        The number of validation rows divided by the number of training rows.

    Returns
    -------
    MeanEstimate
    """
    values = values[np.isfinite(values)]
    if (count := len(values)) < 2:
        return MeanEstimate(float(values[0]) if count else math.nan)
    mean = float(values.mean())
    if np.ptp(values) <= _EQUAL_TOLERANCE * abs(mean):
        # Scores are discrete, so a few equal values do not imply a variance of 0. The sign test
        # needs no variance.
        return MeanEstimate(mean, p_value=2.0 ** (1 - count) if mean else 1.0)
    standard_error = math.sqrt((1 / count + validation_train_ratio) * values.var(ddof=1))
    half_width = float(stdtrit(count - 1, 1 - SIGNIFICANCE_LEVEL / 2)) * standard_error
    p = 2 * stdtr(count - 1, -abs(mean) / standard_error)
    return MeanEstimate(mean, (mean - half_width, mean + half_width), float(p))
