"""The candidate splits at one node, and why the tree chose its split or made a leaf."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ensemble_core.analysis.boosting.round_inputs import compute_adaboost_weights, compute_gradients
from ensemble_core.analysis.caching import run_inline_or_in_worker
from ensemble_core.analysis.tree import splits
from ensemble_core.analysis.tree.criteria import CLASS_IMPURITIES, ROWS, XGBoostCriterion
from ensemble_core.analysis.tree.rules import SplitCondition, make_split_condition
from ensemble_core.analysis.tree.splits import NodeSamples, Split
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.execution import jobs
from ensemble_core.formatting.text import format_count
from ensemble_core.training.families import Booster
from ensemble_core.trees.tree import to_inclusive_threshold

_SECONDS_PER_CELL = 1.5e-7
_CLASS_GAIN_TOLERANCE = 1e-12
_MIN_HISTOGRAM_HESSIAN = 1e-3  # `HistGradientBoosting` leaves at least this in each child


def get_default_impurity(tree_view: TreeView) -> str:
    """Return the key in `IMPURITIES` that is closest to the tree's own criterion."""
    criterion = tree_view.model.spec.values.get("criterion", "")
    if not tree_view.problem.classes:
        return "squared_error"
    return criterion if criterion in CLASS_IMPURITIES else "entropy"


@dataclass(frozen=True, eq=False)
class NodeSplits:
    """The candidate splits at `node`, with gains measured by `impurity`."""

    tree_view: TreeView
    node: int
    impurity: str  # ignored for a gradient-boosted tree, which has its own criterion

    def __post_init__(self) -> None:
        self.tree_view.model.spec.validate_refit()  # the gains need the tree's own training rows

    @cached_property
    def node_samples(self) -> NodeSamples:
        """The node's samples, with the weights and leaf size limits that the tree used."""
        tree_view = self.tree_view
        model = self.tree_view.model
        sample_indices = tree_view.subtree_index.get_sample_indices(self.node)
        if tree_view.is_gradient_boosted:
            return self._make_boosted_samples(sample_indices)
        X = model.fitted_matrix
        weights = (
            tree_view.sample_weights
            if model.ensemble.estimator_weights is None
            else compute_adaboost_weights(model, tree_view.round_index)
        )
        samples = splits.make_impurity_samples(
            X, model.problem.y[sample_indices], self.impurity, weights[sample_indices].astype(float)
        )
        return replace(
            samples,
            sample_indices=sample_indices,
            min_samples_leaf=self._resolve_row_count("min_samples_leaf"),
        )

    @cached_property
    def column_splits(self) -> list[Split]:
        """The best allowed split of each matrix column that has one."""
        key = *self.tree_view.key, "gains", self.node, self.impurity
        function = partial(splits.find_column_splits, self.node_samples)
        X = self.node_samples.X
        estimated_seconds = _SECONDS_PER_CELL * self.node_samples.sums[ROWS] * X.shape[1]
        return run_inline_or_in_worker(jobs.Job(key, function, estimated_seconds, 2 * X.nbytes))

    @cached_property
    def feature_splits(self) -> list[Split]:
        """The best split of each feature, by descending gain. Ties favor the tree's own column."""
        actual_column = self.actual_split.column if self.actual_split else None
        ranked = sorted(
            self.column_splits,
            key=lambda split: (-float(f"{split.gain:.9g}"), split.column != actual_column),
        )
        return splits.select_best_per_feature(ranked, self.tree_view.problem.encoding)

    @property
    def best_split(self) -> Split | None:
        """The allowed split with the highest gain; None if there is none."""
        return self.feature_splits[0] if self.feature_splits else None

    @cached_property
    def actual_split(self) -> Split | None:
        """The tree's own split, with its gain measured like the candidates'; None at a leaf."""
        if self.tree_view.is_leaf(self.node):
            return None
        tree = self.tree_view.tree
        node = self.node
        inclusive_threshold = float(tree.inclusive_threshold[node])
        missing_left = bool(tree.missing_left[node])
        return splits.evaluate_split(
            self.node_samples, int(tree.column[node]), inclusive_threshold, missing_left
        )

    def suggest_split(self, feature: str) -> Split | None:
        """Return the tree's own split if it is on `feature`, or else that feature's best split."""
        candidates = [self.actual_split, *self.feature_splits]
        return next(
            (split for split in candidates if split and self.get_feature_name(split) == feature),
            None,
        )

    def evaluate_threshold(self, column: int, threshold: float) -> Split:
        """Return the split of `column` at `threshold`, in the table's units.

        The comparison uses the library's operator: "≤" for scikit-learn and "<" for XGBoost.
        """
        encoded = self.tree_view.problem.encoding.get_column_feature(column)[0].encode(
            np.array([threshold])
        )[0, 0]
        inclusive_threshold = (
            to_inclusive_threshold(encoded) if self.tree_view.tree.strict else encoded
        )
        return splits.evaluate_split(self.node_samples, column, float(inclusive_threshold))

    def get_feature_name(self, split: Split) -> str:
        """Return the name of the feature that `split` tests."""
        return self.tree_view.problem.encoding.get_column_feature(split.column)[0].name

    def make_condition(self, split: Split) -> SplitCondition:
        """Return the condition of `split`, in the table's names and units."""
        problem = self.tree_view.problem
        strict = self.tree_view.tree.strict
        return make_split_condition(
            problem, split.column, split.inclusive_threshold, split.missing_left, strict
        )

    def is_column_available(self, split: Split) -> bool:
        """Return whether the column of `split` is in this tree's feature subset."""
        columns = self.tree_view.model.ensemble.estimator_features
        return columns is None or split.column in columns[self.tree_view.index]

    @property
    def explanation(self) -> str:
        """A sentence on whether the tree's split is the best one, or on why the node is a leaf."""
        if self.actual_split is None:
            return f"Node {self.node} is a leaf: {self._explain_leaf()}."
        if self.best_split is None or not self._exceeds_actual_gain(self.best_split):
            return "The tree took the best split there is."
        reason = self._explain_suboptimal_split(self.best_split)
        return f"The tree's split is not the best one here: {reason}."

    def _make_boosted_samples(self, sample_indices: np.ndarray) -> NodeSamples:
        tree_view = self.tree_view
        model = tree_view.model
        params = model.spec.values
        booster = model.spec.family.booster
        derivatives = compute_gradients(model, tree_view.round_index)
        cells = sample_indices, tree_view.index % model.ensemble.trees_per_round
        weights = tree_view.sample_weights[sample_indices]
        # With a Hessian of 1, the gain is the decrease in the squared error of the gradients.
        hessians = weights if booster is Booster.EXACT else derivatives.hessian[cells] * weights
        if booster is Booster.XGBOOST:
            criterion = XGBoostCriterion(params["reg_lambda"], params["reg_alpha"])
            min_child_weight = params["min_child_weight"]
        else:
            criterion = XGBoostCriterion(params.get("l2_regularization", 0.0), 0.0, "gain", True)
            min_child_weight = _MIN_HISTOGRAM_HESSIAN if booster is Booster.HISTOGRAM else 0.0
        samples = splits.make_gradient_samples(
            model.fitted_matrix, derivatives.gradient[cells] * weights, hessians, criterion
        )
        return replace(
            samples,
            sample_indices=sample_indices,
            min_child_weight=min_child_weight,
            min_samples_leaf=self._resolve_row_count("min_samples_leaf"),
        )

    def _exceeds_actual_gain(self, split: Split) -> bool:
        """Return whether `split` gains more than the tree's split, beyond rounding error.

        The absolute tolerance is for nearly pure nodes, whose gains are only rounding error.
        """
        tolerance = (
            _CLASS_GAIN_TOLERANCE
            if self.tree_view.problem.classes and not self.tree_view.is_gradient_boosted
            else 0
        )
        return (
            self.actual_split is not None
            and self.actual_split.gain < split.gain * (1 - 1e-6) - tolerance
        )

    def _resolve_row_count(self, parameter_name: str) -> int:
        value = self.tree_view.model.spec.values.get(parameter_name, 1)
        return (
            value
            if isinstance(value, int)
            else math.ceil(value * len(self.tree_view.in_bag_counts))
        )

    def _explain_suboptimal_split(self, best: Split) -> str:
        tree_view = self.tree_view
        params = self.tree_view.model.spec.values
        if (
            not tree_view.is_gradient_boosted
            and params["criterion"].replace("log_loss", "entropy") != self.impurity
        ):
            return f"it was chosen by {params['criterion'].replace('_', ' ')}"
        if not self.is_column_available(best):
            return "this tree was not given the best column"
        if tree_view.has_unknown_subsample:
            return "this round saw only some of these rows"
        if params.get("colsample_bytree", 1) < 1:
            return "this tree saw only some of the columns"
        family = tree_view.model.spec.family
        if family.booster is Booster.XGBOOST:
            return "XGBoost tries at most 256 thresholds per column"
        if family.booster is Booster.HISTOGRAM and params.get("max_features", 1) == 1:
            return f"it splits only between the {params.get('max_bins', 255)} bins of a column"
        actual = self.actual_split
        same_column_splits = (
            split for split in self.column_splits if actual and split.column == actual.column
        )
        # Bagging's max_features samples columns per tree, not per split.
        tries_all_columns = family.base_estimator_parameters or repr(
            params.get("max_features")
        ) in ("1.0", "None")
        if family.name == "extra_trees" and (
            tries_all_columns or any(map(self._exceeds_actual_gain, same_column_splits))
        ):
            return "it drew one threshold at random for each column that it tried"
        if not tries_all_columns:
            return "it tried only some columns, drawn at random"
        return "scikit-learn rounds the gains, and does not split values less than 1e-7 apart"

    def _explain_leaf(self) -> str:
        tree_view = self.tree_view
        spec = self.tree_view.model.spec
        sample_indices = tree_view.subtree_index.get_sample_indices(self.node)

        def describe_limit(name: str) -> str:
            parameter = spec.parameters[name]
            return f"'{parameter.label}' ({name}) is {parameter.format_value(spec.values[name])}"

        if not tree_view.is_gradient_boosted and np.ptp(tree_view.problem.y[sample_indices]) == 0:
            return "all its rows have the same target"
        if tree_view.subtree_index.depth[self.node] == (spec.values["max_depth"] or -1):
            return describe_limit("max_depth")
        if len(sample_indices) < self._resolve_row_count("min_samples_split"):
            distinct_rows = format_count(len(sample_indices), "distinct row")
            return f"it holds {distinct_rows}, and {describe_limit('min_samples_split')}"
        if not any(map(self.is_column_available, self.column_splits)):
            unconstrained = replace(self.node_samples, min_samples_leaf=1, min_child_weight=0)
            if any(map(self.is_column_available, splits.find_column_splits(unconstrained))):
                has_weight_limit = "min_child_weight" in spec.values
                limit = describe_limit(
                    "min_child_weight" if has_weight_limit else "min_samples_leaf"
                )
                return f"every split would leave too little on one side, since {limit}"
            return "its rows are identical in every column that the tree was given"
        if (
            self.best_split
            and self.best_split.gain <= 1e-6 / tree_view.problem.target_scaling.scale**2
            and tree_view.is_gradient_boosted
        ):
            return "no split has a positive gain"
        limits = [describe_limit(name) for name in ("ccp_alpha", "gamma") if spec.values.get(name)]
        if spec.values.get("max_leaf_nodes") and (
            tree_view.tree.n_leaves >= spec.values["max_leaf_nodes"] or spec.values.get("ccp_alpha")
        ):
            limits.append(describe_limit("max_leaf_nodes"))
        return " and ".join(limits) or "none of the splits that it tried was allowed and had a gain"
