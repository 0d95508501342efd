"""A model's decision regions on a feature plane, cached so that all tree counts share one fit."""

import math

import numpy as np

from ensemble_core.analysis.prediction.scatter import get_scatter
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.training.model import Model
from ensemble_core.trees.plane import FeaturePlane
from ensemble_core.trees.rasterizing import DecisionRaster, DecisionRasterizer

_ROUND_BLOCK_SIZE = 100


def get_rasterizer(model: Model, plane: FeaturePlane) -> DecisionRasterizer:
    """Return a cached rasterizer for the model's rounds and later ones a slider may request."""
    ensemble = model.fit.fitted.ensemble
    if plane.is_slice:  # each selected row defines a new plane, so precompute fewer rounds
        ensemble = ensemble.truncate(
            math.ceil(model.fitted_round_count / _ROUND_BLOCK_SIZE) * _ROUND_BLOCK_SIZE
        )
    key = *model.fit_key, "rasterizer", plane.key, ensemble.round_count
    return get_or_compute(
        key, lambda: DecisionRasterizer(ensemble, plane).with_ensemble(None)
    ).with_ensemble(ensemble)


def rasterize_regions(
    model: Model, plane: FeaturePlane, round_count: int | None = None
) -> DecisionRaster:
    """Return the decision regions after `round_count` rounds; by default, all of the model's."""
    return get_rasterizer(model, plane).rasterize(round_count or model.ensemble.round_count)


def get_staged_point_predictions(model: Model, plane: FeaturePlane) -> np.ndarray:
    """Return each scatter point's prediction after each round, shape (fitted rounds, points)."""

    def predict_points() -> np.ndarray:
        ensemble = model.fit.fitted.ensemble
        leaf_indices = model.fit.leaf_indices[:, get_scatter(model.problem, plane).sample_indices]
        dtype = np.uint8 if ensemble.is_classifier else np.float64
        return np.array(list(ensemble.iter_staged_predictions(leaf_indices)), dtype)

    return get_or_compute((*model.fit_key, "point predictions", plane.axes_key), predict_points)
