"""Hyperparameter declarations, shared by widgets, URL parameters, sweeps and exported code."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_exact
from ensemble_core.problems.problem import Task
from ensemble_core.problems.splitting import MAX_SEED

MAX_ROUNDS = 10_000
MAX_LEAF_COUNT = 1_000_000  # scikit-learn allocates every node of max_leaf_nodes in advance


@dataclass(frozen=True)
class Constraint:
    """A predicate on a parameter value, with its description for error messages."""

    is_satisfied_by: Callable[[Any], bool]
    description: str

    def __or__(self, other: Constraint) -> Constraint:
        return Constraint(
            lambda value: self.is_satisfied_by(value) or other.is_satisfied_by(value),
            f"{self.description}, or {other.description}",
        )


def make_integer_constraint(low: int, high: int = 2**31 - 1) -> Constraint:
    """Build a constraint that accepts an `int` from `low` to `high`, inclusive."""
    description = f"a whole number from {low}" + (f" to {high}" if high != 2**31 - 1 else " up")
    return Constraint(lambda value: type(value) is int and low <= value <= high, description)


def make_options_constraint(*values: Any) -> Constraint:
    """Build a constraint that accepts only `values`, compared by type and value."""
    description = ", ".join(map(repr, values))
    return Constraint(
        lambda value: any(type(value) is type(option) and value == option for option in values),
        description,
    )


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e30 and math.isfinite(value)


NONE = make_options_constraint(None)
BOOLEAN = make_options_constraint(True, False)
FRACTION = Constraint(
    lambda v: type(v) is float and 0 < v <= 1, "a fraction above 0.0 and up to 1.0"
)
POSITIVE_FLOAT = Constraint(lambda v: type(v) is float and 0 < v < 1e9, "a fraction above 0.0")
NON_NEGATIVE = Constraint(lambda v: _is_number(v) and v >= 0, "a number from 0 up")
POSITIVE = Constraint(lambda v: _is_number(v) and v > 0, "a number above 0")


@dataclass(frozen=True)
class Parameter:
    """The declaration of one hyperparameter: its label, default, constraint and choices."""

    name: str  # the estimator's keyword
    label: str
    help: str
    default: Any  # the estimator's default
    constraint: Constraint
    choices: tuple[Any, ...]  # the options of a widget, and the values of a sweep
    flexibility: int = 0  # +1: later choices fit the training rows more closely; -1: less
    value_labels: tuple[tuple[Any, str], ...] = ()  # display text for special values
    unit: str = ""  # the unit of an integer value; if set, a float is shown as a percentage
    none_is_default: bool = False  # XGBoost reads None as "use the default"

    def validate_value(self, value: Any) -> Any:
        """Return `value` as a Python scalar, or raise InputError if it violates the constraint."""
        value = value.item() if isinstance(value, np.generic) else value
        if value is None and self.none_is_default:
            return self.default
        if not self.constraint.is_satisfied_by(value):
            raise InputError(f"{self.name} must be {self.constraint.description}, not {value!r}.")
        return value

    def format_value(self, value: Any) -> str:
        """Return the display text of `value`."""
        for labeled_value, label in self.value_labels:
            if type(labeled_value) is type(value) and labeled_value == value:
                return label
        if isinstance(value, bool):
            return "yes" if value else "no"
        if self.unit and isinstance(value, int | float):
            return f"{value * 100:g}%" if isinstance(value, float) else f"{value} {self.unit}"
        return format_exact(value) if isinstance(value, float) else str(value).replace("_", " ")

    def get_choices_including(self, value: Any) -> list[Any]:
        """Return `choices` with `value` inserted in order; a URL or API call may set any value.

        `value` replaces a choice that has the same display text.
        """
        choices = list(self.choices)
        if not any(self.format_value(choice) == self.format_value(value) for choice in choices):
            same_type_indices = [
                i for i, choice in enumerate(choices) if type(choice) is type(value) and choice
            ]
            insertion_indices = [i + 1 for i in same_type_indices if choices[i] < value]
            choices.insert(max(insertion_indices, default=min(same_type_indices, default=0)), value)
        return [
            value if self.format_value(choice) == self.format_value(value) else choice
            for choice in choices
        ]

    def with_changes(self, **changes: Any) -> Parameter:
        """Return a copy with the fields in `changes` replaced."""
        return replace(self, **changes)


_FRACTIONS = (0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 1.0)
_NO_LIMIT = ((None, "no limit"),)

N_ESTIMATORS = Parameter(
    "n_estimators",
    "Number of trees",
    "How many trees are combined; for a booster, how many rounds it runs.",
    default=100,
    constraint=make_integer_constraint(1, MAX_ROUNDS),
    choices=(1, 2, 3, 5, 10, 20, 30, 50, 75, 100, 150, 200, 300, 400, 500),
)
MAX_DEPTH = Parameter(
    "max_depth",
    "Max depth",
    "The maximum number of splits from the root to a leaf.",
    default=None,
    constraint=make_integer_constraint(1) | NONE,
    choices=(*range(1, 21), None),
    flexibility=+1,
    value_labels=_NO_LIMIT,
)
RANDOM_STATE = Parameter(
    "random_state",
    "Seed",
    "Fixes the model's random sampling, so that a result can be repeated.",
    default=0,
    constraint=make_integer_constraint(0, MAX_SEED),
    choices=tuple(range(10)),
    none_is_default=True,
)
MIN_SAMPLES_SPLIT = Parameter(
    "min_samples_split",
    "Min samples to split",
    "A node with fewer rows than this becomes a leaf.",
    default=2,
    constraint=make_integer_constraint(2) | FRACTION,
    choices=(2, 5, 10, 20, 30, 50, 100, 200, 300, 700),
    flexibility=-1,
)
MIN_SAMPLES_LEAF = Parameter(
    "min_samples_leaf",
    "Min samples per leaf",
    "No split may leave fewer rows on either side.",
    default=1,
    constraint=make_integer_constraint(1)
    | Constraint(lambda v: FRACTION.is_satisfied_by(v) and v < 1, "a fraction below 1.0"),
    choices=(1, 2, 3, 5, 10, 20, 50, 100),
    flexibility=-1,
)
MAX_LEAF_NODES = Parameter(
    "max_leaf_nodes",
    "Max leaf nodes",
    "A tree makes its best splits first, and stops at this size.",
    default=None,
    constraint=make_integer_constraint(2, MAX_LEAF_COUNT) | NONE,
    choices=(2, 3, 4, 8, 16, 32, 64, 128, None),
    flexibility=+1,
    value_labels=_NO_LIMIT,
)
CCP_ALPHA = Parameter(
    "ccp_alpha",
    "Pruning",
    "Cost-complexity pruning: a subtree must reduce impurity by this much per leaf.",
    default=0.0,
    constraint=NON_NEGATIVE,
    choices=(0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.3, 1.0, 10.0, 100.0),
    flexibility=-1,
)
BOOTSTRAP = Parameter(
    "bootstrap",
    "Bootstrap",
    "Samples each tree's rows with replacement: some repeat, and others are out-of-bag.",
    default=True,
    constraint=BOOLEAN,
    choices=(False, True),
)
MAX_SAMPLES = Parameter(
    "max_samples",
    "Max samples",
    "The size of each tree's sample, as a count or a fraction of the training rows.",
    default=None,
    constraint=make_integer_constraint(1) | POSITIVE_FLOAT | NONE,
    choices=(5, 10, 20, *_FRACTIONS[:-1], None),
    value_labels=((None, "100%"),),
    unit="rows",
)
MAX_FEATURES_PER_TREE = Parameter(
    "max_features",
    "Max features per tree",
    "Each tree uses only this many columns, sampled once for the whole tree.",
    default=1.0,
    constraint=make_integer_constraint(1) | FRACTION,
    choices=_FRACTIONS,
    unit="columns",
)
BOOTSTRAP_FEATURES = Parameter(
    "bootstrap_features",
    "Bootstrap features",
    "Samples each tree's columns with replacement, so a column can repeat.",
    default=False,
    constraint=BOOLEAN,
    choices=(False, True),
)
MAX_FEATURES_PER_SPLIT = Parameter(
    "max_features",
    "Max features per split",
    "Each split chooses among this many randomly sampled columns, which decorrelates the trees.",
    default="sqrt",
    constraint=make_options_constraint("sqrt", "log2")
    | make_integer_constraint(1)
    | FRACTION
    | NONE,
    choices=("log2", "sqrt", *_FRACTIONS),
    value_labels=(("sqrt", "square root"), (None, "all")),
    unit="columns",
)
LEARNING_RATE = Parameter(
    "learning_rate",
    "Learning rate",
    "Scales each tree's contribution: a lower rate needs more trees.",
    default=1.0,
    constraint=POSITIVE,
    choices=(0.01, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0),
    flexibility=+1,
)
SUBSAMPLE = Parameter(
    "subsample",
    "Row subsample",
    "Each round learns from this random fraction of the rows.",
    default=1.0,
    constraint=FRACTION | make_options_constraint(1),
    choices=_FRACTIONS,
    value_labels=((1, "100%"),),
    unit="rows",
)
COLSAMPLE = SUBSAMPLE.with_changes(
    name="colsample_bytree",
    label="Column subsample",
    help="Each tree uses this random fraction of the columns.",
)
MIN_CHILD_WEIGHT = Parameter(
    "min_child_weight",
    "Min child weight",
    "The minimum Hessian sum (cover) in a leaf. A confidently correct row adds less to it.",
    default=1.0,
    constraint=NON_NEGATIVE,
    choices=(0.0, 0.1, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0),
    flexibility=-1,
)
GAMMA = Parameter(
    "gamma",
    "Min split loss",
    "A split must lower the loss by this much (gamma).",
    default=0.0,
    constraint=NON_NEGATIVE,
    choices=(0.0, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0),
    flexibility=-1,
)
REG_LAMBDA = GAMMA.with_changes(
    name="reg_lambda",
    label="L2 penalty",
    default=1.0,
    help="Shrinks every leaf value, and most where the leaf has few rows (lambda).",
)
REG_ALPHA = GAMMA.with_changes(
    name="reg_alpha",
    label="L1 penalty",
    help="Shrinks small leaf values to zero (alpha).",
)
EARLY_STOPPING = Parameter(
    "early_stopping_rounds",
    "Early stopping",
    "Holds out about a fifth of the training rows as the early-stopping set, and stops after "
    "this many rounds without improvement on it.",
    default=None,
    constraint=make_integer_constraint(1) | NONE,
    choices=(None, 2, 5, 10, 20, 50),
    value_labels=((None, "off"),),
    unit="rounds",
)
CLASS_WEIGHT = Parameter(
    "class_weight",
    "Class weights",
    "“balanced” weights each row inversely to the size of its class, so that every class counts "
    "equally in training.",
    default=None,
    constraint=make_options_constraint(None, "balanced"),
    choices=(None, "balanced"),
    value_labels=((None, "none"),),
)


def make_criterion_parameter(task: Task) -> Parameter:
    """Declare the `criterion` parameter with the impurity measures of `task`."""
    choices = (
        ("gini", "entropy") if task == "classification" else ("squared_error", "absolute_error")
    )
    constraint = make_options_constraint(
        *choices, "log_loss" if task == "classification" else "poisson"
    )
    help_text = "How a tree measures a node's impurity when it compares splits."
    return Parameter("criterion", "Split criterion", help_text, choices[0], constraint, choices)
