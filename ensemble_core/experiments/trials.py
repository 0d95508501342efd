"""Score many models with the minimum number of fits.

Smaller tree counts are prefixes of one fit, and a fit is reused for every depth limit that none
of its trees reached. Each `TrialResult` is cached separately from its fit, so it survives both
the eviction of the fit and a canceled run.
"""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from ensemble_core.analysis.bagging.out_of_bag import iter_out_of_bag_predictions, score_out_of_bag
from ensemble_core.errors import InputError
from ensemble_core.execution import jobs
from ensemble_core.execution.cache import CACHE, CacheKey, get_or_compute
from ensemble_core.experiments.results import (
    CostEstimate,
    ExperimentResults,
    TrialResult,
    TrialResultMap,
)
from ensemble_core.problems.metrics import Metric
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import ModelSpec
from ensemble_core.training.fitting import FitResult
from ensemble_core.training.model import Model, make_fit_job
from ensemble_core.trees.tree import LEAF, Tree, compute_node_offsets


@dataclass(frozen=True, eq=False)
class TrialBatch:
    """Trials that share one fit: the same split, and specs that differ only in rounds."""

    problem: Problem
    specs: dict[int, ModelSpec]  # by trial index

    @cached_property
    def spec(self) -> ModelSpec:
        """The spec with the most rounds, which is the one that is fitted."""
        return max(self.specs.values(), key=lambda spec: spec.round_count)

    @cached_property
    def job(self) -> jobs.Job[FitResult]:
        """The job that fits `spec`."""
        return make_fit_job(self.problem, self.spec)

    @property
    def depth_limit(self) -> float:
        """`max_depth` of `spec`; infinity if it is unlimited."""
        return self.spec.values["max_depth"] or math.inf

    @cached_property
    def depth_group_key(self) -> CacheKey:
        """Key shared by batches that differ only in `max_depth`.

        Batches with `ccp_alpha` are not grouped: pruning hides the depth that a tree reached.
        """
        values = self.spec.values
        spec = self.spec if values.get("ccp_alpha") else self.spec.with_params(max_depth=1)
        return self.problem.key, spec.key


@dataclass(frozen=True, eq=False)
class Trials:
    """An `Experiment` that fits and scores each (problem, spec) pair.

    `pairs` is ordered by point, then by split.
    """

    pairs: Sequence[tuple[Problem, ModelSpec]]
    metric: Metric
    n_splits: int = 1
    out_of_bag: bool = False

    @cached_property
    def key(self) -> tuple[CacheKey, ...]:
        """Cache key of each trial's result."""
        suffix = "trial result", self.metric.name, self.out_of_bag
        return tuple((*problem.key, *spec.key, *suffix) for problem, spec in self.pairs)

    def get_cached_results(self) -> TrialResultMap:
        """Return the cached results by trial index."""
        entries = enumerate(map(CACHE.get_entry, self.key))
        return {trial: entry.value for trial, entry in entries if entry}

    def estimate_cost(self) -> CostEstimate:
        """Estimate the cost of the fits that are not cached."""
        batches = self.make_batches(self.get_cached_results())
        seconds = [
            batch.job.estimated_seconds
            for batch in batches
            if jobs.get_cached_result(batch.job) is None
        ]
        return CostEstimate(len(seconds), sum(seconds))

    def run(self) -> Generator[ExperimentResults]:
        """Yield the cached results immediately, then the cumulative results after each fit."""
        n_points = len(self.pairs) // self.n_splits
        for results in self._iter_results():
            yield ExperimentResults(self.metric, n_points, self.n_splits, dict(results))

    def _iter_results(self) -> Iterator[TrialResultMap]:
        """Fit the deepest batch of each depth group first, since the others may reuse its fit."""
        results = self.get_cached_results()
        yield results
        depth_groups: dict[CacheKey, list[TrialBatch]] = {}
        for batch in sorted(self.make_batches(results), key=lambda batch: batch.depth_limit):
            depth_groups.setdefault(batch.depth_group_key, []).append(batch)
        deepest = [batches.pop() for batches in depth_groups.values()]
        for batch, fit in self._fit_batches(deepest):
            reusing = [batch, *_pop_reusable_batches(depth_groups[batch.depth_group_key], fit)]
            for reusing_batch in reusing:
                results |= self.score_batch(reusing_batch, fit)
            yield results
        remaining = sorted(
            chain.from_iterable(depth_groups.values()), key=lambda batch: min(batch.specs)
        )
        for batch, fit in self._fit_batches(remaining):
            results |= self.score_batch(batch, fit)
            yield results

    def make_batches(self, finished: TrialResultMap) -> list[TrialBatch]:
        """Group the trials that are not in `finished` by the fit that they share."""
        batches: dict[CacheKey, TrialBatch] = {}
        for trial, (problem, spec) in enumerate(self.pairs):
            if trial not in finished:
                batch = batches.setdefault((problem.key, spec.fit_key), TrialBatch(problem, {}))
                batch.specs[trial] = spec
        return list(batches.values())

    def _fit_batches(
        self, batches: list[TrialBatch]
    ) -> Iterator[tuple[TrialBatch, FitResult | str]]:
        for index, fit in iter_job_results([batch.job for batch in batches]):
            yield batches[index], fit

    def score_batch(self, batch: TrialBatch, fit: FitResult | str) -> TrialResultMap:
        """Return and cache the results of `batch`, given its `fit` or its error message."""
        if isinstance(fit, str):
            return dict.fromkeys(batch.specs, fit)
        model = Model(batch.problem, batch.spec, fit)
        rounds_by_trial = {
            trial: model.count_used_rounds(spec.round_count) for trial, spec in batch.specs.items()
        }
        results = _compute_trial_results(
            model, set(rounds_by_trial.values()), self.metric, self.out_of_bag
        )
        return {
            trial: get_or_compute(self.key[trial], partial(results.__getitem__, rounds))
            for trial, rounds in rounds_by_trial.items()
        }


def iter_job_results(pending_jobs: Sequence[jobs.Job[Any]]) -> Generator[tuple[int, Any]]:
    """Yield (index, result) as each job finishes; an `InputError` yields its message instead."""
    with closing(jobs.iter_results_or_errors(pending_jobs)) as finished:
        for index, result in finished:
            yield index, str(result) if isinstance(result, InputError) else result


def _pop_reusable_batches(shallower: list[TrialBatch], fit: FitResult | str) -> list[TrialBatch]:
    """Remove and return the batches whose depth limit no tree of `fit` reached.

    `shallower` must be sorted by ascending depth limit.
    """
    if isinstance(fit, str) or not shallower:
        return []
    max_depth = _compute_max_depth(fit.fitted.ensemble.trees)
    reusable = [batch for batch in shallower if batch.depth_limit > max_depth]
    del shallower[len(shallower) - len(reusable) :]
    return reusable


def _compute_max_depth(trees: Sequence[Tree]) -> int:
    starts = compute_node_offsets(trees)
    children = np.concatenate([np.column_stack([tree.left, tree.right]) for tree in trees])
    offsets = np.repeat(starts[:-1], np.diff(starts))
    level = starts[:-1]
    depth = 0
    while len(level := level[children[level, 0] != LEAF]):
        level = (children[level] + offsets[level, None]).ravel()
        depth += 1
    return depth


def _compute_trial_results(
    model: Model, round_counts: set[int], metric: Metric, out_of_bag: bool
) -> dict[int, TrialResult]:
    """Return the result of each prefix of `model`, keyed by its round count."""
    ensemble = model.fit.fitted.ensemble
    leaf_counts = np.cumsum([tree.n_leaves for tree in ensemble.trees])
    seconds_per_round = (
        model.fit.cpu_seconds * model.fitted_round_count / ensemble.round_count / max(round_counts)
    )
    scores = dict(_iter_scores(model, round_counts, metric))
    has_oob_scores = out_of_bag and ensemble.in_bag_counts is not None
    oob_scores = dict(_iter_oob_scores(model, round_counts, metric)) if has_oob_scores else {}
    return {
        rounds: TrialResult(
            *scores[rounds],
            model.problem.n_validation,
            float(leaf_counts[rounds * ensemble.trees_per_round - 1]),
            seconds_per_round * rounds,
            *oob_scores.get(rounds, ()),
        )
        for rounds in round_counts
    }


def _iter_scores(
    model: Model, round_counts: set[int], metric: Metric
) -> Iterator[tuple[int, tuple[float, float]]]:
    """Yield (rounds, (training score, validation score)) for each of `round_counts`."""
    ensemble = model.fit.fitted.ensemble
    if model.has_fit_scores(metric):
        yield from (
            (rounds, tuple(model.fit.staged_scores[rounds - 1].tolist())) for rounds in round_counts
        )
        return
    for rounds, summed_outputs in _select_stages(
        round_counts, ensemble.iter_staged_outputs(model.fit.leaf_indices)
    ):
        outputs = ensemble.compute_outputs(summed_outputs, metric.needs_probabilities, rounds)
        yield rounds, model.problem.score_sets(metric, outputs)


def _iter_oob_scores(
    model: Model, round_counts: set[int], metric: Metric
) -> Iterator[tuple[int, tuple[float, float]]]:
    """Yield (rounds, (out-of-bag score, coverage)) for each of `round_counts`."""
    for rounds, state in _select_stages(
        round_counts, iter_out_of_bag_predictions(model.fit.fitted.ensemble, model.fit.leaf_indices)
    ):
        yield rounds, score_out_of_bag(model, state, metric)


def _select_stages(round_counts: set[int], stages: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    numbered = zip(range(1, max(round_counts) + 1), stages, strict=False)
    return ((rounds, stage) for rounds, stage in numbered if rounds in round_counts)
