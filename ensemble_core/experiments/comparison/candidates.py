"""The candidate models of a comparison, and their predictions."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ensemble_core.analysis.prediction.regions import rasterize_regions
from ensemble_core.execution import jobs
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.experiments.comparison.reference_models import (
    ReferenceFit,
    make_baseline_job,
    make_network_job,
    predict_classes,
)
from ensemble_core.problems.problem import Problem, Task
from ensemble_core.training.families import ModelSpec, get_task_families, make_spec
from ensemble_core.training.model import fit_spec, make_fit_job
from ensemble_core.training.parameters import N_ESTIMATORS, RANDOM_STATE
from ensemble_core.trees.plane import FeaturePlane
from ensemble_core.trees.rasterizing import DecisionRaster

BASELINE = "baseline"
NETWORK = "network"


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model in a comparison: a tree model, the baseline or the neural network."""

    name: str
    label: str
    make_job: Callable[[Problem], jobs.Job[Any]]
    size_unit: str
    spec: ModelSpec | None = None  # None for a reference model
    features: Collection[str] | None = None  # its feature subset; None for all features
    threshold: float | None = None  # its decision threshold; None for the problem's

    def adapt_problem(self, problem: Problem) -> Problem:
        """Return `problem` with this candidate's own features and threshold."""
        if self.features:
            problem = problem.select_features(self.features)
        return problem if self.threshold is None else problem.with_threshold(self.threshold)

    def make_cache_key(self, problem: Problem) -> tuple[Any, ...]:
        """Return the cache key of this candidate's fit on `problem`."""
        if self.spec and self.spec.is_imported:  # it has no job
            return *problem.key, *self.spec.key
        job = self.make_job(problem)
        return *job.key, job.round_count, problem.key

    def predict_samples(self, problem: Problem) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the predictions and class probabilities for the training and validation rows.

        The probabilities are None for regression.
        """
        if self.spec is None:
            fit = self._fit_reference_model(problem)
            return fit.predict_samples(problem), fit.outputs if problem.classes else None
        return fit_spec(problem, self.spec).predict_samples()

    def rasterize(self, problem: Problem, plane: FeaturePlane) -> DecisionRaster:
        """Return the decision regions over `plane` of this candidate fitted to `problem`."""
        if self.spec:
            return rasterize_regions(fit_spec(problem, self.spec), plane)
        key = *self.make_cache_key(problem), "decision raster", plane.key
        return get_or_compute(
            key,
            lambda: _rasterize_reference_model(problem, self._fit_reference_model(problem), plane),
        )

    def _fit_reference_model(self, problem: Problem) -> ReferenceFit:
        return jobs.run_job(self.make_job(problem))


def make_tree_candidate(name: str, label: str, spec: ModelSpec) -> Candidate:
    """Return a candidate that fits `spec`."""
    return Candidate(name, label, partial(make_fit_job, spec=spec), "leaf", spec)


def make_default_candidates(task: Task, seed: int) -> list[Candidate]:
    """Return the baseline, each family with its default spec, and the neural network."""
    families = [
        make_tree_candidate(name, family.label, make_default_spec(name, task, seed))
        for name, family in get_task_families(task).items()
    ]
    network = Candidate(NETWORK, "Neural network", partial(make_network_job, seed=seed), "weight")
    return [Candidate(BASELINE, "Baseline", make_baseline_job, "constant"), *families, network]


def make_default_spec(family: str, task: Task, seed: int) -> ModelSpec:
    """Return the library's default hyperparameters, with the same tree count for every ensemble."""
    spec = make_spec(family, task, random_state=seed)
    return spec.with_params(n_estimators=N_ESTIMATORS.default) if spec.is_ensemble else spec


def get_changed_params(spec: ModelSpec) -> dict[str, Any]:
    """Return the hyperparameters of `spec` that differ from the defaults, ignoring the seed."""
    defaults = make_default_spec(spec.family.name, spec.task, spec.values[RANDOM_STATE.name]).values
    return {
        name: value for name, value in spec.values.items() if repr(value) != repr(defaults[name])
    }


def describe_spec(spec: ModelSpec) -> str:
    """Return the family and its changed hyperparameters, such as "Decision tree, max depth 4"."""
    changed = ((spec.parameters[name], value) for name, value in get_changed_params(spec).items())
    return ", ".join(
        [
            spec.family.label,
            *(
                f"{parameter.label.lower()} {parameter.format_value(value)}"
                for parameter, value in changed
            ),
        ]
    )


def _rasterize_reference_model(
    problem: Problem, fit: ReferenceFit, plane: FeaturePlane
) -> DecisionRaster:
    height, width = plane.shape
    pixel_rows = (
        plane.get_feature_values(np.full(width, row), np.arange(width)) for row in range(height)
    )
    outputs = fit.compute_outputs(
        np.concatenate([plane.encoding.encode(points) for points in pixel_rows])
    )
    cells = outputs.reshape(height, width, -1)
    cell_sizes = (np.ones(height, int), np.ones(width, int))
    if outputs.ndim == 1:
        return DecisionRaster(cells[:, :, 0], None, *cell_sizes)
    predicted = predict_classes(problem, outputs).reshape(height, width)
    return DecisionRaster(
        predicted, np.take_along_axis(cells, predicted[..., None], 2)[..., 0], *cell_sizes
    )
