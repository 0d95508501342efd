"""Sum a model's tree outputs for many rows, in batches of bounded memory."""

import numpy as np

from ensemble_core.problems.encoding import Encoding
from ensemble_core.trees.ensemble import Ensemble

_MAX_BATCH_CELLS = 10_000_000  # of the encoded matrix, and of the leaf indices
_MAX_BLOCK_CELLS = 40_000  # summed outputs that fit in the CPU's cache while all trees are added


def sum_outputs_in_batches(
    ensemble: Ensemble, encoding: Encoding, feature_values: np.ndarray
) -> np.ndarray:
    """Return the summed outputs of `feature_values`, with shape (rows, outputs)."""
    width = max(len(ensemble.trees), int(encoding.column_offsets[-1]))
    batch_size = max(1, _MAX_BATCH_CELLS // width)
    block_size = max(1, _MAX_BLOCK_CELLS * ensemble.trees_per_round // len(ensemble.base))
    blocks: list[np.ndarray] = []
    for batch in np.array_split(feature_values, 1 + len(feature_values) // batch_size):
        leaf_indices = ensemble.apply(encoding.encode(batch))
        leaf_blocks = np.array_split(leaf_indices, 1 + len(batch) // block_size, axis=1)
        blocks += map(ensemble.compute_summed_outputs, leaf_blocks)
    return np.concatenate(blocks)


def estimate_prediction_seconds(ensemble: Ensemble, row_count: int) -> float:
    """Return a rough run time of `sum_outputs_in_batches` for `row_count` rows."""
    depth = np.log2(len(ensemble.trees[0].left) + 1)
    outputs_per_tree = len(ensemble.base) / ensemble.trees_per_round
    return float(row_count * len(ensemble.trees) * (1e-8 * depth + 1.5e-9 * outputs_per_tree))
