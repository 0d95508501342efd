"""Measure the disagreement between fits of one spec to perturbed versions of a problem."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ensemble_core.analysis.prediction.regions import rasterize_regions
from ensemble_core.analysis.tree.rules import get_node_condition
from ensemble_core.analysis.tree.splits import find_feature_splits, make_impurity_samples
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.experiments.variance.perturbations import apply_edit, make_label_flip
from ensemble_core.problems.problem import Problem
from ensemble_core.training.cost_estimates import estimate_fit_seconds
from ensemble_core.training.families import ModelSpec
from ensemble_core.training.model import Model, fit_many
from ensemble_core.trees.plane import FeaturePlane
from ensemble_core.trees.rasterizing import DecisionRaster

REGRESSION_TOLERANCE = 0.1  # as a fraction of the target's standard deviation
_MIN_SEARCH_ROWS = 3
_MAX_SEARCH_ROWS = 12
_SEARCH_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Stability:
    """Disagreement between the fits of one spec.

    `pixel_disagreement` and `row_disagreement` are the fractions of pixels and of evaluation rows
    on which two fits differ, averaged over all pairs of fits.
    """

    label: str
    rasters: tuple[DecisionRaster, ...]
    root_splits: tuple[str, ...]  # each fit's root split, as text; empty for an ensemble
    scores: tuple[float, ...]  # on the validation rows, or else on the fit's own training rows
    disagreement_mask: np.ndarray  # pixels on which any two fits differ
    pixel_disagreement: float
    pixel_rms_difference: float  # for regression, the root mean square of the differences
    row_disagreement: float


def compute_stability(
    problem: Problem, perturbed_problems: Sequence[Problem], spec: ModelSpec, plane: FeaturePlane
) -> Stability:
    """Fit `spec` to each of `perturbed_problems`, and compare the predictions over `plane`."""
    key = *problem.key, tuple(perturbed.key for perturbed in perturbed_problems), *spec.key

    def compare_fits() -> Stability:
        fitted = dict(fit_many((perturbed, spec) for perturbed in perturbed_problems))
        models = [fitted[index] for index in range(len(perturbed_problems))]
        rasters = tuple(rasterize_regions(model, plane) for model in models)
        differences = _compute_pairwise_differences(
            [raster.expand_to_pixels(raster.prediction) for raster in rasters]
        )
        is_different = differences > compute_prediction_tolerance(problem)
        return Stability(
            spec.family.label,
            rasters,
            () if spec.is_ensemble else tuple(map(_describe_root_split, models)),
            tuple(model.evaluation_score for model in models),
            is_different.max(axis=0),
            float(is_different.mean()),
            float(np.sqrt(np.mean(differences**2))),
            get_or_compute(
                (*key, "row disagreement"), lambda: _compute_row_disagreement(problem, models)
            ),
        )

    return get_or_compute((*key, "stability", plane.key), compare_fits)


def compute_prediction_tolerance(problem: Problem) -> float:
    """Return the absolute difference above which two predictions count as different."""
    if problem.is_classification:
        return 0.0
    return REGRESSION_TOLERANCE * float(problem.y[: problem.n_train].std())


def compute_root_gains(problem: Problem, impurity: str) -> np.ndarray:
    """Return each feature's best gain over all training rows; 0 if it cannot split them."""

    def compute_gains() -> np.ndarray:
        rows = make_impurity_samples(
            problem.X[: problem.n_train], problem.y[: problem.n_train], impurity
        )
        gains = np.zeros(len(problem.encoding.features))
        for split in find_feature_splits(rows, problem.encoding):
            gains[problem.encoding.column_feature_indices[split.column]] = split.gain
        return gains

    return get_or_compute((*problem.key, "root gains", impurity), compute_gains)


def find_influential_sample(problem: Problem, tree_spec: ModelSpec, plane: FeaturePlane) -> int:
    """Return the sample index whose label flip changes the tree's decision regions most.

    Only the first 3 to 12 training rows are tried, depending on the estimated fit time.
    """

    def compute_influence(sample_index: int) -> float:
        row_plane = replace(plane, fixed_values=problem.feature_values[sample_index])
        problems = problem, apply_edit(problem, make_label_flip(problem, sample_index))
        return compute_stability(problem, problems, tree_spec, row_plane).pixel_disagreement

    def search_rows() -> int:
        row_limit = max(
            _MIN_SEARCH_ROWS, int(_SEARCH_SECONDS / estimate_fit_seconds(problem, tree_spec))
        )
        return max(range(min(row_limit, _MAX_SEARCH_ROWS, problem.n_train)), key=compute_influence)

    return get_or_compute(
        (*problem.key, *tree_spec.key, "influential sample", plane.axes_key), search_rows
    )


def _compute_row_disagreement(problem: Problem, models: Sequence[Model]) -> float:
    feature_values = problem.feature_values[problem.evaluation_start :]
    predictions = [
        model.ensemble.compute_predictions(model.compute_summed_outputs(feature_values))
        for model in models
    ]
    return float(
        np.mean(_compute_pairwise_differences(predictions) > compute_prediction_tolerance(problem))
    )


def _compute_pairwise_differences(predictions: Sequence[np.ndarray]) -> np.ndarray:
    """Return the absolute differences of each pair of fits, stacked along the first axis."""
    return np.abs([first.astype(float) - second for first, second in combinations(predictions, 2)])


def _describe_root_split(model: Model) -> str:
    tree = model.ensemble.trees[0]
    return (
        get_node_condition(model.problem, tree, 0).description if tree.n_leaves > 1 else "no split"
    )
