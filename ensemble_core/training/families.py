"""Model families and validated hyperparameter sets. To add a family, declare it in `FAMILIES`."""

import json
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from ensemble_core.errors import InputError
from ensemble_core.problems.problem import TASKS, Task
from ensemble_core.problems.target_scaling import TargetScaling
from ensemble_core.tables.columns import FLOAT32_MAX
from ensemble_core.training import (
    boosting_parameters,
    from_sklearn,
    from_xgboost,
    gradient_boosting,
)
from ensemble_core.training import parameters as p
from ensemble_core.training.estimator_constructor import EstimatorConstructor
from ensemble_core.training.fit_adapter import FitAdapter
from ensemble_core.training.parameters import Parameter


class Booster(Enum):
    """A gradient boosting algorithm, by how it scores splits and sets leaf values."""

    EXACT = "exact"  # a regression tree on the gradients, then a line search in each leaf
    HISTOGRAM = "histogram"  # gradient and Hessian sums over binned columns
    XGBOOST = "xgboost"  # as HISTOGRAM, with its own Hessians, penalties and thresholds


@dataclass(frozen=True, eq=False)
class ModelFamily:
    """An estimator class, its hyperparameters, and the adapter `grow` that fits it."""

    name: str
    label: str
    estimator: str  # the class's import path without the suffix "Classifier" or "Regressor"
    declare_parameters: Callable[[Task], tuple[Parameter, ...]]
    grow: FitAdapter
    tasks: tuple[Task, ...] = TASKS
    base_estimator_parameters: tuple[str, ...] = ()  # passed to the `estimator` tree
    supports_missing_values: bool = True
    supports_class_weight: bool = True  # otherwise they are applied as `sample_weight`
    booster: Booster | None = None  # None unless the family is gradient-boosted
    round_count_keyword: str = "n_estimators"  # the estimator's own name for `n_estimators`

    def resolve_alias(self, name: str) -> str:
        """Return "n_estimators" for `round_count_keyword`, and any other `name` unchanged."""
        return "n_estimators" if name == self.round_count_keyword else name

    @cached_property
    def parameters(self) -> dict[Task, dict[str, Parameter]]:
        """The hyperparameter declarations, by task and then by name."""
        common = {
            "classification": (p.CLASS_WEIGHT, p.RANDOM_STATE),
            "regression": (p.RANDOM_STATE,),
        }
        return {
            task: {
                parameter.name: parameter
                for parameter in (*self.declare_parameters(task), *common[task])
            }
            for task in self.tasks
        }


def _tree(task: Task) -> tuple[Parameter, ...]:
    """Declare the hyperparameters of a single decision tree."""
    size_limits = p.MIN_SAMPLES_SPLIT, p.MIN_SAMPLES_LEAF, p.MAX_LEAF_NODES
    return p.MAX_DEPTH, p.make_criterion_parameter(task), *size_limits, p.CCP_ALPHA


def _declare_bagging(task: Task) -> tuple[Parameter, ...]:
    sampling = p.MAX_SAMPLES, p.BOOTSTRAP, p.MAX_FEATURES_PER_TREE, p.BOOTSTRAP_FEATURES
    return p.N_ESTIMATORS.with_changes(default=10), *sampling, *_tree(task)


def _declare_forest(task: Task, bootstrap: bool = True) -> tuple[Parameter, ...]:
    max_features = p.MAX_FEATURES_PER_SPLIT.with_changes(
        default="sqrt" if task == "classification" else 1.0
    )
    return (
        p.N_ESTIMATORS,
        max_features,
        p.BOOTSTRAP.with_changes(default=bootstrap),
        p.MAX_SAMPLES,
        *_tree(task),
    )


def _declare_adaboost(task: Task) -> tuple[Parameter, ...]:
    n_estimators = p.N_ESTIMATORS.with_changes(default=50, flexibility=1)
    max_depth = p.MAX_DEPTH.with_changes(default=1)
    return (
        n_estimators,
        max_depth,
        p.LEARNING_RATE,
        p.make_criterion_parameter(task),
        p.MIN_SAMPLES_LEAF,
    )


def _declare_xgboost(task: Task) -> tuple[Parameter, ...]:
    max_depth = p.MAX_DEPTH.with_changes(
        default=6,
        constraint=p.make_integer_constraint(0),
        choices=(*range(1, 21), 0),
        value_labels=((0, "no limit"),),
    )
    boosting = (
        p.N_ESTIMATORS.with_changes(flexibility=1),
        max_depth,
        p.LEARNING_RATE.with_changes(default=0.3),
    )
    penalties = p.MIN_CHILD_WEIGHT, p.GAMMA, p.REG_LAMBDA, p.REG_ALPHA
    declared = *boosting, p.EARLY_STOPPING, p.SUBSAMPLE, p.COLSAMPLE, *penalties
    return tuple(parameter.with_changes(none_is_default=True) for parameter in declared)


_TARGET_SCALE_EXPONENTS = {"ccp_alpha": 2, "gamma": 2, "reg_alpha": 1}
_TREE_PARAMETERS = tuple(parameter.name for parameter in _tree("classification"))

FAMILIES = {
    family.name: family
    for family in (
        ModelFamily(
            "decision_tree",
            "Decision tree",
            "sklearn.tree.DecisionTree",
            _tree,
            from_sklearn.grow_tree,
        ),
        ModelFamily(
            "bagging",
            "Bagging",
            "sklearn.ensemble.Bagging",
            _declare_bagging,
            from_sklearn.grow_bagged,
            base_estimator_parameters=_TREE_PARAMETERS,
            supports_class_weight=False,
        ),
        ModelFamily(
            "random_forest",
            "Random forest",
            "sklearn.ensemble.RandomForest",
            _declare_forest,
            from_sklearn.grow_bagged,
        ),
        ModelFamily(
            "extra_trees",
            "Extra trees",
            "sklearn.ensemble.ExtraTrees",
            lambda task: _declare_forest(task, bootstrap=False),
            from_sklearn.grow_bagged,
        ),
        ModelFamily(
            "adaboost",
            "AdaBoost",
            "sklearn.ensemble.AdaBoost",
            _declare_adaboost,
            from_sklearn.grow_adaboost,
            tasks=("classification",),
            base_estimator_parameters=_TREE_PARAMETERS,
            supports_missing_values=False,
            supports_class_weight=False,
        ),
        ModelFamily(
            "gradient_boosting",
            "Gradient boosting",
            "sklearn.ensemble.GradientBoosting",
            boosting_parameters.declare_gradient_boosting,
            gradient_boosting.grow_gradient_boosting,
            supports_missing_values=False,
            supports_class_weight=False,
            booster=Booster.EXACT,
        ),
        ModelFamily(
            "hist_gradient_boosting",
            "Histogram boosting",
            "sklearn.ensemble.HistGradientBoosting",
            boosting_parameters.declare_hist_gradient_boosting,
            gradient_boosting.grow_hist_gradient_boosting,
            booster=Booster.HISTOGRAM,
            round_count_keyword="max_iter",
        ),
        ModelFamily(
            "xgboost",
            "XGBoost",
            "xgboost.XGB",
            _declare_xgboost,
            from_xgboost.grow_xgboost,
            supports_class_weight=False,
            booster=Booster.XGBOOST,
        ),
    )
}


@dataclass(frozen=True, eq=False)
class ModelSpec:
    """A model family with a validated value for every hyperparameter. Built by `make_spec`."""

    is_imported: ClassVar[bool] = False  # whether this is an `ImportedSpec`

    family: ModelFamily
    task: Task
    values: Mapping[str, Any]

    @property
    def parameters(self) -> dict[str, Parameter]:
        """The family's hyperparameter declarations for this task, by name."""
        return self.family.parameters[self.task]

    @property
    def is_ensemble(self) -> bool:
        """Whether the family has an `n_estimators` parameter."""
        return "n_estimators" in self.values

    @property
    def round_count(self) -> int:
        """`n_estimators`, or 1 for a single tree."""
        return self.values.get("n_estimators", 1)

    @property
    def loss(self) -> str:
        """The loss of a gradient-boosted model, by scikit-learn's name."""
        default = "log_loss" if self.task == "classification" else "squared_error"
        return self.values.get("loss", default)

    @cached_property
    def fit_key(self) -> str:
        """A cache key that ignores `n_estimators`. It is JSON because 1 and 1.0 hash equally."""
        return json.dumps([self.family.name, {**self.values, "n_estimators": None}], sort_keys=True)

    @property
    def key(self) -> tuple[str, int]:
        """A cache key that covers every hyperparameter."""
        return self.fit_key, self.round_count

    def with_params(self, **changes: Any) -> ModelSpec:
        """Return a copy with `changes`. Raise InputError for an unknown name or invalid value."""
        changes = {self.family.resolve_alias(name): value for name, value in changes.items()}
        if unknown := [name for name in changes if name not in self.parameters]:
            raise InputError(
                f"{self.family.name} has no parameter {unknown[0]}. "
                f"It has {', '.join(self.parameters)}."
            )
        validated = {
            name: self.parameters[name].validate_value(value) for name, value in changes.items()
        }
        return replace(self, values={**self.values, **validated})

    def with_scaled_penalties(self, scaling: TargetScaling) -> ModelSpec:
        """Return a copy whose penalties have the same effect on a target rescaled by `scaling`."""
        scaled = {
            name: min(self.values[name] * scaling.scale**exponent, FLOAT32_MAX)
            for name, exponent in _TARGET_SCALE_EXPONENTS.items()
            if scaling.scale != 1 and self.values.get(name)
        }
        return replace(self, values={**self.values, **scaled})

    @property
    def balances_by_sample_weight(self) -> bool:
        """Whether class weights are on, but the estimator has no `class_weight` parameter."""
        return bool(self.values.get(p.CLASS_WEIGHT.name)) and not self.family.supports_class_weight

    def compute_sample_weights(
        self, y: np.ndarray, weights: np.ndarray | None
    ) -> np.ndarray | None:
        """Return the `sample_weight` for the estimator's `fit`, given the rows' own `weights`."""
        return balance_weights(y, weights) if self.balances_by_sample_weight else weights

    def validate_refit(self) -> None:
        """Raise RefitRequiredError if the model's training is unknown, as for an `ImportedSpec`."""

    def make_constructor(self) -> EstimatorConstructor:
        """Return the estimator's constructor, with the seed, size and all non-default values."""
        always_explicit = ("n_estimators", "max_depth", "random_state")
        keywords = {"n_estimators": self.family.round_count_keyword}
        arguments = {
            keywords.get(name, name): value
            for name, value in self.values.items()
            if name in always_explicit or repr(value) != repr(self.parameters[name].default)
        }
        if not self.family.supports_class_weight:
            arguments.pop(p.CLASS_WEIGHT.name, None)
        suffix = "Classifier" if self.task == "classification" else "Regressor"
        if self.family.base_estimator_parameters:
            tree_arguments = {
                name: arguments.pop(name)
                for name in self.family.base_estimator_parameters
                if name in arguments
            }
            arguments = {
                "estimator": EstimatorConstructor(
                    "sklearn.tree", f"DecisionTree{suffix}", tree_arguments
                ),
                **arguments,
            }
        module, _, name = self.family.estimator.rpartition(".")
        return EstimatorConstructor(module, name + suffix, arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_spec, (self.family.name, self.task, dict(self.values))


def balance_weights(y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return `weights` times scikit-learn's "balanced" class weights, for equal class totals."""
    classes, indices = np.unique(y, return_inverse=True)
    if weights is not None and not np.bincount(indices, weights).all():
        raise InputError("class_weight='balanced' needs a weight above 0 in every class.")
    class_weights = compute_class_weight("balanced", classes=classes, y=y, sample_weight=weights)
    return class_weights[indices] * (1 if weights is None else weights)


def make_spec(family: str, task: Task, /, **values: Any) -> ModelSpec:
    """Build the spec of `family` for `task`, with defaults for parameters not in `values`.

    Raises
    ------
    InputError
        If `family` is unknown or does not support `task`, or a parameter is invalid.
    """
    if family not in FAMILIES:
        raise InputError(f"There is no model {family!r}. Choose from {', '.join(FAMILIES)}.")
    model_family = FAMILIES[family]
    if task not in model_family.tasks:
        raise InputError(f"{model_family.label} is not offered for {task}. Choose another model.")
    defaults = {
        name: parameter.default for name, parameter in model_family.parameters[task].items()
    }
    return ModelSpec(model_family, task, defaults).with_params(**values)


def get_task_families(task: Task) -> dict[str, ModelFamily]:
    """Return the families that support `task`, by name."""
    return {name: family for name, family in FAMILIES.items() if task in family.tasks}


def _restore_spec(family: str, task: Task, values: dict[str, Any]) -> ModelSpec:
    return ModelSpec(FAMILIES[family], task, values)


def transfer_params(
    spec: ModelSpec,
    family: str,
    task: Task,
    names: Container[str] | None = None,
    /,
    **overrides: Any,
) -> ModelSpec:
    """Return a spec of `family` with the values of `spec` that it accepts, and `overrides`.

    `names` limits the parameters that are transferred. An unlimited depth stays unlimited, although
    scikit-learn writes it as None and XGBoost as 0.
    """
    declared = FAMILIES[family].parameters[task]
    values = dict(spec.values)
    values[p.MAX_DEPTH.name] = values[p.MAX_DEPTH.name] or declared[p.MAX_DEPTH.name].choices[-1]
    transferred = {
        name: value
        for name, value in values.items()
        if name in declared and (names is None or name in names)
        if declared[name].constraint.is_satisfied_by(value)
    }
    return make_spec(family, task, **(transferred | overrides))
