"""One of a model's trees, with the samples that it was fitted on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_core.analysis.tree.rules import (
    SplitCondition,
    format_rule,
    get_node_condition,
    get_path_conditions,
)
from ensemble_core.analysis.tree.subtree_index import SubtreeIndex, make_subtree_index
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import format_count, format_number
from ensemble_core.problems.problem import Problem
from ensemble_core.training.model import Model
from ensemble_core.trees.ensemble import Aggregation
from ensemble_core.trees.tree import LEAF, Tree


@dataclass(frozen=True, eq=False)
class TreeView:
    """Tree `index` of `model`. It is cheap to construct; cache derived results under `key`."""

    model: Model
    index: int  # from 0

    @property
    def key(self) -> tuple[Any, ...]:
        """The cache key, which does not depend on the model's number of trees."""
        return *self.problem.key, self.model.spec.fit_key, "tree", self.index

    @property
    def problem(self) -> Problem:
        """The problem that the model was fitted on."""
        return self.model.problem

    @cached_property
    def tree(self) -> Tree:
        """The tree's node arrays."""
        return self.model.ensemble.trees[self.index]

    @property
    def round_index(self) -> int:
        """The round that fitted this tree, counted from 0."""
        return self.index // self.model.ensemble.trees_per_round

    @property
    def is_gradient_boosted(self) -> bool:
        """Whether the tree's leaf values are added to a running sum, as in XGBoost."""
        return self.model.ensemble.aggregation is Aggregation.SUM

    @property
    def name(self) -> str:
        """The display name, such as "Tree 3 of 100"."""
        ensemble = self.model.ensemble
        if ensemble.trees_per_round > 1:
            class_name = self.problem.class_names[self.tree.output_index or 0]
            return (
                f"Round {self.round_index + 1} of {ensemble.round_count}, the tree for {class_name}"
            )
        if not self.model.spec.is_ensemble:
            return "The tree"
        return f"Tree {self.index + 1} of {ensemble.round_count}"

    @cached_property
    def in_bag_counts(self) -> np.ndarray:
        """How often each fitted row occurs in the tree's bootstrap sample; ones if it has none."""
        counts = self.model.ensemble.in_bag_counts
        return (
            np.ones(self.model.fit.fitted.n_fitted, int) if counts is None else counts[self.index]
        )

    @cached_property
    def sample_weights(self) -> np.ndarray:
        """The weight that the tree gave each fitted row, before any boosting.

        If rows are sampled, scikit-learn applies sample and class weights to the sampling itself.
        """
        weights = self.model.training_weights
        if weights is None or self.model.ensemble.in_bag_counts is not None:
            return self.in_bag_counts.astype(np.float64)
        return weights[: len(self.in_bag_counts)]

    @cached_property
    def subtree_index(self) -> SubtreeIndex:
        """The cached index of the leaves and in-bag samples under each node."""

        def build_index() -> SubtreeIndex:
            in_bag_indices = np.flatnonzero(self.in_bag_counts)
            return make_subtree_index(
                self.tree, in_bag_indices, self.model.leaf_indices[self.index, in_bag_indices]
            )

        return get_or_compute((*self.key, "subtree index"), build_index)

    @cached_property
    def count_unit(self) -> str:
        """The unit of node counts: "sample" if the bootstrap sample repeats rows, else "row"."""
        return "sample" if self.in_bag_counts.max() > 1 else "row"

    def is_leaf(self, node: int) -> bool:
        """Return whether `node` is a leaf."""
        return bool(self.tree.left[node] == LEAF)

    def get_condition(self, node: int) -> SplitCondition:
        """Return the split condition of the internal `node`."""
        return get_node_condition(self.problem, self.tree, node)

    def get_children(self, node: int) -> tuple[int, int]:
        """Return the children of `node`: first where its condition is true, then false."""
        left = int(self.tree.left[node])
        right = int(self.tree.right[node])
        return (left, right) if self.get_condition(node).is_true_branch_left else (right, left)

    def describe_rule(self, node: int) -> str:
        """Return the conditions on the path from the root to `node`, as text."""
        return format_rule(get_path_conditions(self.problem, self.tree, node))

    def find_leaf(self, feature_values: np.ndarray) -> int:
        """Return the leaf that one point reaches. `feature_values` is not one-hot encoded."""
        return int(self.tree.apply(self.problem.encoding.encode(feature_values[None]))[0])

    def count_samples(self, node: int) -> int:
        """Return the number of in-bag samples at `node`, including repeats."""
        return int(self.in_bag_counts[self.subtree_index.get_sample_indices(node)].sum())

    def format_sample_count(self, node: int) -> str:
        """Return the sample count of `node` with its unit, such as "12 rows"."""
        return format_count(self.count_samples(node), self.count_unit)

    def count_classes(self, node: int) -> np.ndarray:
        """Return the number of in-bag samples of each class at `node`, including repeats."""
        sample_indices = self.subtree_index.get_sample_indices(node)
        counts = np.bincount(
            self.problem.y[sample_indices],
            self.in_bag_counts[sample_indices],
            len(self.problem.classes),
        )
        return counts.astype(int)

    def get_class_proportions(self, node: int) -> np.ndarray:
        """Return the node's stored class proportions; if gradient-boosted, those of its rows."""
        if not self.is_gradient_boosted:
            return self.tree.value[node]
        counts = self.count_classes(node)
        return counts / max(1, counts.sum())

    def format_prediction(self, node: int) -> str:
        """Return what `node` predicts as a leaf: a class, a target value or a signed leaf value."""
        value = self.tree.value[node]
        if self.is_gradient_boosted:
            leaf_value = float(value[0]) if abs(value[0]) > 1e-5 * self.max_abs_value else 0.0
            sign = "+" if leaf_value > 0 else ""
            return sign + format_number(leaf_value, 3)
        return self.problem.format_target(value.argmax() if self.problem.classes else value[0])

    @cached_property
    def max_abs_value(self) -> float:
        """The largest absolute node value. Far smaller values are float32 rounding error."""
        return float(np.abs(self.tree.value).max())

    @property
    def prediction_kind(self) -> str:
        """What a node predicts: "leaf value", "class", "median" or "mean"."""
        if self.is_gradient_boosted:
            return "leaf value"
        if self.problem.classes:
            return "class"
        return "median" if self.model.spec.values.get("criterion") == "absolute_error" else "mean"

    @property
    def has_unknown_subsample(self) -> bool:
        """Whether the tree was fitted on a random part of the rows, which is not recorded."""
        return self.model.spec.values.get("subsample", 1) < 1 or self.model.has_random_holdout

    @property
    def counts_note(self) -> str:
        """A sentence on how to interpret the node counts; empty if they are plain row counts."""
        if self.model.spec.is_imported:
            return (
                f"Counts are of the {self.problem.training_set_name} rows that reach each node; "
                "predictions are those that the model stores."
            )
        if self.has_unknown_subsample:
            return (
                f"{self.model.spec.family.label} does not record which rows this round sampled, "
                "so counts are of all the rows that it could sample."
            )
        if self.model.ensemble.estimator_weights is not None:
            return "Class proportions use this round's row weights."
        if self.model.ensemble.in_bag_counts is None:
            is_weighted = self.model.training_weights is not None
            return "Counts are of rows; the tree weights them." if is_weighted else ""
        distinct_rows = format_count(len(self.subtree_index.sample_indices), "distinct row")
        return f"Counts are of its bootstrap sample ({distinct_rows})."
