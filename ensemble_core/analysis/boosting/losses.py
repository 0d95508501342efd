"""A booster's loss after each round."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ensemble_core.execution import jobs
from ensemble_core.training.model import Model
from ensemble_core.trees.ensemble import Aggregation, Ensemble

TRAINING_SET = "training"
EARLY_STOPPING_SET = "early-stopping set"
VALIDATION_SET = "validation"
_MIN_PROBABILITY = 1e-16  # XGBoost's lower bound
_RMSE = "root mean squared error"
_MAE = "mean absolute error"
_PINBALL = "pinball loss"
# The Huber loss changes its clipping point each round, so its own values are not comparable.
_REGRESSION_LOSS_NAMES = {"absolute_error": _MAE, "huber": _MAE, "quantile": _PINBALL}


@dataclass(frozen=True, eq=False)
class LossCurves:
    """The loss called `name` after each round, on each set of rows."""

    name: str
    curves: dict[str, np.ndarray]  # keyed by set name; sets without rows are omitted
    training_set_name: str = TRAINING_SET  # what the rows under the key `TRAINING_SET` are called

    @property
    def selection_set(self) -> str:
        """The name of the set whose loss selects the best round."""
        return next(
            name
            for name in (EARLY_STOPPING_SET, VALIDATION_SET, TRAINING_SET)
            if name in self.curves
        )

    @property
    def best_round_number(self) -> int:
        """The round with the lowest loss on `selection_set`, counted from 1."""
        return int(self.curves[self.selection_set].argmin()) + 1

    @property
    def round_count(self) -> int:
        """The number of fitted rounds."""
        return len(self.curves[TRAINING_SET])


def compute_loss_curves(model: Model) -> LossCurves:
    """Return the curves of the model's loss, or of the error rate for AdaBoost."""
    fitted = model.fit.fitted
    problem = model.problem
    if fitted.ensemble.aggregation is not Aggregation.SUM:
        name = "error rate"
        training, validation = 1 - model.fit.staged_scores.T
    else:
        name = "log loss" if problem.classes else _REGRESSION_LOSS_NAMES.get(model.spec.loss, _RMSE)
        row_slices = slice(fitted.n_fitted), slice(problem.n_train, None)
        weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
        cell_count = len(fitted.ensemble.base) * len(problem.y)
        function = partial(
            _compute_staged_losses,
            fitted.ensemble,
            model.fit.leaf_indices,
            problem.y,
            weights,
            row_slices,
            name,
            model.spec.values.get("alpha", 0.5),
        )
        estimated_seconds = 3e-8 * cell_count * fitted.ensemble.round_count
        memory_bytes = model.fit.nbytes + 32 * cell_count
        training, validation = jobs.run_job(
            jobs.Job((*model.fit_key, "losses"), function, estimated_seconds, memory_bytes)
        )
    curves = {
        TRAINING_SET: training,
        EARLY_STOPPING_SET: fitted.stopping_loss,
        VALIDATION_SET: validation,
    }
    available = {
        key: values
        for key, values in curves.items()
        if values is not None and not np.isnan(values[0])
    }
    return LossCurves(
        name,
        {set_name: curve[: model.fitted_round_count] for set_name, curve in available.items()},
        problem.training_set_name,
    )


def _compute_staged_losses(
    ensemble: Ensemble,
    leaf_indices: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    row_slices: tuple[slice, ...],
    loss_name: str,
    alpha: float,
) -> np.ndarray:
    """Return shape (len(row_slices), rounds); NaN for a slice without rows."""
    sample_indices = np.arange(len(y))
    # A class absent from training has probability 0, which would make every loss infinite.
    is_scored = np.isfinite(ensemble.base)[y] if ensemble.is_classifier else np.ones(len(y), bool)
    is_scored &= weights > 0
    scored_indices = [sample_indices[row_slice][is_scored[row_slice]] for row_slice in row_slices]
    means = np.empty((len(row_slices), ensemble.round_count))
    for round_index, summed_outputs in enumerate(ensemble.iter_staged_outputs(leaf_indices)):
        if ensemble.is_classifier:
            probabilities = ensemble.compute_probabilities(summed_outputs)
            true_class_probabilities = probabilities[sample_indices, y].astype(np.float64)
            loss = -np.log(np.maximum(true_class_probabilities, _MIN_PROBABILITY))
        else:
            residuals = y - ensemble.compute_predictions(summed_outputs)
            loss = _compute_regression_loss(loss_name, residuals, alpha)
        means[:, round_index] = [
            np.average(loss[rows], weights=weights[rows]) if len(rows) else np.nan
            for rows in scored_indices
        ]
    return np.sqrt(means) if loss_name == _RMSE else means


def _compute_regression_loss(loss_name: str, residuals: np.ndarray, alpha: float) -> np.ndarray:
    if loss_name == _PINBALL:
        return np.maximum(alpha * residuals, (alpha - 1) * residuals)
    return residuals**2 if loss_name == _RMSE else np.abs(residuals)
