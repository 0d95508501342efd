"""Partial dependence: the model's output as one feature varies and the others are fixed."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.caching import compute_cached
from ensemble_core.analysis.inspection.outputs import (
    compute_explained_outputs,
    describe_output,
    get_output_index,
    list_learned_classes,
)
from ensemble_core.errors import InputError
from ensemble_core.formatting.display import FrameDisplay
from ensemble_core.formatting.text import format_list
from ensemble_core.problems.encoding import Encoding, Feature
from ensemble_core.training.model import Model
from ensemble_core.trees.ensemble import Ensemble
from ensemble_core.trees.tree import LEAF, Tree
from ensemble_core.validation.arguments import validate_arguments

GRID_RESOLUTION = 40
DEFAULT_ROW_COUNT = 300
_MAX_ONE_HOT_CELLS = 25_000_000
_SECONDS_PER_TRAVERSAL = 3e-8


@dataclass(frozen=True, eq=False, repr=False)
class PartialDependence(FrameDisplay):
    """The result of `partial_dependence`.

    Attributes
    ----------
    feature : Feature
        The feature that varies.
    feature_index : int
        Its index among the features.
    output_index : int
        The class index; 0 for regression.
    output_name : str
        The quantity on the curves, such as "probability of setosa".
    grid : ndarray of shape (grid points,)
        The feature's values; category indices for a categorical feature.
    curves : ndarray of shape (rows, grid points)
        The individual conditional expectation (ICE) curve of each sampled training row.
    """

    feature: Feature
    feature_index: int
    output_index: int
    output_name: str
    grid: np.ndarray
    curves: np.ndarray

    @property
    def average(self) -> np.ndarray:
        """The partial dependence at each grid point: the mean of `curves`."""
        return self.curves.mean(axis=0)

    @property
    def frame(self) -> pd.DataFrame:
        """One row per grid point, with the feature's value and the average output."""
        values = list(self.feature.levels) if self.feature.is_category else self.grid
        return pd.DataFrame(
            {self.feature.name: values, (f"average {self.output_name}"): self.average}
        )


@validate_arguments
def partial_dependence(
    model: Model, feature: str, *, label: Any = None, rows: int = DEFAULT_ROW_COUNT
) -> PartialDependence:
    """Compute the partial dependence of a model's output on one feature.

    Parameters
    ----------
    model : Model
        The model to inspect.
    feature : str
        The name of the feature to vary.
    label : class label, optional
        The class whose output is computed. By default, the last class.
    rows : int, default=300
        The maximum number of training rows to sample. Fewer are used for a feature with very many
        categories.

    Returns
    -------
    PartialDependence
        The `grid` of feature values, one of `curves` per row, their `average`, and a `frame`.

    Raises
    ------
    InputError
        If `feature` is unknown or missing in every training row, `rows` is below 1, or `label` is
        not a class of the model.
    """
    problem = model.problem
    encoding = model.problem.encoding
    if feature not in encoding.names:
        raise InputError(
            f"The model has no feature {feature}. It has {format_list(encoding.names, 12)}."
        )
    if rows < 1:
        raise InputError(f"Partial dependence needs at least 1 row; got rows={rows}.")
    feature_index = encoding.names.index(feature)
    output_index = (
        list_learned_classes(model)[-1] if label is None else get_output_index(model, label)
    )
    training_values = problem.feature_values[: problem.n_train]
    grid = _make_grid(encoding.features[feature_index], training_values[:, feature_index])
    width = encoding.features[feature_index].width
    # Each row is copied once for each category.
    category_count = max(1, len(encoding.features[feature_index].levels))
    rows = min(rows, max(1, _MAX_ONE_HOT_CELLS // (width * category_count)))
    sample = training_values[problem.select_random_indices(rows, problem.n_train)]
    function = partial(compute_ice_curves, model.ensemble, encoding, sample, feature_index, grid)
    estimated_seconds = _SECONDS_PER_TRAVERSAL * len(sample) * len(grid) * len(model.ensemble.trees)
    estimated_seconds *= 1 + (width - 1) / 20
    all_curves = compute_cached(
        model, ("dependence", feature_index, rows), function, estimated_seconds
    )
    curves = all_curves[:, :, output_index]
    output_name = describe_output(model, output_index)
    return PartialDependence(
        encoding.features[feature_index], feature_index, output_index, output_name, grid, curves
    )


def compute_ice_curves(
    ensemble: Ensemble,
    encoding: Encoding,
    feature_values: np.ndarray,
    feature_index: int,
    grid: np.ndarray,
) -> np.ndarray:
    """Return each row's output at each grid value, shape (rows, grid points, outputs).

    Each tree is evaluated once per run of consecutive grid values that it routes identically.
    """
    X = encoding.encode(feature_values)
    encoded_grid = encoding.features[feature_index].encode(grid)
    columns = slice(*encoding.column_offsets[feature_index : feature_index + 2])
    run_start_masks = [_find_run_starts(tree, encoded_grid, columns) for tree in ensemble.trees]
    copies = np.tile(X, (np.max(np.sum(run_start_masks, axis=1)), 1, 1))
    summed_outputs = np.tile(ensemble.base, (len(grid) * len(X), 1))
    if ensemble.trees[0].output_index is not None:  # updated one column at a time
        summed_outputs = np.asfortranarray(summed_outputs)
    for tree, is_run_start in zip(ensemble.trees, run_start_masks, strict=True):
        run_indices = is_run_start.cumsum() - 1
        variants = copies[: run_indices[-1] + 1]
        variants[:, :, columns] = encoded_grid[is_run_start, None]
        leaf_indices = tree.apply(variants.reshape(-1, X.shape[1])).reshape(-1, len(X))
        contributions = (
            tree.contribution.take(leaf_indices, axis=0)
            .take(run_indices, axis=0)
            .reshape(len(summed_outputs), -1)
        )
        tree_outputs = (
            summed_outputs
            if tree.output_index is None
            else summed_outputs[:, tree.output_index, None]
        )
        tree_outputs += contributions
    return (
        compute_explained_outputs(ensemble, summed_outputs)
        .reshape(len(grid), len(X), -1)
        .swapaxes(0, 1)
    )


def _find_run_starts(tree: Tree, encoded_grid: np.ndarray, columns: slice) -> np.ndarray:
    """Return a mask of the grid points at which any split of `tree` changes its result."""
    tests_feature = (
        (tree.column >= columns.start) & (tree.column < columns.stop) & (tree.left != LEAF)
    )
    nodes = np.flatnonzero(tests_feature)
    goes_left = tree.compute_goes_left(nodes, encoded_grid[:, tree.column[nodes] - columns.start])
    return np.append(True, (goes_left[1:] != goes_left[:-1]).any(axis=1))


def compute_point_curve(
    model: Model, dependence: PartialDependence, feature_values: np.ndarray
) -> np.ndarray:
    """Return the ICE curve of one point, on the grid of `dependence`."""
    variants = np.tile(feature_values, (len(dependence.grid), 1))
    variants[:, dependence.feature_index] = dependence.grid
    return compute_explained_outputs(model.ensemble, model.compute_summed_outputs(variants))[
        :, dependence.output_index
    ]


def _make_grid(feature: Feature, values: np.ndarray) -> np.ndarray:
    """Return every category or distinct value; if there are many, quantiles from 1% to 99%."""
    if feature.is_category:
        return np.arange(len(feature.levels), dtype=np.float64)
    known_values = values[~np.isnan(values)]
    if not len(known_values):
        raise InputError(f"No row has a value for {feature.name}. Choose another feature.")
    distinct = np.unique(known_values)
    if len(distinct) <= GRID_RESOLUTION:
        return distinct
    quantile_levels = np.linspace(0.01, 0.99, GRID_RESOLUTION)
    grid = np.unique(np.quantile(known_values, quantile_levels, method="nearest"))
    # If one value dominates the rows, most quantiles equal it, so use the distinct values.
    return (
        grid
        if len(grid) > GRID_RESOLUTION / 4
        else np.quantile(distinct, quantile_levels, method="nearest")
    )
