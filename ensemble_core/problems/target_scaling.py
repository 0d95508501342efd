"""Rescale a regression target whose variance is too small for a tree to split."""

import math
from dataclasses import dataclass

import numpy as np

_MIN_STD = 1e-3  # XGBoost makes no split that gains under 1e-6
# Relative to the target's magnitude. Below this, float32 rounding exceeds 1% of the std.
_MIN_RELATIVE_STD = 1e-5


@dataclass(frozen=True)
class TargetScaling:
    """The transform `(y - offset) * scale` applied before fitting. `scale` is a power of two."""

    offset: float = 0.0
    scale: float = 1.0

    @property
    def is_identity(self) -> bool:
        """Whether the transform leaves the target unchanged."""
        return (self.offset, self.scale) == (0, 1)

    def apply(self, y: np.ndarray) -> np.ndarray:
        """Return the rescaled `y`."""
        return y if self.is_identity else (y - self.offset) * self.scale


def compute_target_scaling(y: np.ndarray) -> TargetScaling:
    """Return the scaling for the training target `y`; the identity unless `y` is too narrow."""
    std = float(y.std())
    magnitude = float(np.abs(y).max())
    if std <= max(1e-30, 1e-12 * magnitude):  # constant up to rounding error
        return TargetScaling()
    offset = float(np.median(y)) if std < _MIN_RELATIVE_STD * magnitude else 0.0
    is_small = std < (1 if offset else _MIN_STD)
    return TargetScaling(offset, 2.0 ** -math.floor(math.log2(std)) if is_small else 1.0)
