"""The hyperparameters of scikit-learn's two gradient boosters."""

from ensemble_core.problems.problem import Task
from ensemble_core.training import parameters as p
from ensemble_core.training.parameters import Constraint, Parameter

_LOSS_HELP = "What the model minimizes. Each tree is fitted to the negative gradient of this loss."

_ALPHA = Parameter(
    "alpha",
    "Loss quantile",
    "For the Huber loss, the quantile of the absolute residuals above which they are clipped. "
    "For the quantile loss, the quantile to predict. Other losses ignore it.",
    default=0.9,
    constraint=Constraint(lambda v: type(v) is float and 0 < v < 1, "a fraction between 0 and 1"),
    choices=(0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99),
)
_MAX_BINS = Parameter(
    "max_bins",
    "Max bins",
    "Each column is divided into at most this many bins, whose edges are the only thresholds.",
    default=255,
    constraint=p.make_integer_constraint(2, 255),
    choices=(2, 4, 8, 16, 32, 64, 128, 255),
    flexibility=+1,
)
_EARLY_STOPPING = Parameter(
    "early_stopping",
    "Early stopping",
    "Holds out a random tenth of the training rows, and stops after 10 rounds without "
    "improvement on them. “auto” does so above 10,000 training rows.",
    default="auto",
    constraint=p.make_options_constraint("auto", False, True),
    choices=("auto", False, True),
)
_N_ESTIMATORS = p.N_ESTIMATORS.with_changes(flexibility=1)
_LEARNING_RATE = p.LEARNING_RATE.with_changes(default=0.1)


def declare_gradient_boosting(task: Task) -> tuple[Parameter, ...]:
    """Declare the hyperparameters of `GradientBoostingClassifier` or its regressor."""
    loss_parameters = (
        (_make_loss_parameter("log_loss", "exponential"),)
        if task == "classification"
        else (_make_loss_parameter("squared_error", "absolute_error", "huber", "quantile"), _ALPHA)
    )
    return (
        _N_ESTIMATORS,
        p.MAX_DEPTH.with_changes(default=3),
        _LEARNING_RATE,
        *loss_parameters,
        p.SUBSAMPLE,
        p.MAX_FEATURES_PER_SPLIT.with_changes(
            default=None, choices=(*p.MAX_FEATURES_PER_SPLIT.choices[:-1], None)
        ),
        p.MIN_SAMPLES_SPLIT,
        p.MIN_SAMPLES_LEAF,
        p.MAX_LEAF_NODES,
    )


def declare_hist_gradient_boosting(task: Task) -> tuple[Parameter, ...]:
    """Declare the hyperparameters of `HistGradientBoostingClassifier` or its regressor."""
    loss = _make_loss_parameter("squared_error", "absolute_error")
    return (
        _N_ESTIMATORS,
        p.MAX_DEPTH,
        _LEARNING_RATE,
        *((loss,) if task == "regression" else ()),
        p.MAX_LEAF_NODES.with_changes(default=31, choices=(2, 3, 4, 8, 16, 31, 64, 128, None)),
        p.MIN_SAMPLES_LEAF.with_changes(default=20, constraint=p.make_integer_constraint(1)),
        p.REG_LAMBDA.with_changes(name="l2_regularization", default=0.0),
        p.MAX_FEATURES_PER_SPLIT.with_changes(
            default=1.0, constraint=p.FRACTION, choices=p.SUBSAMPLE.choices
        ),
        _MAX_BINS,
        _EARLY_STOPPING,
    )


def _make_loss_parameter(*losses: str) -> Parameter:
    """Declare `loss`, whose default is the first of `losses`."""
    constraint = p.make_options_constraint(*losses)
    labels = (("huber", "Huber"),)
    return Parameter("loss", "Loss", _LOSS_HELP, losses[0], constraint, losses, value_labels=labels)
