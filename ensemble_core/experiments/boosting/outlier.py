"""Fit gradient boosting to a cosine with one outlier, under three losses."""

from dataclasses import dataclass

import numpy as np

from ensemble_core.analysis.boosting.round_inputs import compute_gradients, compute_outputs_after
from ensemble_core.datasets.generators import generate_cosine
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.problems.problem import Problem
from ensemble_core.problems.problem_builder import make_problem
from ensemble_core.tables.roles import make_table_from_frame
from ensemble_core.training.families import make_spec
from ensemble_core.training.model import Model, fit_many

LOSSES = ("squared_error", "absolute_error", "huber")
MAX_ROUND_COUNT = 100
DEFAULT_ROUND_COUNT = 30
MAX_OUTLIER_SHIFT = 10.0
DEFAULT_OUTLIER_SHIFT = 4.0
_POINT_COUNT = 60
_NOISE = 0.15
_OUTLIER_ROW = 33
_MAX_DEPTH = 2


@dataclass(frozen=True, eq=False)
class LossFit:
    """One loss after some rounds. Each array has one entry per point, by ascending x."""

    predictions: np.ndarray
    pseudo_residuals: np.ndarray  # the targets of the next tree


@dataclass(frozen=True, eq=False)
class OutlierFits:
    """The points by ascending x, and the fit of each of `LOSSES` after `round_count` rounds."""

    x: np.ndarray
    y: np.ndarray
    outlier_index: int
    round_count: int
    fits: dict[str, LossFit]


def fit_with_outlier(shift: float, round_count: int) -> OutlierFits:
    """Raise one point by `shift`, and return the state of each loss after `round_count` rounds."""
    problem = get_or_compute(("cosine", "outlier", shift), lambda: _make_outlier_problem(shift))
    spec = make_spec(
        "gradient_boosting", "regression", n_estimators=MAX_ROUND_COUNT, max_depth=_MAX_DEPTH
    )
    models = dict(fit_many((problem, spec.with_params(loss=loss)) for loss in LOSSES))
    order = np.argsort(problem.rows)

    def summarize_fit(model: Model) -> LossFit:
        predictions = compute_outputs_after(model, round_count)[order, 0]
        return LossFit(predictions, -compute_gradients(model, round_count).gradient[order, 0])

    fits = {loss: summarize_fit(models[index]) for index, loss in enumerate(LOSSES)}
    x = problem.feature_values[order, 0]
    return OutlierFits(x, problem.y[order], _OUTLIER_ROW, round_count, fits)


def _make_outlier_problem(shift: float) -> Problem:
    frame = generate_cosine(_POINT_COUNT, _NOISE, 0)
    frame.loc[_OUTLIER_ROW, "y"] += shift
    table = make_table_from_frame(frame, "outlier.csv")
    return make_problem(table, "y", task="regression", split="random", train_size=1.0)
