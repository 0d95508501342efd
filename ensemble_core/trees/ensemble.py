"""Tree ensembles that aggregate their trees exactly as their libraries do.

The *summed outputs* are the sum of the trees' contributions before averaging or the link function,
with shape (rows, classes), or (rows, 1) for regression. They are added in tree order and in the
library's precision, so that ties are broken identically.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from ensemble_core.tables.columns import THREAD_COUNT, thread_map
from ensemble_core.trees.tree import PackedTrees, Tree

_MIN_THREADED_ROWS = 2000


class Aggregation(Enum):
    """How an ensemble aggregates the outputs of its trees."""

    MEAN = "mean"  # of the trees' class proportions or predicted values
    WEIGHTED_VOTE = "weighted vote"  # AdaBoost
    SUM = "sum"  # gradient boosting


class Link(Enum):
    """The function of a regressor's prediction that its trees add up to."""

    IDENTITY = "identity"
    LOG = "log"  # Poisson, gamma and Tweedie losses
    LOGIT = "logit"  # a target between 0 and 1

    def invert(self, values: np.ndarray) -> np.ndarray:
        """Convert the summed outputs `values` to predictions, as a new array."""
        if self is Link.IDENTITY:
            return values.copy()
        return np.exp(values) if self is Link.LOG else expit(values)


@dataclass(frozen=True)
class DecisionThreshold:
    """Predict the positive one of two classes where its probability is at least `probability`."""

    positive_index: int
    probability: float

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        """Return class indices, given probabilities of shape (rows, 2)."""
        is_positive = probabilities[:, self.positive_index].astype(np.float64) >= self.probability
        return np.where(is_positive, self.positive_index, 1 - self.positive_index)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Fitted trees and the rule that aggregates their outputs.

    Attributes
    ----------
    trees : tuple of Tree
        In fitting order.
    base : ndarray of shape (outputs,)
        The summed outputs before the first tree; -inf for a class absent from a booster's training
        rows.
    aggregation : Aggregation
    trees_per_round : int
        The number of classes for multiclass gradient boosting; otherwise 1.
    estimator_weights : ndarray of shape (trees,) or None
        Each tree's weight in a weighted vote.
    in_bag_counts : ndarray of shape (trees, training rows) or None
        How often each row occurs in each tree's sample.
    estimator_features : ndarray of shape (trees, sampled columns) or None
        The matrix columns that each tree was fitted on.
    threshold : DecisionThreshold or None
        None uses the library's decision rule.
    link : Link
        Of a gradient-boosted regressor.
    min_positive_margin : float or None
        The lowest log-odds at which the library predicts the second of two classes; None if it
        compares the probability with 0.5.
    """

    trees: tuple[Tree, ...]
    base: np.ndarray
    aggregation: Aggregation = Aggregation.MEAN
    trees_per_round: int = 1
    estimator_weights: np.ndarray | None = None
    in_bag_counts: np.ndarray | None = None
    estimator_features: np.ndarray | None = None
    threshold: DecisionThreshold | None = None
    link: Link = Link.IDENTITY
    min_positive_margin: float | None = None

    @property
    def round_count(self) -> int:
        """The number of boosting rounds, or of trees in an unboosted ensemble."""
        return len(self.trees) // self.trees_per_round

    @property
    def is_classifier(self) -> bool:
        """Whether the ensemble predicts classes."""
        return len(self.base) > 1

    @property
    def is_boosted(self) -> bool:
        """Whether the trees were fitted by AdaBoost or gradient boosting."""
        return self.aggregation is not Aggregation.MEAN

    @property
    def is_logistic(self) -> bool:
        """Whether one log-odds, that of class `trees[0].output`, decides between two classes."""
        return (
            self.aggregation is Aggregation.SUM and self.is_classifier and self.trees_per_round == 1
        )

    @cached_property
    def nbytes(self) -> int:
        """The approximate memory use in bytes."""
        return sum(t.nbytes for t in self.trees) + (
            0 if self.in_bag_counts is None else self.in_bag_counts.nbytes
        )

    def truncate(self, round_count: int) -> Ensemble:
        """Return the first `round_count` rounds, which equal a fit with that `n_estimators`."""
        tree_count = round_count * self.trees_per_round
        if tree_count >= len(self.trees):
            return self
        return replace(
            self,
            trees=self.trees[:tree_count],
            estimator_weights=None
            if self.estimator_weights is None
            else self.estimator_weights[:tree_count],
            in_bag_counts=None if self.in_bag_counts is None else self.in_bag_counts[:tree_count],
            estimator_features=None
            if self.estimator_features is None
            else self.estimator_features[:tree_count],
        )

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Return the leaf index of each row of `X` in each tree, with shape (trees, rows)."""
        max_node_count = max(len(tree.left) for tree in self.trees)
        leaf_indices = np.empty((len(self.trees), len(X)), np.min_scalar_type(max_node_count))

        def apply_trees(tree_indices: range) -> None:
            for index in tree_indices:
                leaf_indices[index] = self.trees[index].apply(X)

        indices = range(len(self.trees))
        if len(X) < _MIN_THREADED_ROWS:  # GIL contention would outweigh the parallelism
            apply_trees(indices)
        else:
            thread_map(
                apply_trees,
                [indices[offset::THREAD_COUNT] for offset in range(THREAD_COUNT)],
                row_count=leaf_indices.size,
            )
        return leaf_indices

    def iter_staged_outputs(
        self, leaf_indices: np.ndarray, initial_outputs: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """Yield the summed outputs after each round, as one array that is updated in place.

        The parameters are those of `compute_summed_outputs`.
        """
        summed_outputs = (
            np.tile(self.base, (leaf_indices.shape[1], 1))
            if initial_outputs is None
            else initial_outputs.copy()
        )
        for tree_count, (tree, tree_leaves) in enumerate(
            zip(self.trees, leaf_indices, strict=False), 1
        ):
            if tree.output_index is None:
                summed_outputs += tree.contribution.take(tree_leaves, axis=0)
            else:
                summed_outputs[:, tree.output_index] += tree.contribution.take(tree_leaves)
            if tree_count % self.trees_per_round == 0:
                yield summed_outputs

    def iter_staged_predictions(self, leaf_indices: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the predictions after each round, given `leaf_indices` from `apply`."""
        for round_count, summed_outputs in enumerate(self.iter_staged_outputs(leaf_indices), 1):
            yield self.compute_predictions(summed_outputs, round_count)

    def compute_summed_outputs(
        self, leaf_indices: np.ndarray, initial_outputs: np.ndarray | None = None
    ) -> np.ndarray:
        """Sum the contributions of all trees.

        Parameters
        ----------
        leaf_indices : ndarray of shape (trees, rows)
            The result of `apply`.
        initial_outputs : ndarray of shape (rows, outputs), optional
            The summed outputs of earlier trees, used instead of `base`.

        Returns
        -------
        ndarray of shape (rows, outputs)
        """
        *_, last = self.iter_staged_outputs(leaf_indices, initial_outputs)
        return last

    def aggregate_outputs(
        self, summed_outputs: np.ndarray, round_count: int | None = None
    ) -> np.ndarray:
        """Convert `summed_outputs` to means, AdaBoost decision values or boosting margins.

        `round_count` is the number of rounds in the sum; by default, all of them.
        """
        if self.aggregation is Aggregation.SUM:
            return summed_outputs
        round_count = round_count or self.round_count
        return summed_outputs / (
            round_count
            if self.estimator_weights is None
            else self.estimator_weights[:round_count].sum()
        )

    def compute_predictions(
        self, summed_outputs: np.ndarray, round_count: int | None = None
    ) -> np.ndarray:
        """Return class indices or values from the `summed_outputs` of `round_count` rounds."""
        if self.threshold:
            return self.threshold.apply(self.compute_probabilities(summed_outputs, round_count))
        if self.is_logistic:
            class_indices = np.flatnonzero(self._is_class_present)
            margins = summed_outputs[:, class_indices[-1]]
            is_positive = (
                expit(margins) > 0.5  # a tiny log-odds rounds to 0.5
                if self.min_positive_margin is None
                else margins >= self.min_positive_margin
            )
            return np.where(is_positive, class_indices[-1], class_indices[0])
        aggregated = self.aggregate_outputs(summed_outputs, round_count)
        return (
            aggregated.argmax(axis=1) if self.is_classifier else self.link.invert(aggregated[:, 0])
        )

    def compute_probabilities(
        self, summed_outputs: np.ndarray, round_count: int | None = None
    ) -> np.ndarray:
        """Return class probabilities from the `summed_outputs` of `round_count` rounds.

        They equal the library's `predict_proba`.
        """
        aggregated = self.aggregate_outputs(summed_outputs, round_count)
        if self.aggregation is Aggregation.MEAN:
            return aggregated
        if self.aggregation is Aggregation.WEIGHTED_VOTE:
            return softmax(aggregated / self._other_class_count, axis=1)
        if self.is_logistic and self._is_class_present.sum() == 2:
            first, second = np.flatnonzero(self._is_class_present)
            probabilities = np.zeros_like(aggregated)
            probabilities[:, second] = expit(aggregated[:, second])
            probabilities[:, first] = 1 - probabilities[:, second]
            return probabilities
        return softmax(aggregated, axis=1)

    def compute_outputs(
        self, summed_outputs: np.ndarray, as_probabilities: bool, round_count: int | None = None
    ) -> np.ndarray:
        """Return the probabilities or the predictions, whichever a metric needs."""
        return (self.compute_probabilities if as_probabilities else self.compute_predictions)(
            summed_outputs, round_count
        )

    def compute_class_support(
        self, summed_outputs: np.ndarray, round_count: int | None = None
    ) -> np.ndarray:
        """Return class probabilities, or weighted vote shares for AdaBoost.

        AdaBoost's probabilities stay close to 1/K for K classes, so they are uninformative.
        """
        if self.aggregation is not Aggregation.WEIGHTED_VOTE:
            return self.compute_probabilities(summed_outputs, round_count)
        decision = self.aggregate_outputs(summed_outputs, round_count)
        return np.clip(
            (decision * self._other_class_count + 1) / (self._other_class_count + 1), 0, 1
        )

    def __getstate__(self) -> dict[str, Any]:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {"trees": PackedTrees(self.trees)}

    @cached_property
    def _is_class_present(self) -> np.ndarray:
        return np.isfinite(self.base)

    @cached_property
    def _other_class_count(self) -> int:
        return max(1, int(self._is_class_present.sum()) - 1)


def make_boosted_ensemble(
    trees: Sequence[Tree], base_margins: np.ndarray, present_classes: np.ndarray, class_count: int
) -> Ensemble:
    """Build a gradient-boosted ensemble, and assign each tree its output.

    Parameters
    ----------
    trees : sequence of Tree
        Round by round. A round has one tree per present class, or one for the last of two.
    base_margins : ndarray of shape (trees per round,)
        The sums before the first round, in the precision in which the library adds.
    present_classes : ndarray of int
        The class indices that the library was fitted on; [0] for regression.
    class_count : int
        The number of classes in the problem; 0 for regression.
    """
    output_indices = present_classes[-len(base_margins) :]
    base = np.full(max(1, class_count), -np.inf, base_margins.dtype)
    base[present_classes] = 0
    base[output_indices] = base_margins
    assigned = tuple(
        replace(tree, output_index=int(output_indices[index % len(output_indices)]))
        for index, tree in enumerate(trees)
    )
    return Ensemble(assigned, base, Aggregation.SUM, trees_per_round=len(output_indices))
