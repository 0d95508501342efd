"""Rewrite a library's trees so that they test the user's own columns, in the user's units.

A numeric threshold becomes the largest source value that goes left. Bisection over the float64
values finds it, so a row on a threshold goes where it does in the pipeline. A split that derives
from a categorical column becomes a set of its categories.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, starmap

import numpy as np

from ensemble_core.tables.columns import FLOAT32_MAX
from ensemble_core.training.importing.column_tracing import TracedColumn
from ensemble_core.training.importing.library_model import LibraryModel
from ensemble_core.trees.category_splits import CategorySplits, FlippedRanges
from ensemble_core.trees.ensemble import Ensemble
from ensemble_core.trees.tree import LEAF, Tree, compute_node_offsets

_MAGNITUDE_BITS = np.int64(2**63 - 1)


@dataclass(frozen=True, eq=False)
class TreeRewriter:
    """Maps the input columns of `model` to the features that they derive from.

    Attributes
    ----------
    model : LibraryModel
    columns : sequence of TracedColumn
        One for each input column of `model`.
    feature_indices : mapping of int to int
        The index of the feature for each `TracedColumn.source`.
    category_values : mapping of int to ndarray
        For each input column with a categorical source: its value for an unseen category, then for
        each category, then for a missing value.
    """

    model: LibraryModel
    columns: Sequence[TracedColumn]
    feature_indices: Mapping[int, int]
    category_values: Mapping[int, np.ndarray]

    def rewrite(self) -> Ensemble:
        """Return the ensemble over the features. Every node keeps its index."""
        trees = self.model.ensemble.trees
        thresholds, missing_left, flipped_ranges = self._rewrite_numeric_splits()
        is_strict = trees[0].strict and not has_scaled_column(self.columns)
        features = np.array([self.feature_indices[c.source] for c in self.columns], np.int32)
        offsets = compute_node_offsets(trees)
        rewritten = []
        for tree, span in zip(trees, starmap(slice, pairwise(offsets)), strict=True):
            category_splits = self._rewrite_category_splits(tree, missing_left[span])
            # Normalize "only missing values go left" to its mirror image, a threshold of inf.
            is_swapped = np.isneginf(thresholds[span])
            threshold = np.where(is_swapped, np.inf, thresholds[span])
            if is_strict:
                threshold = np.where(np.isinf(threshold), np.inf, tree.threshold)
            has_flips = not np.isnan(flipped_ranges[span]).all()
            rewritten.append(
                replace(
                    tree,
                    left=np.where(is_swapped, tree.right, tree.left),
                    right=np.where(is_swapped, tree.left, tree.right),
                    column=features[tree.column],
                    threshold=threshold,
                    missing_left=missing_left[span] != is_swapped,
                    strict=is_strict,
                    category_splits=category_splits,
                    flipped_ranges=FlippedRanges(*flipped_ranges[span].T.copy())
                    if has_flips
                    else None,
                )
            )
        return replace(self.model.ensemble, trees=tuple(rewritten))

    def _rewrite_numeric_splits(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the inclusive threshold, missing side and flipped range of all trees' nodes."""
        trees = self.model.ensemble.trees
        thresholds = np.concatenate([tree.inclusive_threshold for tree in trees])
        missing_left = np.concatenate([tree.missing_left for tree in trees])
        flipped_ranges = np.full((len(thresholds), 2), np.nan, np.float64)
        node_columns = np.concatenate([np.where(t.left == LEAF, -1, t.column) for t in trees])
        order = np.argsort(node_columns, kind="stable")
        bounds = np.searchsorted(node_columns[order], np.arange(len(self.columns) + 1))
        is_converted = has_scaled_column(self.columns)
        for index, column in enumerate(self.columns):
            nodes = order[bounds[index] : bounds[index + 1]]
            if index in self.category_values or not len(nodes):
                thresholds[nodes] = 0  # unused, but scikit-learn stores -inf
                continue
            old_thresholds = thresholds[nodes]
            default_left = missing_left[nodes]
            missing, zero = self._mask_missing(self._apply(column, np.array([np.nan, 0])))
            if not np.isnan(missing):
                missing_left[nodes] = missing <= old_thresholds
            if column.is_indicator:  # every value that is present gives the same result as 0
                present_left = default_left if np.isnan(zero) else zero <= old_thresholds
                thresholds[nodes] = np.where(present_left, np.inf, -np.inf)
                continue
            if is_converted:
                thresholds[nodes] = self._find_boundaries(column, old_thresholds)
            if self.model.missing_range:
                limits = np.array(self.model.missing_range)
                is_flipped = (limits[1] <= old_thresholds) != default_left
                low, high = self._find_boundaries(column, limits) if is_converted else limits
                if low < high:
                    flipped_ranges[nodes[is_flipped]] = low, high
        return thresholds, missing_left, flipped_ranges

    def _rewrite_category_splits(
        self, tree: Tree, missing_left: np.ndarray
    ) -> CategorySplits | None:
        """Route each category through the splits of `tree`, and update `missing_left` in place."""
        nodes = np.flatnonzero(np.isin(tree.column, list(self.category_values)))
        nodes = nodes[tree.left[nodes] != LEAF]
        if not len(nodes):
            return None
        tables = [self.category_values[column] for column in tree.column[nodes].tolist()]
        values = np.zeros((max(map(len, tables)), len(nodes)))
        for index, table in enumerate(tables):
            values[: len(table) - 1, index] = table[:-1]
            values[len(table) - 1 : -1, index] = table[0]  # padding goes like an unseen category
            values[-1, index] = table[-1]
        values = self._round(values)
        masked = self._mask_missing(values)
        if (splits := tree.category_splits) is not None:
            is_native = splits.find_split_indices(nodes) >= 0
            codes = np.trunc(values if self.model.is_float64 else masked)  # zero is a category
            codes[(codes < 0) | (codes > splits.goes_left.shape[1] - 2)] = -1
            masked = np.where(is_native, codes, masked)
        goes_left = tree.compute_goes_left(nodes, masked)
        missing_left[nodes] = goes_left[-1]
        return CategorySplits(nodes, np.ascontiguousarray(goes_left[:-1].T))

    def _find_boundaries(self, column: TracedColumn, thresholds: np.ndarray) -> np.ndarray:
        """Return the largest source value for which `column` is at most each of `thresholds`.

        It is inf or -inf if that holds for all or none of the values in the float32 range.
        """
        distinct, inverse = np.unique(thresholds, return_inverse=True)
        limits = np.array([-FLOAT32_MAX, FLOAT32_MAX])
        low, high = (
            np.full(len(distinct), rank) for rank in _flip_negatives(limits.view(np.int64))
        )
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            goes_left = self._apply(column, _flip_negatives(middle).view(np.float64)) <= distinct
            low = np.where(goes_left, middle, low)
            high = np.where(goes_left, high, middle)
        boundaries = _flip_negatives(low).view(np.float64)
        lowest, highest = self._apply(column, limits)
        boundaries[distinct < lowest] = -np.inf
        boundaries[distinct >= min(highest, FLOAT32_MAX)] = np.inf
        return boundaries[inverse]

    def _apply(self, column: TracedColumn, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return self._round(column.apply(values))

    def _round(self, values: np.ndarray) -> np.ndarray:
        """Return `values` as the library compares them, in a float64 array."""
        return values if self.model.is_float64 else values.astype(np.float32).astype(np.float64)

    def _mask_missing(self, values: np.ndarray) -> np.ndarray:
        low, high = self.model.missing_range or (np.nan, np.nan)
        return np.where((values > low) & (values <= high), np.nan, values)


def has_scaled_column(columns: Sequence[TracedColumn]) -> bool:
    """Return whether thresholds need conversion, after which features compare in float64."""
    return any(column.is_scaled for column in columns)


def _flip_negatives(bits: np.ndarray) -> np.ndarray:
    """Convert float64 bit patterns to integers in the floats' order, or back."""
    return bits ^ (bits >> 63 & _MAGNITUDE_BITS)
