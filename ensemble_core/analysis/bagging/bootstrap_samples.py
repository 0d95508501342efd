"""The fraction of training rows that is out-of-bag for each tree."""

import math
from dataclasses import dataclass

import numpy as np

from ensemble_core.execution.cache import get_or_compute
from ensemble_core.training.model import Model


@dataclass(frozen=True, eq=False)
class OutOfBagFractions:
    """Observed out-of-bag fractions, and the sampling settings that determine their expectation."""

    fractions: np.ndarray  # (trees,): fraction of the training rows
    row_count: int
    sample_size: int  # rows sampled for each tree
    with_replacement: bool
    # Rows are sampled in proportion to their weights, so `expected_fraction` does not hold.
    is_weighted: bool

    @property
    def expected_fraction(self) -> float:
        """The expected out-of-bag fraction under uniform sampling."""
        if self.with_replacement:
            return (1 - 1 / self.row_count) ** self.sample_size
        return 1 - self.sample_size / self.row_count


# The limit of `expected_fraction` when n of n rows are sampled with replacement.
ASYMPTOTIC_OOB_FRACTION = 1 / math.e


def compute_out_of_bag_fractions(model: Model) -> OutOfBagFractions:
    """Return each tree's out-of-bag fraction. `model` must have in-bag counts."""
    in_bag_counts = model.ensemble.in_bag_counts
    assert in_bag_counts is not None
    fractions = get_or_compute(
        (*model.key, "out-of-bag fractions"), lambda: (in_bag_counts == 0).mean(axis=1)
    )
    return OutOfBagFractions(
        fractions,
        in_bag_counts.shape[1],
        int(in_bag_counts[0].sum()),
        model.spec.values["bootstrap"],
        model.training_weights is not None,
    )
