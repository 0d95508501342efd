"""Score each training row with only the trees for which it is out-of-bag.

scikit-learn's `oob_score_` treats a row that is in every bootstrap sample as predicted 0. Here such
rows are not scored, and the fraction that is scored is reported as coverage.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.problems.metrics import Metric
from ensemble_core.problems.problem import Problem
from ensemble_core.training.model import Model
from ensemble_core.trees.ensemble import Ensemble


@dataclass(frozen=True, eq=False)
class OutOfBagPredictions:
    """Out-of-bag predictions. Arrays have one entry per training row."""

    summed_outputs: np.ndarray  # (rows, outputs), summed over the row's out-of-bag trees
    oob_tree_counts: np.ndarray  # number of trees for which the row is out-of-bag
    predictions: np.ndarray  # class index or value; meaningless where not covered

    @property
    def is_covered(self) -> np.ndarray:
        """The mask of rows that are out-of-bag for at least one tree."""
        return self.oob_tree_counts > 0


@dataclass(frozen=True, eq=False)
class OutOfBagCurve:
    """Out-of-bag score and coverage. Entry `i` of each array is for the first `i + 1` trees."""

    scores: np.ndarray  # by the problem's metric, on the covered rows; NaN if too few are covered
    coverage: np.ndarray  # fraction of the training rows


def iter_out_of_bag_predictions(
    ensemble: Ensemble, leaf_indices: np.ndarray
) -> Iterator[OutOfBagPredictions]:
    """Yield the out-of-bag predictions after each tree.

    Parameters
    ----------
    ensemble : Ensemble
    leaf_indices : ndarray of shape (trees, samples)
        The leaf of each sample in each tree, with the training rows first.

    Yields
    ------
    OutOfBagPredictions
        The same object each time, updated in place.

    Raises
    ------
    InputError
        If `ensemble` has no in-bag counts.
    """
    if ensemble.in_bag_counts is None:
        raise InputError("This model uses no bootstrap samples, so no row is out-of-bag.")
    row_count = ensemble.in_bag_counts.shape[1]
    summed_outputs = np.zeros((row_count, len(ensemble.base)))
    oob_tree_counts = np.zeros(row_count, np.int32)
    state = OutOfBagPredictions(
        summed_outputs,
        oob_tree_counts,
        np.zeros(row_count, np.intp if ensemble.is_classifier else float),
    )
    for tree, in_bag_counts, tree_leaf_indices in zip(
        ensemble.trees, ensemble.in_bag_counts, leaf_indices, strict=False
    ):
        oob_indices = np.flatnonzero(in_bag_counts == 0)
        summed_outputs[oob_indices] = sums = summed_outputs.take(
            oob_indices, axis=0
        ) + tree.value.take(tree_leaf_indices[oob_indices], axis=0)
        oob_tree_counts[oob_indices] += 1
        state.predictions[oob_indices] = (
            sums.argmax(axis=1)
            if ensemble.is_classifier
            else sums[:, 0] / oob_tree_counts[oob_indices]
        )
        yield state


def score_out_of_bag(
    model: Model, state: OutOfBagPredictions, metric: Metric
) -> tuple[float, float]:
    """Return the score on the covered rows, and the fraction of training rows that are covered."""
    covered_indices = np.flatnonzero(state.is_covered)
    outputs = state.predictions
    if metric.needs_probabilities or model.ensemble.threshold:
        outputs = state.summed_outputs / np.maximum(state.oob_tree_counts, 1)[:, None]
    if model.ensemble.threshold and not metric.needs_probabilities:
        outputs = model.ensemble.threshold.apply(outputs)
    score = model.problem.score_samples(metric, outputs, covered_indices)
    return score, len(covered_indices) / len(outputs)


def get_out_of_bag_caveat(problem: Problem) -> str:
    """Return a sentence if the split keeps groups or time apart, which bootstrap samples do not."""
    if problem.split_strategy == "random":
        return ""
    ignored = "time" if problem.split_strategy == "time" else "groups"
    return f"Out-of-bag scores ignore {ignored}, as a random split does, so they may be too good."


def _compute_curve(model: Model) -> OutOfBagCurve:
    metric = model.problem.get_metric()
    states = iter_out_of_bag_predictions(model.ensemble, model.leaf_indices)
    scores, coverage = np.transpose([score_out_of_bag(model, state, metric) for state in states])
    return OutOfBagCurve(scores, coverage)


def get_out_of_bag_curve(model: Model) -> OutOfBagCurve:
    """Return the cached out-of-bag curve. A longer cached curve serves every smaller tree count."""
    tree_count = model.ensemble.round_count
    curve = get_or_compute(
        (*model.fit_key, "out of bag"),
        lambda: _compute_curve(model),
        round_count=tree_count,
    )
    return OutOfBagCurve(curve.scores[:tree_count], curve.coverage[:tree_count])
