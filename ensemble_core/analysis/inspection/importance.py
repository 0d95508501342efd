"""Permutation importance and split-based (impurity or gain) importance of each feature."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ensemble_core.analysis.caching import compute_cached
from ensemble_core.analysis.inspection.rerouting import (
    MAX_CELL_COUNT,
    RowVariants,
    compute_variant_outputs,
    estimate_rerouting_seconds,
)
from ensemble_core.errors import InputError
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.display import FrameDisplay
from ensemble_core.problems.encoding import Encoding
from ensemble_core.problems.metrics import Metric
from ensemble_core.training.fitting import compute_accuracy_or_r2
from ensemble_core.training.model import Model
from ensemble_core.trees.ensemble import Ensemble
from ensemble_core.trees.tree import LEAF, Tree
from ensemble_core.validation.arguments import validate_arguments

DEFAULT_REPEAT_COUNT = 5


@dataclass(frozen=True, eq=False, repr=False)
class Importances(FrameDisplay):
    """The result of `importances`. A categorical feature counts once, whatever its encoding.

    Attributes
    ----------
    names : tuple of str
        The feature names.
    drops : ndarray of shape (features, repeats)
        How much the problem's metric worsens when the feature is permuted.
    split_importances : ndarray of shape (features,)
        Each feature's fraction of the total impurity decrease or gain on the training rows.
    split_measure : str
        "impurity decrease" or "total gain".
    row_count : int
        The number of permuted rows.
    uses_validation_rows : bool
        False if training rows were permuted, because there are too few validation rows.
    """

    names: tuple[str, ...]
    drops: np.ndarray
    split_importances: np.ndarray
    split_measure: str
    row_count: int
    uses_validation_rows: bool

    @property
    def order(self) -> np.ndarray:
        """The feature indices, by descending permutation importance, then split importance."""
        return np.lexsort([-self.split_importances, -self.drops.mean(axis=1)])

    @property
    def frame(self) -> pd.DataFrame:
        """One row per feature, in `order`, with both importances."""
        columns = {
            "feature": self.names,
            "permutation": self.drops.mean(axis=1),
            "permutation std": self.drops.std(axis=1),
            self.split_measure: self.split_importances,
        }
        return pd.DataFrame(columns).iloc[self.order].reset_index(drop=True)


@validate_arguments
def importances(
    model: Model, *, repeats: int = DEFAULT_REPEAT_COUNT, rows: int | None = None
) -> Importances:
    """Compute the permutation importance and split importance of each feature.

    Parameters
    ----------
    model : Model
        The model to inspect.
    repeats : int, default=5
        The number of permutations of each feature.
    rows : int, optional
        Permute only the first `rows` validation rows; by default, all. Training rows are used if
        there are fewer than 2 validation rows.

    Returns
    -------
    Importances
        `frame` has one row per feature; `drops` has the score decrease of each feature and repeat.

    Raises
    ------
    InputError
        If `repeats` is below 1 or `rows` is below 2.
    """
    if repeats < 1 or (rows is not None and rows < 2):
        raise InputError(
            "Permutation importance needs at least 1 repeat and 2 rows; "
            f"got repeats={repeats}, rows={rows}."
        )
    problem = model.problem
    ensemble = model.ensemble
    sample_indices = get_permuted_sample_indices(model)[:rows]
    selection = slice(sample_indices.start, sample_indices.stop)
    data = problem.encoding, problem.feature_values[selection], problem.y[selection]
    weights = None if problem.weights is None else problem.weights[selection]
    function = partial(
        compute_score_drops,
        ensemble,
        *data,
        repeats,
        problem.plan.seed,
        problem.get_metric(),
        weights,
    )
    estimated_seconds = estimate_rerouting_seconds(
        ensemble, len(sample_indices) * repeats, problem.encoding
    )
    return Importances(
        problem.encoding.names,
        compute_cached(
            model, ("score drops", len(sample_indices), repeats), function, estimated_seconds
        ),
        get_split_importances(model),
        "impurity decrease" if ensemble.trees[0].gain is None else "total gain",
        len(sample_indices),
        sample_indices.start > 0,
    )


def get_permuted_sample_indices(model: Model) -> range:
    """Return the validation sample indices, or the training ones if there are fewer than 2."""
    problem = model.problem
    if problem.n_validation < 2:
        return range(problem.n_train)
    return range(problem.n_train, len(problem.rows))


def estimate_interactive_row_count(model: Model) -> int:
    """Return how many rows, from 200 to 2000, can be permuted at interactive speed."""
    cost_per_row = len(model.ensemble.trees) * (1 + model.problem.X.shape[1] / 100)
    return int(np.clip(round(250_000 / cost_per_row, -2), 200, 2000))


def compute_score_drops(
    ensemble: Ensemble,
    encoding: Encoding,
    feature_values: np.ndarray,
    y: np.ndarray,
    repeats: int,
    seed: int,
    metric: Metric,
    weights: np.ndarray | None,
) -> np.ndarray:
    """Return how much `metric` worsens when each feature is permuted, shape (features, repeats).

    `feature_values` has shape (rows, features), before one-hot encoding. The permutations match
    scikit-learn's `permutation_importance` with `random_state=seed`.
    """
    row_count, feature_count = feature_values.shape
    permutations = _make_permutations(row_count, repeats, seed)
    batch_size = max(1, MAX_CELL_COUNT // (feature_count * repeats * len(ensemble.base)))
    # Probabilities of many classes would not fit in memory for all features at once.
    group_size = feature_count
    if metric.needs_probabilities:
        group_size = max(1, 4 * MAX_CELL_COUNT // (row_count * repeats * len(ensemble.base)))
    drops = np.empty((feature_count, repeats))
    for group_start in range(0, feature_count, group_size):
        group = slice(group_start, group_start + group_size)
        original_batches = []
        permuted_batches = []
        for start in range(0, row_count, batch_size):
            batch = slice(start, start + batch_size)
            values = feature_values[batch, :, None].repeat(repeats, axis=2)
            values[:, group] = feature_values[permutations[batch]].transpose(0, 2, 1)[:, group]
            original_sums, permuted_sums = compute_variant_outputs(
                ensemble, RowVariants(encoding, feature_values[batch], values)
            )
            original_batches.append(
                ensemble.compute_outputs(original_sums, metric.needs_probabilities)
            )
            outputs = ensemble.compute_outputs(permuted_sums, metric.needs_probabilities)
            permuted_batches.append(outputs.reshape(*values.shape, *outputs.shape[1:])[:, group])
        original = np.concatenate(original_batches)
        permuted = np.moveaxis(np.concatenate(permuted_batches), 0, 2)
        if metric.needs_probabilities:  # rounding in the rerouted sums would break tied ranks
            original = original.round(12)
            permuted = permuted.round(12)
        scores = _score_variants(metric, y, permuted, weights)
        drops[group] = metric.sign * (metric.score(y, original, weights) - scores)
    return drops.round(12)


def _score_variants(
    metric: Metric, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """Return shape (features, repeats), given `outputs` of shape (features, repeats, rows, ...)."""
    if metric.name in ("accuracy", "r2"):  # vectorized
        return compute_accuracy_or_r2(y, outputs, metric.task == "classification", weights)
    return np.array(
        [
            [metric.score(y, repeat_outputs, weights) for repeat_outputs in feature_outputs]
            for feature_outputs in outputs
        ]
    )


def get_split_importances(model: Model) -> np.ndarray:
    """Return the library's `feature_importances_` by feature; for XGBoost, "total_gain"."""
    key = *model.key, "split importances"
    return get_or_compute(
        key, lambda: _compute_split_importances(model.ensemble, model.problem.encoding)
    )


def _compute_split_importances(ensemble: Ensemble, encoding: Encoding) -> np.ndarray:
    sums = np.zeros(len(encoding.features))
    for index, tree in enumerate(ensemble.trees):
        internal_nodes = np.flatnonzero(tree.left != LEAF)
        tree_importances = np.bincount(
            encoding.column_feature_indices[tree.column[internal_nodes]],
            _compute_node_gains(tree, internal_nodes),
            len(sums),
        )
        if tree.gain is None and tree_importances.sum() > 0:
            tree_importances *= (
                1 if ensemble.estimator_weights is None else ensemble.estimator_weights[index]
            ) / tree_importances.sum()
        sums += tree_importances
    return sums / (sums.sum() or 1)


def _compute_node_gains(tree: Tree, internal_nodes: np.ndarray) -> np.ndarray:
    if tree.gain is not None:
        return tree.gain[internal_nodes]
    weighted_impurity = tree.weight * tree.impurity
    return (
        weighted_impurity[internal_nodes]
        - weighted_impurity[tree.left[internal_nodes]]
        - weighted_impurity[tree.right[internal_nodes]]
    )


def _make_permutations(row_count: int, repeats: int, seed: int) -> np.ndarray:
    """Return each row's source row, shape (rows, repeats), as scikit-learn permutes for `seed`."""
    random_state = np.random.RandomState(np.random.RandomState(seed).randint(2**31))
    permutation = np.arange(row_count)
    orders = [np.arange(row_count)]
    for _ in range(repeats):
        random_state.shuffle(permutation)
        orders.append(orders[-1][permutation])
    return np.column_stack(orders[1:])
