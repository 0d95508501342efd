"""Bias-variance decomposition of the squared error, from fits of one model to many samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ensemble_core.datasets.catalog import load_dataset
from ensemble_core.datasets.generators import compute_true_cosine
from ensemble_core.errors import InputError
from ensemble_core.execution import jobs
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.experiments.variance.perturbations import (
    draw_bootstrap_indices,
    resample_problem,
)
from ensemble_core.problems.problem import Problem
from ensemble_core.problems.problem_builder import make_problem
from ensemble_core.problems.splitting import FITTED_FRACTION
from ensemble_core.problems.target_scaling import TargetScaling
from ensemble_core.training.cost_estimates import estimate_fit_memory, estimate_fit_seconds
from ensemble_core.training.families import ModelSpec, transfer_params
from ensemble_core.training.fit_adapter import TrainingSet, make_training_set
from ensemble_core.training.fitting import run_fit
from ensemble_core.training.model import fit_spec
from ensemble_core.training.parameters import N_ESTIMATORS

DEPTHS = (1, 2, 3, 4, 5, 6, 8, 10, 12, None)
MAX_REPEATS = 100
MAX_SAMPLE_ROWS = 500
MAX_EVALUATION_ROWS = 1000
_REPEATS_PER_JOB = 10


@dataclass(frozen=True, eq=False)
class BiasVarianceSamples:
    """Training samples and disjoint evaluation rows, as sample indices into `problem`."""

    problem: Problem
    train_indices: np.ndarray  # (repeats, rows)
    evaluation_indices: np.ndarray
    true_values: np.ndarray | None = None  # the true function at the evaluation rows, if known
    noise_std: float | None = None  # standard deviation of the noise, if known

    def estimate_fit_seconds(self, spec: ModelSpec) -> float:
        """Estimate the time of one fit of `spec` to one training sample."""
        return estimate_fit_seconds(self.example_problem, spec)

    @property
    def example_problem(self) -> Problem:
        """A problem whose training set has the size of one training sample."""
        return resample_problem(self.problem, self.train_indices.shape[1], 0)


@dataclass(frozen=True, eq=False)
class BiasVarianceDecomposition:
    """Error components, with one entry for each of `steps`: a depth or a round count."""

    steps: tuple[Any, ...]
    variance: np.ndarray
    squared_bias: np.ndarray  # squared bias; includes the noise if that is unknown
    noise_variance: float | None  # None if unknown
    mean_squared_error: np.ndarray  # measured on the evaluation rows

    @property
    def is_constant(self) -> bool:
        """Whether there are several steps and all have the same error."""
        return len(self.steps) > 1 and bool(
            np.ptp(self.mean_squared_error) <= 1e-9 * self.mean_squared_error.max()
        )


def make_cosine_samples(point_count: int, noise: float, repeats: int) -> BiasVarianceSamples:
    """Return `repeats` independent samples of the cosine, with noise standard deviation `noise`."""

    def generate_problem() -> Problem:
        table = load_dataset(
            "cosine", size=MAX_EVALUATION_ROWS + MAX_REPEATS * point_count, noise=noise
        )
        return make_problem(table, "y", task="regression", train_size=1.0)

    problem = get_or_compute(("cosine", "study", point_count, noise), generate_problem)
    evaluation_indices = np.arange(MAX_EVALUATION_ROWS)
    train_indices = len(evaluation_indices) + np.arange(repeats * point_count).reshape(
        repeats, point_count
    )
    return BiasVarianceSamples(
        problem,
        train_indices,
        evaluation_indices,
        compute_true_cosine(problem.feature_values[evaluation_indices]),
        noise,
    )


def adapt_spec_to_cosine(spec: ModelSpec) -> ModelSpec:
    """Convert `spec` to regression on one feature; a family without regression becomes XGBoost."""
    family = spec.family.name if "regression" in spec.family.tasks else "xgboost"
    overrides = {"max_features": 1.0} if "max_features" in spec.values else {}
    return transfer_params(spec, family, "regression", **overrides)


def make_bootstrap_samples(problem: Problem, repeats: int) -> BiasVarianceSamples:
    """Return `repeats` bootstrap samples of the training rows, to evaluate on the validation rows.

    Without validation rows, the last quarter of the training rows is used for evaluation.
    """
    if len(problem.rows) < 4:
        raise InputError("Measuring variance needs at least 4 rows. Choose a larger table.")
    population_size = problem.n_train if problem.n_validation else problem.n_train * 3 // 4
    size = min(population_size, MAX_SAMPLE_ROWS)
    train_indices = np.array(
        [draw_bootstrap_indices(population_size, size, seed) for seed in range(repeats)]
    )
    return BiasVarianceSamples(
        problem, train_indices, np.arange(population_size, len(problem.rows))[:MAX_EVALUATION_ROWS]
    )


def decompose_by_depth(samples: BiasVarianceSamples, spec: ModelSpec) -> BiasVarianceDecomposition:
    """Decompose the error of a single tree at each of `DEPTHS`, with the other limits of `spec`."""
    return _decompose_error(
        samples, [_make_tree_spec(samples, spec, depth) for depth in DEPTHS], (1,), DEPTHS
    )


def get_deepest_tree_notes(samples: BiasVarianceSamples, spec: ModelSpec) -> tuple[str, ...]:
    """Return the notes of an unlimited-depth tree fitted to one sample.

    Limits in `spec` that were chosen for a larger table may prevent every split.
    """
    return fit_spec(samples.example_problem, _make_tree_spec(samples, spec, None)).notes


def _make_tree_spec(samples: BiasVarianceSamples, spec: ModelSpec, depth: int | None) -> ModelSpec:
    return transfer_params(spec, "decision_tree", samples.problem.task, max_depth=depth)


def decompose_by_round_count(
    samples: BiasVarianceSamples, spec: ModelSpec
) -> BiasVarianceDecomposition:
    """Decompose the error at round counts up to `spec.round_count`, from one fit a repeat."""
    if "early_stopping_rounds" in spec.values:
        spec = spec.with_params(early_stopping_rounds=None)
    round_counts = (
        *(count for count in N_ESTIMATORS.choices if count < spec.round_count),
        spec.round_count,
    )
    return _decompose_error(samples, [spec], round_counts, round_counts)


def _decompose_error(
    samples: BiasVarianceSamples,
    specs: Sequence[ModelSpec],
    round_counts: tuple[int, ...],
    steps: tuple[Any, ...],
) -> BiasVarianceDecomposition:
    problem = samples.problem
    repeats = len(samples.train_indices)
    key = (
        *problem.key,
        "bias-variance",
        samples.true_values is None,
        tuple(spec.key for spec in specs),
    )

    def compute_decomposition() -> BiasVarianceDecomposition:
        finished = dict(jobs.iter_results(_iter_jobs(samples, specs, round_counts, key)))
        sums = zip(*(finished[index] for index in sorted(finished)), strict=True)
        mean, mean_square = (np.sum(part, axis=0) / repeats for part in sums)
        biased_variance = np.maximum(mean_square - (mean**2).sum(axis=2).mean(axis=1), 0)
        y = problem.y[samples.evaluation_indices, None]
        observed = (
            y == np.arange(len(problem.classes))
            if problem.classes
            else y - _compute_center(problem)
        )
        true_values = (
            observed
            if samples.true_values is None
            else samples.true_values - _compute_center(problem)
        )
        error, measured_error = (
            biased_variance + ((mean - reference) ** 2).sum(axis=2).mean(axis=1)
            for reference in (true_values, observed)
        )
        # Bessel's correction: the variance of the mean prediction would otherwise count as bias.
        variance = np.minimum(biased_variance * repeats / (repeats - 1), error)
        noise_variance = None if samples.noise_std is None else samples.noise_std**2
        return BiasVarianceDecomposition(
            steps, variance, error - variance, noise_variance, measured_error
        )

    return get_or_compute((*key, repeats), compute_decomposition)


def _iter_jobs(
    samples: BiasVarianceSamples,
    specs: Sequence[ModelSpec],
    round_counts: tuple[int, ...],
    key: tuple[Any, ...],
) -> Iterator[jobs.Job[tuple[np.ndarray, np.ndarray]]]:
    problem = samples.problem
    memory = max(estimate_fit_memory(samples.example_problem, spec) for spec in specs)
    for first_repeat in range(0, len(samples.train_indices), _REPEATS_PER_JOB):
        train_indices = samples.train_indices[first_repeat : first_repeat + _REPEATS_PER_JOB]
        sample_indices = np.concatenate([train_indices.ravel(), samples.evaluation_indices])
        repeats, sample_size = train_indices.shape
        data = make_training_set(problem).select_rows(sample_indices)
        data = replace(data, fitted_count=max(1, int(sample_size * FITTED_FRACTION)))
        batch = _RepeatBatch(
            data,
            repeats,
            sample_size,
            first_repeat,
            problem.target_scaling,
            _compute_center(problem),
        )
        seconds = repeats * sum(map(samples.estimate_fit_seconds, specs))
        function = partial(_sum_predictions, batch, specs, round_counts)
        yield jobs.Job((*key, first_repeat, repeats), function, seconds, memory)


def _compute_center(problem: Problem) -> float:
    """Return the offset subtracted from predictions before they are squared.

    Without it, floating-point cancellation loses the variance of a target with a large mean.
    """
    return 0.0 if problem.is_classification else float(problem.y.mean())


@dataclass(frozen=True, eq=False)
class _RepeatBatch:
    """The data of the consecutive repeats that one job fits."""

    data: TrainingSet  # the concatenated training samples, then the evaluation rows
    repeats: int
    sample_size: int
    first_repeat: int
    units: TargetScaling
    center: float


def _sum_predictions(
    batch: _RepeatBatch, specs: Sequence[ModelSpec], round_counts: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictions and their mean squares, each summed over the repeats of `batch`.

    The shapes are (steps, evaluation rows, outputs) and (steps,).
    """
    prediction_sum: Any = 0
    square_sum: Any = 0
    for repeat in range(batch.repeats):
        predictions = np.concatenate(
            [_predict_repeat(batch, repeat, spec, round_counts) for spec in specs]
        )
        prediction_sum = prediction_sum + predictions
        square_sum = square_sum + (predictions**2).sum(axis=2).mean(axis=1)
    return prediction_sum, square_sum


def _predict_repeat(
    batch: _RepeatBatch, repeat: int, spec: ModelSpec, round_counts: tuple[int, ...]
) -> np.ndarray:
    """Fit one repeat, and return its centered predictions at each of `round_counts`."""
    data = batch.data
    size = batch.sample_size
    rows = np.r_[repeat * size : (repeat + 1) * size, batch.repeats * size : len(data.y)]
    # The model's own randomness is part of its variance, so each repeat has a different seed.
    seeded_spec = spec.with_params(
        random_state=spec.values["random_state"] ^ (batch.first_repeat + repeat)
    )
    fit = run_fit(seeded_spec, data.select_rows(rows), size, batch.units)
    ensemble = fit.fitted.ensemble
    # AdaBoost may stop early.
    fitted_counts = [min(count, ensemble.round_count) for count in round_counts]
    aggregate = (
        ensemble.compute_class_support if ensemble.is_classifier else ensemble.aggregate_outputs
    )
    stages = enumerate(ensemble.iter_staged_outputs(fit.leaf_indices[:, size:]), 1)
    predictions = {
        rounds: aggregate(summed_outputs, rounds).astype(float)
        for rounds, summed_outputs in stages
        if rounds in fitted_counts
    }
    return np.array([predictions[count] for count in fitted_counts]) - batch.center
