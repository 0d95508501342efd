"""Refit a boosted model with other learning rates."""

from collections.abc import Iterable

from ensemble_core.analysis.boosting.losses import LossCurves, compute_loss_curves
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import ModelSpec
from ensemble_core.training.model import fit_many
from ensemble_core.training.parameters import LEARNING_RATE

DEFAULT_RATES = (0.03, 0.1, 0.3, 1.0)


def compare_learning_rates(
    problem: Problem, spec: ModelSpec, other_rates: Iterable[float]
) -> dict[float, LossCurves]:
    """Return the loss curves of `spec` at its own rate and at `other_rates`, by ascending rate."""
    rates = sorted({*map(LEARNING_RATE.validate_value, other_rates), spec.values["learning_rate"]})
    models = dict(fit_many((problem, spec.with_params(learning_rate=rate)) for rate in rates))
    return {rate: compute_loss_curves(models[index]) for index, rate in enumerate(rates)}
