"""Rasterize an ensemble's predictions over a plane from its leaf boxes.

The boxes are added to a difference array over the cells between distinct thresholds, so the cost is
O(leaves + cells) instead of O(leaves * cells). The summation order differs from the library's,
which matters only where two classes are nearly tied. Those cells are recomputed in the library's
order.
"""

import copy
from dataclasses import dataclass

import numpy as np

from ensemble_core.trees.ensemble import Aggregation, Ensemble
from ensemble_core.trees.leaf_boxes import (
    NODE,
    X_START,
    X_STOP,
    Y_START,
    Y_STOP,
    compute_leaf_boxes,
)
from ensemble_core.trees.plane import FeaturePlane
from ensemble_core.trees.tree import compute_node_offsets

_MAX_BOX_TESTS_PER_TREE = 2000  # these take about as long as traversing one tree from Python


@dataclass(frozen=True, eq=False)
class DecisionRaster:
    """A grid of rectangular cells with constant prediction. Row 0 is at the bottom."""

    prediction: np.ndarray  # class index or value
    confidence: np.ndarray | None  # `Ensemble.compute_class_support` of the predicted class
    heights: np.ndarray  # of each row of cells, in pixels
    widths: np.ndarray

    def expand_to_pixels(self, cell_values: np.ndarray) -> np.ndarray:
        """Expand `cell_values`, which has one entry per cell, to one entry per pixel."""
        return cell_values.repeat(self.widths, axis=1).repeat(self.heights, axis=0)

    def get_pixel_values(
        self, cell_values: np.ndarray, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """Return the entries of `cell_values` at the pixels given by `rows` and `columns`."""
        return cell_values[
            np.searchsorted(self.heights.cumsum(), rows, side="right"),
            np.searchsorted(self.widths.cumsum(), columns, side="right"),
        ]


class DecisionRasterizer:
    """Rasterize the first rounds of an ensemble, or any one of its trees, on one plane."""

    def __init__(self, ensemble: Ensemble, plane: FeaturePlane) -> None:
        self.ensemble = ensemble
        self.plane = plane
        node_offsets = compute_node_offsets(ensemble.trees)
        self._boxes = compute_leaf_boxes(ensemble.trees, plane)
        self._box_offsets = np.searchsorted(self._boxes[:, NODE], node_offsets)
        self._boxes[:, NODE] -= np.repeat(node_offsets[:-1], np.diff(self._box_offsets)).astype(
            np.int32
        )
        contributions = np.concatenate(
            [
                tree.contribution[self._get_tree_boxes(i)[:, NODE]]
                for i, tree in enumerate(ensemble.trees)
            ]
        )
        # Deep leaves are pure, so store only the nonzero contributions.
        self._box_indices, self._output_indices = np.nonzero(contributions)
        self._contributions = contributions[self._box_indices, self._output_indices].astype(
            np.float64
        )
        if ensemble.trees[0].output_index is not None:
            outputs = np.repeat(
                [t.output_index or 0 for t in ensemble.trees], np.diff(self._box_offsets)
            )
            self._output_indices = outputs[self._box_indices]
        self._has_exact_sums = bool((self._contributions % 1 == 0).all())

    @property
    def nbytes(self) -> int:
        """The approximate memory use in bytes, excluding the ensemble."""
        return self._boxes.nbytes + 3 * self._contributions.nbytes

    def with_ensemble(self, ensemble: Ensemble | None) -> DecisionRasterizer:
        """Return a shallow copy bound to `ensemble`, which must equal the original ensemble.

        Pass None before caching, to release the trees.
        """
        rasterizer = copy.copy(self)
        rasterizer.__dict__["ensemble"] = ensemble
        return rasterizer

    def rasterize(self, round_count: int | None = None) -> DecisionRaster:
        """Return the predictions of the first `round_count` rounds; by default, of all rounds."""
        ensemble = self.ensemble.truncate(round_count or self.ensemble.round_count)
        boxes = self._boxes[: self._box_offsets[len(ensemble.trees)]]
        entries = slice(np.searchsorted(self._box_indices, len(boxes)))
        grid = _CellGrid(boxes, self.plane.shape)
        sums = grid.sum_over_boxes(
            self._box_indices[entries],
            self._output_indices[entries],
            self._contributions[entries],
            len(ensemble.base),
        )
        # Keep the array class-major: reductions over a short contiguous axis are slow.
        summed_outputs = (sums.reshape(len(sums), -1) + ensemble.base[:, None]).T
        if not ensemble.is_classifier:
            values = ensemble.compute_predictions(summed_outputs)
            values[np.abs(values) < 1e-12 * np.abs(values).max()] = 0  # cumsum rounding error
            return grid.make_raster(values, None)
        best_class, best, runner_up = _find_top_two(summed_outputs)
        margins = best - runner_up
        if ensemble.threshold:
            best_class = ensemble.compute_predictions(summed_outputs).astype(np.uint8)
            probabilities = ensemble.compute_probabilities(summed_outputs)[
                :, ensemble.threshold.positive_index
            ]
            margins = np.abs(probabilities - ensemble.threshold.probability)
        if not (self._has_exact_sums and ensemble.aggregation is Aggregation.MEAN):
            tolerance = _compute_rounding_tolerance(ensemble) * max(1, np.abs(best).max())
            if len(near_ties := np.flatnonzero(margins <= tolerance)):
                rows, columns = grid.get_first_pixels(near_ties)
                best_class[near_ties] = ensemble.compute_predictions(
                    self._sum_in_tree_order(ensemble, entries, rows, columns)
                )
        support = ensemble.compute_class_support(summed_outputs)
        if ensemble.threshold:
            return grid.make_raster(best_class, support[np.arange(len(best_class)), best_class])
        return grid.make_raster(best_class, support.max(axis=1))

    def rasterize_tree(self, index: int) -> DecisionRaster:
        """Return the predictions of tree `index`: its class and class proportion, or its value."""
        boxes = self._get_tree_boxes(index)
        grid = _CellGrid(boxes, self.plane.shape)
        box_indices = np.arange(len(boxes))
        leaf_indices = (
            grid.sum_over_boxes(box_indices, np.zeros_like(box_indices), boxes[:, NODE], 1)
            .astype(np.intp)
            .ravel()
        )
        value = self.ensemble.trees[index].value
        if value.shape[1] == 1:
            return grid.make_raster(value[leaf_indices, 0], None)
        return grid.make_raster(value.argmax(axis=1)[leaf_indices], value.max(axis=1)[leaf_indices])

    def _sum_in_tree_order(
        self, ensemble: Ensemble, entries: slice, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """Return the library's exact summed outputs at the pixels (`rows`, `columns`).

        For a few pixels of a forest, searching the boxes of `entries` is several times faster than
        visiting each tree. `np.bincount` also adds in order, from 0 and in float64.
        """
        box_indices = self._box_indices[entries]
        is_plain_sum = ensemble.base.dtype == np.float64 and not ensemble.base.any()
        if not is_plain_sum or len(box_indices) * len(rows) > _MAX_BOX_TESTS_PER_TREE * len(
            ensemble.trees
        ):
            X = self.plane.encoding.encode(self.plane.get_feature_values(rows, columns))
            return ensemble.compute_summed_outputs(ensemble.apply(X))
        x_start, x_stop, y_start, y_stop = self._boxes[box_indices, X_START : Y_STOP + 1].T.copy()
        x, y = (values.astype(np.int32)[:, None] for values in (columns, rows))
        pixels, hits = np.nonzero((x_start <= x) & (x < x_stop) & (y_start <= y) & (y < y_stop))
        output_count = len(ensemble.base)
        bins = pixels * output_count + self._output_indices[hits]
        sums = np.bincount(bins, self._contributions[hits], len(rows) * output_count)
        return sums.reshape(len(rows), output_count)

    def _get_tree_boxes(self, tree_index: int) -> np.ndarray:
        return self._boxes[self._box_offsets[tree_index] : self._box_offsets[tree_index + 1]]


class _CellGrid:
    """The coarsest grid whose cell edges include every edge of `boxes`."""

    def __init__(self, boxes: np.ndarray, shape: tuple[int, int]) -> None:
        self.y_edges, self.y_spans = _compress_spans(boxes[:, Y_START : Y_STOP + 1], shape[0])
        self.x_edges, self.x_spans = _compress_spans(boxes[:, X_START : X_STOP + 1], shape[1])
        self.shape = len(self.y_edges) - 1, len(self.x_edges) - 1

    def sum_over_boxes(
        self,
        box_indices: np.ndarray,
        layer_indices: np.ndarray,
        values: np.ndarray,
        layer_count: int,
    ) -> np.ndarray:
        """Add each of `values` over its box in its layer. Return shape (layers, rows, columns)."""
        height, width = len(self.y_edges), len(self.x_edges)
        rows = (layer_indices[:, None] * height + self.y_spans[box_indices]) * width
        corners = rows[:, :, None] + self.x_spans[box_indices][:, None, :]
        signed_values = values[:, None] * np.array([1.0, -1.0, -1.0, 1.0])
        differences = np.bincount(
            corners.ravel(), signed_values.ravel(), layer_count * height * width
        )
        sums = differences.astype(np.float64, copy=False).reshape(layer_count, height, width)
        np.cumsum(sums, axis=2, out=sums)
        return np.cumsum(sums, axis=1, out=sums)[:, :-1, :-1]

    def get_first_pixels(self, cell_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the pixel row and column of the bottom left corner of each flat cell index."""
        rows, columns = np.divmod(cell_indices, self.shape[1])
        return self.y_edges[rows], self.x_edges[columns]

    def make_raster(self, prediction: np.ndarray, confidence: np.ndarray | None) -> DecisionRaster:
        """Build a raster from flat arrays with one entry per cell."""
        cell_confidence = (
            None if confidence is None else confidence.astype(np.float32).reshape(self.shape)
        )
        heights, widths = np.diff(self.y_edges), np.diff(self.x_edges)
        return DecisionRaster(prediction.reshape(self.shape), cell_confidence, heights, widths)


def _compute_rounding_tolerance(ensemble: Ensemble) -> float:
    """Return a bound on the relative difference between library and rasterized summed outputs."""
    # The additional 16 epsilons allow for the link function.
    library_error = np.finfo(ensemble.base.dtype).eps * (ensemble.round_count + 16)
    return 4 * (library_error + np.finfo(np.float64).eps * (len(ensemble.trees) + 1000))


def _compress_spans(spans: np.ndarray, pixel_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct edges of pixel `spans` of shape (n, 2), and the spans as edge indices."""
    is_edge = np.zeros(pixel_count + 1, bool)
    is_edge[spans] = True
    return np.flatnonzero(is_edge), (is_edge.cumsum() - 1)[spans]


def _find_top_two(summed_outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's argmax (the first if tied), maximum and second largest value."""
    best_class = np.zeros(len(summed_outputs), np.uint8)
    best = summed_outputs[:, 0].copy()
    runner_up = np.full(len(summed_outputs), -np.inf)
    for index in range(1, summed_outputs.shape[1]):
        class_outputs = summed_outputs[:, index]
        np.copyto(best_class, index, where=class_outputs > best, casting="unsafe")
        np.maximum(runner_up, np.minimum(best, class_outputs), out=runner_up)
        np.maximum(best, class_outputs, out=best)
    return best_class, best, runner_up
