"""Let a fit's worker compute the costly parts of the Boundary page, so the server only draws."""

from dataclasses import replace
from functools import partial

from ensemble_core.analysis.evaluation.model_evaluation import estimate_validation_score
from ensemble_core.analysis.evaluation.scores import compute_scores_by_round
from ensemble_core.analysis.problem_preparation import replace_table
from ensemble_core.charts.prediction.boundary import get_stage
from ensemble_core.charts.prediction.gallery import make_gallery_chart
from ensemble_core.execution.cache import CACHE, CacheEntry, CacheKey
from ensemble_core.execution.scheduler import Job
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import ModelSpec
from ensemble_core.training.fitting import FitResult
from ensemble_core.training.model import Model
from ensemble_core.trees.plane import FeaturePlane


def add_first_picture(
    job: Job[FitResult], problem: Problem, spec: ModelSpec, plane: FeaturePlane
) -> Job[FitResult]:
    """Return the fit `job`, extended to cache the regions, gallery and scores of `spec`.

    `job` may fit more rounds than `spec` has.
    """
    for name in ("key", "feature_values", "weights"):  # cached, since the table is not sent
        getattr(problem, name)
    derive_entries = partial(_compute_picture, replace_table(problem, None), spec, plane)
    return replace(job, derive_entries=derive_entries)


def _compute_picture(
    problem: Problem, spec: ModelSpec, plane: FeaturePlane, fit: FitResult
) -> dict[CacheKey, CacheEntry]:
    model = Model(problem, spec, fit)
    get_stage(model, plane)
    make_gallery_chart(model, plane)
    compute_scores_by_round(model)
    if problem.n_validation:
        estimate_validation_score(model)
    return CACHE.find_entries(spec.fit_key)
