"""Evaluate candidate models on the same repeated splits, and test their differences."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.comparison.significance import MeanEstimate, estimate_corrected_mean
from ensemble_core.errors import InputError
from ensemble_core.execution import jobs
from ensemble_core.execution.cache import CACHE, CacheKey, get_or_compute
from ensemble_core.experiments.comparison.candidates import (
    Candidate,
    describe_spec,
    make_default_candidates,
    make_tree_candidate,
)
from ensemble_core.experiments.comparison.reference_models import ReferenceFit
from ensemble_core.experiments.folds import get_repeated_splits
from ensemble_core.experiments.results import (
    CostEstimate,
    ExperimentResults,
    TrialResult,
    TrialResultMap,
    run_to_completion,
)
from ensemble_core.experiments.trials import TrialBatch, Trials, iter_job_results
from ensemble_core.formatting.display import FrameDisplay
from ensemble_core.formatting.text import format_count, format_list, format_number
from ensemble_core.problems.metrics import Metric
from ensemble_core.problems.problem import Problem
from ensemble_core.training.fitting import FitResult
from ensemble_core.training.model import Model
from ensemble_core.training.parameters import RANDOM_STATE, make_integer_constraint
from ensemble_core.validation.arguments import validate_arguments

_REPEATS_CONSTRAINT = make_integer_constraint(2, 1000)
_MIN_RELEVANT_DIFFERENCE = 0.02  # absolute for a score of at most 1; relative for a loss


@dataclass(frozen=True, eq=False)
class _PendingFit:
    job: jobs.Job[Any]
    score_fit: Callable[[Any], TrialResultMap]  # takes the job's result or its error message


@dataclass(frozen=True, eq=False)
class Comparison:
    """An `Experiment` whose points are the candidates."""

    candidates: Sequence[Candidate]
    splits: Sequence[Problem]
    metric: Metric
    is_preview: bool = False  # the splits use a subsample, so no verdict is given

    @property
    def key(self) -> object:
        """Hashable identity of the experiment."""
        return self._tree_trials.key, *(key for key, _ in self._reference_trials.values())

    def estimate_cost(self) -> CostEstimate:
        """Estimate the cost of the fits that are not cached."""
        pending_jobs = [
            job for key, job in self._reference_trials.values() if not CACHE.get_entry(key)
        ]
        seconds = [
            job.estimated_seconds for job in pending_jobs if jobs.get_cached_result(job) is None
        ]
        return self._tree_trials.estimate_cost() + CostEstimate(len(seconds), sum(seconds))

    def run(self) -> Generator[ExperimentResults]:
        """Yield the cached results immediately, then the cumulative results after each fit.

        Fits are requested split by split, so that all candidates soon have a first score.
        """
        make_results = partial(
            ExperimentResults, self.metric, len(self.candidates), len(self.splits)
        )
        entries = (
            (trial, CACHE.get_entry(key)) for trial, (key, _) in self._reference_trials.items()
        )
        trial_results: TrialResultMap = {trial: entry.value for trial, entry in entries if entry}
        tree_results = self._tree_trials.get_cached_results()
        trial_results |= self._renumber_tree_results(tree_results)
        yield make_results(dict(trial_results))
        pending_fits = [
            self._make_pending_fit(trial, job, partial(self._score_reference_trial, trial))
            for trial, (_, job) in self._reference_trials.items()
            if trial not in trial_results
        ]
        pending_fits += [
            self._make_pending_fit(min(batch.specs), batch.job, partial(self._score_batch, batch))
            for batch in self._tree_trials.make_batches(tree_results)
        ]
        pending_fits.sort(key=lambda pending_fit: pending_fit.job.split_index or 0)
        unfinished_jobs = {index: pending.job for index, pending in enumerate(pending_fits)}
        with closing(iter_job_results(list(unfinished_jobs.values()))) as fits:
            for index, fit in fits:
                trial_results |= pending_fits[index].score_fit(fit)
                del unfinished_jobs[index]
                seconds = sum(job.estimated_seconds for job in unfinished_jobs.values())
                yield make_results(dict(trial_results), CostEstimate(len(unfinished_jobs), seconds))

    def _make_pending_fit(
        self, trial: int, job: jobs.Job[Any], score_fit: Callable[[Any], TrialResultMap]
    ) -> _PendingFit:
        return _PendingFit(replace(job, split_index=trial % len(self.splits)), score_fit)

    def _score_batch(self, batch: TrialBatch, fit: FitResult | str) -> TrialResultMap:
        return self._renumber_tree_results(self._tree_trials.score_batch(batch, fit))

    def _score_reference_trial(self, trial: int, fit: ReferenceFit | str) -> TrialResultMap:
        if isinstance(fit, str):
            return {trial: fit}
        score = partial(_score_reference_fit, self._pairs[trial][1], fit, self.metric)
        return {trial: get_or_compute(self._reference_trials[trial][0], score)}

    def _renumber_tree_results(self, results: TrialResultMap) -> TrialResultMap:
        """Convert indices into `_tree_trials` to this experiment's trial indices."""
        trials = [trial for trial, (candidate, _) in enumerate(self._pairs) if candidate.spec]
        return {trials[index]: result for index, result in results.items()}

    @cached_property
    def _pairs(self) -> list[tuple[Candidate, Problem]]:
        return [
            (candidate, candidate.adapt_problem(split))
            for candidate in self.candidates
            for split in self.splits
        ]

    @cached_property
    def _tree_trials(self) -> Trials:
        pairs = [(split, candidate.spec) for candidate, split in self._pairs if candidate.spec]
        return Trials(pairs, self.metric, len(self.splits))

    @cached_property
    def _reference_trials(self) -> dict[int, tuple[CacheKey, jobs.Job[ReferenceFit]]]:
        """Result cache key and fit job of each reference model's trial, by trial index."""
        reference_jobs = {
            trial: candidate.make_job(split)
            for trial, (candidate, split) in enumerate(self._pairs)
            if not candidate.spec
        }
        return {
            trial: ((*job.key, "trial result", self._pairs[trial][1].key, self.metric.name), job)
            for trial, job in reference_jobs.items()
        }


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonResult(FrameDisplay):
    """Scores and paired significance tests of a `Comparison`."""

    comparison: Comparison
    results: ExperimentResults

    @cached_property
    def estimates(self) -> list[MeanEstimate]:
        """Each candidate's mean validation score, with its uncertainty."""
        return [self._estimate_mean(scores) for scores in self.results.get_values("held_out")]

    @property
    def scores(self) -> pd.DataFrame:
        """Validation scores, with one row for each split and one column for each candidate."""
        return pd.DataFrame(self.results.get_values("held_out").T, columns=self._names)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """One row for each candidate; `low` and `high` bound the 95% interval of its mean score."""
        results = self.results
        candidates = self.comparison.candidates
        columns: dict[str, Any] = {
            "name": self._names,
            "model": [candidate.label for candidate in candidates],
        }
        columns["score"] = results.mean("held_out")
        columns["low"], columns["high"] = np.transpose(
            [estimate.interval for estimate in self.estimates]
        )
        columns |= {"train_score": results.mean("training"), "seconds": results.mean("seconds")}
        columns |= {
            "size": results.mean("size"),
            "size_unit": [candidate.size_unit for candidate in candidates],
        }
        if results.best_point is not None:
            columns["p_against_best"] = [
                self.estimate_difference(results.best_point, index).p_value
                for index in range(results.n_points)
            ]
        if results.error_messages:
            columns["refusal"] = [
                results.error_messages.get(index, "") for index in range(results.n_points)
            ]
        return pd.DataFrame(columns)

    def estimate_difference(self, first: int, second: int) -> MeanEstimate:
        """Estimate the paired score difference of the candidates at two indices.

        The difference is positive if `first` is better than `second`.
        """
        scores = self.results.get_values("held_out")
        return self._estimate_mean(self.results.metric.sign * (scores[first] - scores[second]))

    def needs_more_splits(self, first: str | None = None, second: str | None = None) -> bool:
        """Return whether two candidates differ by a relevant amount, but not significantly.

        `first` and `second` are names, as in `verdict`.
        """
        if not (pair := self._select_pair(first, second)):
            return False
        difference = self.estimate_difference(*pair)
        scale = 1 if self.results.metric.sign > 0 else abs(self.estimates[pair[0]].mean)
        return not difference.is_significant and difference.mean >= _MIN_RELEVANT_DIFFERENCE * scale

    def verdict(self, first: str | None = None, second: str | None = None) -> str:
        """Describe whether two candidates differ significantly.

        Parameters
        ----------
        first, second : str, optional
            Candidate names. An omitted name defaults to the best of the remaining candidates.

        Returns
        -------
        str
            The conclusion, with the score difference, its 95% interval and the p-value.

        Raises
        ------
        InputError
            If a name is not that of a candidate.
        """
        if not (pair := self._select_pair(first, second)):
            return "No verdict: it takes two models with a score."
        winner, loser = (self.comparison.candidates[index].label for index in pair)
        difference = self.estimate_difference(*pair)
        metric_label = self.results.metric.label
        amount = f"by {format_number(difference.mean, 2)} in {metric_label}"
        evidence = _describe_significance(difference)
        if difference.is_significant:
            return f"{winner} beats {loser} {amount} ({evidence})."
        if abs(difference.mean) <= 1e-12 * abs(self.estimates[pair[0]].mean):
            return (
                f"{winner} and {loser} are too close to call: "
                f"their mean {metric_label} is the same."
            )
        if self.needs_more_splits(first, second):
            splits = format_count(self.results.n_splits, "split")
            return (
                f"{winner} leads {loser} {amount}, but {splits} cannot rule out luck "
                f"({evidence}). More splits are needed, or more rows."
            )
        return f"{winner} and {loser} are too close to call: the first leads {amount} ({evidence})."

    def _select_pair(self, first: str | None, second: str | None) -> tuple[int, int] | None:
        """Return the indices of two candidates, the better first; None if one has no score."""
        named = [name for name in (first, second) if name is not None]
        if unknown := [name for name in named if name not in self._names]:
            raise InputError(f"{unknown[0]!r} is not one of {', '.join(self._names)}.")
        pair = list(dict.fromkeys([*map(self._names.index, named), *self.results.ranking]))[:2]
        if len(pair) < 2 or not set(pair) <= set(self.results.ranking):
            return None
        winner, loser = sorted(pair, key=self.results.ranking.index)
        return winner, loser

    @cached_property
    def _names(self) -> list[str]:
        return [candidate.name for candidate in self.comparison.candidates]

    def _estimate_mean(self, values: np.ndarray) -> MeanEstimate:
        split = self.comparison.splits[0]
        return estimate_corrected_mean(values, split.n_validation / split.n_train)

    def _summarize(self) -> list[str]:
        return [self.verdict()]


@validate_arguments
def compare(
    problem: Problem,
    models: Iterable[str | Model] | Model | None = None,
    *,
    repeats: int = 10,
    metric: str | None = None,
    random_state: int | None = 0,
) -> ComparisonResult:
    """Score models on the same repeated splits of the training and validation rows.

    Parameters
    ----------
    problem : Problem
        Supplies the rows and the split strategy. The test set is not used.
    models : str, Model or iterable of them, optional
        Each is "baseline", "network", a family name, or a fitted model. A fitted model is refitted
        with its hyperparameters and features, and named "model1", "model2" and so on. Defaults to
        the baseline, every family and the network.
    repeats : int, default=10
        Number of splits, from 2 to 1000.
    metric : str, optional
        Metric name. Defaults to the problem's metric.
    random_state : int or None, default=0
        Seed of the models that are given by name. It does not affect the splits.

    Returns
    -------
    ComparisonResult
        `frame` summarizes each model, `scores` holds the score on each split, and `verdict()`
        describes the paired test between two models.

    Raises
    ------
    InputError
        If an argument is invalid, a fitted model does not match `problem`, or there are too few
        rows to split.
    """
    if not _REPEATS_CONSTRAINT.is_satisfied_by(repeats):
        raise InputError(f"repeats must be {_REPEATS_CONSTRAINT.description}, not {repeats!r}.")
    candidates = select_candidates(problem, models, random_state)
    scoring = problem.get_metric(metric)
    comparison = Comparison(candidates, get_repeated_splits(problem, repeats), scoring)
    return ComparisonResult(comparison, run_to_completion(comparison))


def select_candidates(
    problem: Problem, models: Iterable[str | Model] | Model | None, random_state: int | None
) -> list[Candidate]:
    """Return the candidates for the arguments of `compare`, or raise InputError."""
    seed = RANDOM_STATE.validate_value(random_state)
    defaults = {each.name: each for each in make_default_candidates(problem.task, seed)}
    if models is None:
        return list(defaults.values())
    candidates = []
    fitted_count = 0
    for model in dict.fromkeys([models] if isinstance(models, str | Model) else models):
        if isinstance(model, Model) and model.spec.task == problem.task:
            fitted_count += 1
            candidates.append(_make_candidate_from_model(f"model{fitted_count}", model, problem))
        elif model in defaults:
            candidates.append(defaults[str(model)])
        else:
            raise InputError(
                f"{model!r} cannot be compared. Give a fitted model for {problem.task}, "
                f"or one of {', '.join(defaults)}."
            )
    if not candidates:
        raise InputError("Give one or more models to compare.")
    return candidates


def _make_candidate_from_model(name: str, model: Model, problem: Problem) -> Candidate:
    """Return a candidate with the hyperparameters, features and threshold of `model`.

    A model fitted to another table or target contributes only its hyperparameters.
    """
    candidate = make_tree_candidate(name, describe_spec(model.spec), model.spec)
    model_problem = model.problem
    model_features = model_problem.encoding.names
    available = set(problem.encoding.names)
    has_same_data = (
        model_problem.table.digest == problem.table.digest
        and model_problem.target == problem.target
    )
    if has_same_data and model_problem.threshold is not None:
        label = f"{candidate.label}, threshold {model_problem.threshold:g}"
        candidate = replace(candidate, label=label, threshold=model_problem.threshold)
        if model_problem.positive_index != problem.positive_index:
            raise InputError(
                f"{name} has a threshold for another positive class than the problem's."
            )
    if not has_same_data or set(model_features) == available:
        return candidate
    if missing := [feature for feature in model_features if feature not in available]:
        raise InputError(
            f"{name} uses the features {format_list(missing)}, which this problem lacks. "
            "Compare on the problem that has the most features."
        )
    return replace(
        candidate,
        label=f"{candidate.label} on {format_list(model_features, 3)}",
        features=set(model_features),
    )


def _score_reference_fit(problem: Problem, fit: ReferenceFit, metric: Metric) -> TrialResult:
    outputs = fit.outputs if metric.needs_probabilities else fit.predict_samples(problem)
    scores = problem.score_sets(metric, outputs)
    return TrialResult(*scores, problem.n_validation, fit.weight_count, fit.seconds)


def _describe_significance(difference: MeanEstimate) -> str:
    if np.isnan(difference.p_value):
        return "too few splits have a score to test it"
    p_text = (
        "p < 0.001" if difference.p_value < 0.001 else f"p = {format_number(difference.p_value, 3)}"
    )
    if np.isnan(difference.interval[0]):
        return f"the same on every split, {p_text} by the sign test"
    low, high = (format_number(bound, 2) for bound in difference.interval)
    return f"95% interval {low} to {high}, {p_text}"
