"""Median imputation, for the estimators that reject missing values."""

import warnings
from dataclasses import replace

import numpy as np

from ensemble_core.trees.tree import Tree


def compute_medians(X: np.ndarray) -> np.ndarray:
    """Return the median of each column of `X`; 0 for a column with no values."""
    with warnings.catch_warnings(action="ignore"):
        return np.nan_to_num(np.nanmedian(X, axis=0))


def route_missing_as_median(tree: Tree, medians: np.ndarray) -> Tree:
    """Return `tree` with missing values routed like `medians`, so that it needs no imputation."""
    return replace(tree, missing_left=medians[tree.column] <= tree.threshold)
