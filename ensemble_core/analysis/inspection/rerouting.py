"""Summed tree outputs for many variants of many rows, each with one feature value replaced.

A variant reaches the same leaf as its row unless a split on the row's path now has the opposite
result, so only those variants are routed through each tree again.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ensemble_core.problems.encoding import Encoding
from ensemble_core.trees.ensemble import Ensemble
from ensemble_core.trees.tree import LEAF, Tree

MAX_CELL_COUNT = 4_000_000  # elements in any one array
_BATCH_CELL_COUNT = 100_000  # small enough for the CPU cache
_TIE_TOLERANCE = 1e-4


class RowVariants:
    """Copies of rows in which one feature is replaced: `values[row, f, k]` is its k-th new value.

    Variants are numbered in the flat order of `values`. Each differs from its row in at most two
    matrix cells: the column of a numeric feature, or the old and new one-hot columns of a category.
    """

    def __init__(self, encoding: Encoding, feature_values: np.ndarray, values: np.ndarray) -> None:
        self.X = encoding.encode(feature_values)
        self.shape = values.shape
        self._column_feature_indices = encoding.column_feature_indices
        self._has_categories = any(feature.is_one_hot for feature in encoding.features)
        self._columns, self._cells = _encode_replacements(encoding, values)
        self._cells_by_trial = np.ascontiguousarray(self._cells.T)
        self._last_writes = np.empty(values.size, np.int32)
        self._old_columns = _encode_replacements(encoding, feature_values[:, :, None])[0].ravel()

    def find_rerouted(self, tree: Tree, leaf_indices: np.ndarray) -> np.ndarray:
        """Return the variants that do not reach their row's leaf, given in `leaf_indices`."""
        _, feature_count, trial_count = self.shape
        # Adjacent rows with similar paths are faster to traverse.
        rows = leaf_indices.argsort(kind="stable")
        parents = np.maximum(tree.parent, 0, dtype=np.intp)
        ancestors = [leaf_indices.take(rows).astype(np.intp)]
        while ancestors[-1].any():
            ancestors.append(parents.take(ancestors[-1]))
        paths = np.array(ancestors)
        edge_indices = np.flatnonzero(paths[:-1] > 0)
        nodes = paths[1:].take(edge_indices)
        children = paths.take(edge_indices)
        columns = tree.column.take(nodes)
        row_feature_indices = np.tile(rows * feature_count, len(ancestors)).take(edge_indices)
        row_feature_indices += self._column_feature_indices.take(columns)
        # The trial axis comes first in these arrays: NumPy is slow along a short last axis.
        cells = self._cells_by_trial.take(row_feature_indices, axis=1)
        if self._has_categories:
            cells[columns != self._columns.take(row_feature_indices, axis=0).T] = 0
        goes_left = tree.compute_goes_left(nodes, cells)
        changes_branch = goes_left != (tree.left.take(nodes) == children)
        variants = (row_feature_indices * trial_count + np.arange(trial_count)[:, None]).compress(
            changes_branch.ravel()
        )
        # A path may test a feature twice. Deduplicate `variants` in O(n): write each index to a
        # scratch array and keep the last write.
        self._last_writes[variants] = write_indices = np.arange(len(variants), dtype=np.int32)
        return variants.compress(self._last_writes.take(variants) == write_indices)

    def iter_batches(
        self, variants: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield `variants` in batches, as (variant indices, row indices, encoded matrix)."""
        column_count = self.X.shape[1]
        batch_size = max(1, _BATCH_CELL_COUNT // column_count)
        for start in range(0, len(variants), batch_size):
            batch = variants[start : start + batch_size]
            rows = batch // (self.shape[1] * self.shape[2])
            matrix = self.X.take(rows, axis=0)
            cells = matrix.ravel()
            offsets = np.arange(0, matrix.size, column_count)
            if self._has_categories:
                cells[offsets + self._old_columns.take(batch // self.shape[2])] = 0
            offsets += self._columns.take(batch)
            cells[offsets] = self._cells.take(batch)
            yield batch, rows, matrix


def compute_variant_outputs(
    ensemble: Ensemble, variants: RowVariants
) -> tuple[np.ndarray, np.ndarray]:
    """Return the summed outputs of the original rows and of the variants.

    Returns
    -------
    original_outputs : ndarray of shape (rows, outputs)
    summed_outputs : ndarray of shape (variants, outputs)
        These give exactly the library's predicted classes, and its values up to rounding error.
    """
    leaf_indices = ensemble.apply(variants.X)
    original_outputs = ensemble.compute_summed_outputs(leaf_indices)
    variants_per_row = variants.shape[1] * variants.shape[2]
    summed_outputs = original_outputs.astype(np.float64).repeat(variants_per_row, axis=0)
    if ensemble.trees[0].contribution.shape[1] <= 2:  # updated one column at a time
        summed_outputs = np.asfortranarray(summed_outputs)
    is_rerouted = np.zeros(len(summed_outputs), bool)
    for tree, tree_leaf_indices in zip(ensemble.trees, leaf_indices, strict=True):
        update_outputs = _make_output_updater(tree, summed_outputs)
        for batch, rows, matrix in variants.iter_batches(
            variants.find_rerouted(tree, tree_leaf_indices)
        ):
            update_outputs(batch, tree_leaf_indices.take(rows), tree.apply(matrix))
            is_rerouted[batch] = True
    summed_outputs = summed_outputs.astype(ensemble.base.dtype, copy=False)
    if ensemble.is_classifier:
        # Rounding error decides near ties, so recompute those sums in the library's order.
        leading_class_counts = (
            summed_outputs > summed_outputs.max(axis=1, keepdims=True) - _TIE_TOLERANCE
        ).sum(axis=1)
        is_near_tie = leading_class_counts > 1
        if threshold := ensemble.threshold:
            probabilities = ensemble.compute_probabilities(summed_outputs)[
                :, threshold.positive_index
            ]
            is_near_tie = np.abs(probabilities - threshold.probability) < _TIE_TOLERANCE
        for batch, _, matrix in variants.iter_batches(np.flatnonzero(is_rerouted & is_near_tie)):
            summed_outputs[batch] = ensemble.compute_summed_outputs(ensemble.apply(matrix))
    return original_outputs, summed_outputs


def _make_output_updater(
    tree: Tree, summed_outputs: np.ndarray
) -> Callable[[np.ndarray, np.ndarray, np.ndarray], None]:
    """Return the fastest function that updates `summed_outputs` for variants that change leaf."""
    contributions = tree.contribution.astype(np.float64, copy=False)

    def add_changes(batch: np.ndarray, old_leaves: np.ndarray, new_leaves: np.ndarray) -> None:
        change = contributions.take(new_leaves, axis=0) - contributions.take(old_leaves, axis=0)
        if change.shape[1] > 2:
            summed_outputs[batch] += change
        else:  # several times faster on so few columns
            for output, column in enumerate(change.T, tree.output_index or 0):
                np.add.at(summed_outputs[:, output], batch, column)

    if contributions.shape[1] <= 2 or tree.vote_contribution is not None:
        return add_changes
    if np.count_nonzero(contributions[tree.left == LEAF]) > tree.n_leaves:
        return add_changes
    classes = contributions.argmax(axis=1)

    def move_votes(batch: np.ndarray, old_leaves: np.ndarray, new_leaves: np.ndarray) -> None:
        """Update two cells per variant, since each leaf of a fully grown tree is pure."""
        np.subtract.at(
            summed_outputs.ravel(), batch * contributions.shape[1] + classes.take(old_leaves), 1.0
        )
        np.add.at(
            summed_outputs.ravel(), batch * contributions.shape[1] + classes.take(new_leaves), 1.0
        )

    return move_votes


def estimate_rerouting_seconds(
    ensemble: Ensemble, variants_per_feature: int, encoding: Encoding
) -> float:
    """Return a rough run time for `variants_per_feature` variants of every feature."""
    depth = 1 + np.log2(len(ensemble.trees[0].left))
    seconds_per_variant = 5e-8 * depth * (1 + encoding.column_offsets[-1] / 100)
    return float(len(ensemble.trees) * (2e-4 + variants_per_feature * seconds_per_variant))


def _encode_replacements(encoding: Encoding, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix column and cell value that each of `values` sets.

    Both arrays have shape (rows * features, trials).
    """
    columns = np.empty(values.shape, np.int32)
    cells = np.empty(values.shape, encoding.dtype)
    for index, feature in enumerate(encoding.features):
        replacements = values[:, index]
        columns[:, index] = encoding.column_offsets[index]
        if feature.is_one_hot:
            columns[:, index] += np.nan_to_num(replacements).astype(np.int32)
            cells[:, index] = ~np.isnan(replacements)
        else:
            cells[:, index] = feature.encode(replacements.ravel()).reshape(replacements.shape)
    return columns.reshape(-1, values.shape[2]), cells.reshape(-1, values.shape[2])
