"""Each tree's prediction for one point, and their aggregation round by round."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_core.training.model import Model
from ensemble_core.trees.ensemble import Aggregation, Ensemble


@dataclass(frozen=True, eq=False)
class Votes:
    """The per-tree and cumulative outputs of an ensemble for one point."""

    ensemble: Ensemble
    tree_outputs: np.ndarray  # (trees, outputs): class proportions, a prediction or a leaf value
    cumulative_outputs: np.ndarray  # (rounds, outputs): the summed outputs after each round
    is_out_of_bag: np.ndarray | None  # (trees,), for a training row of a model with in-bag counts

    @property
    def prediction(self) -> float:
        """The ensemble's prediction: a class index or a target value."""
        return self.ensemble.compute_predictions(self.cumulative_outputs[-1:])[0]

    @property
    def probabilities(self) -> np.ndarray:
        """The ensemble's probability of each class."""
        return self.ensemble.compute_probabilities(self.cumulative_outputs[-1:])[0]

    @property
    def is_class_vote(self) -> bool:
        """Whether each tree predicts a class. Gradient-boosted trees add leaf values instead."""
        return self.ensemble.is_classifier and self.ensemble.aggregation is not Aggregation.SUM

    @property
    def tree_classes(self) -> np.ndarray:
        """The class index that each tree predicts."""
        return self.tree_outputs.argmax(axis=1)

    @property
    def cumulative_vote_counts(self) -> np.ndarray:
        """The vote counts after each tree, shape (trees, classes)."""
        return np.cumsum(
            self.tree_classes[:, None] == np.arange(self.tree_outputs.shape[1]), axis=0
        )

    @property
    def cumulative_aggregates(self) -> np.ndarray:
        """The mean, weighted vote share or sum after each round, shape (rounds, outputs)."""
        if self.ensemble.aggregation is Aggregation.SUM:
            return self.cumulative_outputs
        if self.ensemble.estimator_weights is None:
            return self.cumulative_outputs / np.arange(1, len(self.cumulative_outputs) + 1)[:, None]
        vote_weights = self.cumulative_vote_weights
        return vote_weights / vote_weights.sum(axis=1, keepdims=True)

    @property
    def is_prediction_leading(self) -> np.ndarray:
        """For each round, whether the final predicted class leads by more than rounding error."""
        if self.ensemble.threshold:
            stages = enumerate(self.cumulative_outputs[:, None], 1)
            staged_predictions = [
                self.ensemble.compute_predictions(summed_outputs, round_count)[0]
                for round_count, summed_outputs in stages
            ]
            return np.array(staged_predictions) == self.prediction
        aggregates = self.cumulative_aggregates
        predicted_class = int(self.prediction)
        return (
            aggregates[:, predicted_class]
            > np.delete(aggregates, predicted_class, axis=1).max(axis=1) + 1e-12
        )

    @property
    def cumulative_vote_weights(self) -> np.ndarray:
        """AdaBoost's summed tree weights after each tree, shape (trees, classes)."""
        one_hot_votes = np.diff(self.cumulative_vote_counts, axis=0, prepend=0)
        return np.cumsum(
            one_hot_votes * np.asarray(self.ensemble.estimator_weights)[:, None], axis=0
        )


def compute_votes(
    model: Model, feature_values: np.ndarray, sample_index: int | None = None
) -> Votes:
    """Compute each tree's output for one point.

    Parameters
    ----------
    model : Model
    feature_values : ndarray of shape (features,)
        The point, before one-hot encoding.
    sample_index : int, optional
        The point's index into the training and validation rows, if it is one of them.

    Returns
    -------
    Votes
    """
    ensemble = model.ensemble
    if sample_index is None:
        leaf_indices = ensemble.apply(model.problem.encoding.encode(feature_values[None]))
    else:
        leaf_indices = model.leaf_indices[:, [sample_index]]
    tree_leaf_pairs = zip(ensemble.trees, leaf_indices[:, 0].tolist(), strict=True)
    tree_outputs = np.array([tree.value[leaf] for tree, leaf in tree_leaf_pairs])
    cumulative_outputs = np.array(
        [summed_outputs[0].copy() for summed_outputs in ensemble.iter_staged_outputs(leaf_indices)]
    )
    is_out_of_bag = None
    if (
        sample_index is not None
        and sample_index < model.problem.n_train
        and ensemble.in_bag_counts is not None
    ):
        is_out_of_bag = ensemble.in_bag_counts[:, sample_index] == 0
    return Votes(ensemble, tree_outputs, cumulative_outputs, is_out_of_bag)


def rank_rows_by_error(model: Model, max_row_count: int = 300) -> pd.DataFrame:
    """Return up to `max_row_count` rows for display, indexed by sample index.

    For classification, misclassified rows come first, and each group is ordered by ascending
    margin. For regression, rows are ordered by descending absolute residual; the "Residual" column
    is actual minus predicted.
    """
    problem = model.problem
    ensemble = model.ensemble
    predicted = ensemble.compute_predictions(model.summed_outputs)
    if problem.is_classification:
        partitioned = np.partition(ensemble.compute_class_support(model.summed_outputs), -2, axis=1)
        column_name = "Margin"
        column_values = (partitioned[:, -1] - partitioned[:, -2]).round(12)  # so that a tie is 0
        if threshold := ensemble.threshold:
            probabilities = ensemble.compute_probabilities(model.summed_outputs)[
                :, threshold.positive_index
            ]
            column_values = np.abs(probabilities - threshold.probability).round(12)
        order = np.lexsort((column_values, predicted == problem.y))[:max_row_count]
    else:
        column_name = "Residual"
        column_values = problem.y - predicted
        order = np.argsort(-np.abs(column_values), kind="stable")[:max_row_count]
    columns = {
        "Row": problem.rows[order] + 1,
        "Set": problem.get_set_names(order),
        "Actual": [problem.format_target(value) for value in problem.y[order]],
        "Predicted": [problem.format_target(value) for value in predicted[order]],
        column_name: column_values[order],
    }
    return pd.DataFrame(columns, index=order)
