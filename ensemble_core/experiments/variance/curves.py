"""Polynomials and trees fitted to many samples of the noisy cosine."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial import Chebyshev
from sklearn.tree import DecisionTreeRegressor

from ensemble_core.datasets.generators import compute_true_cosine, generate_cosine
from ensemble_core.execution import jobs

X_GRID = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class CosineSampling:
    """How the training samples are drawn from the noisy cosine."""

    point_count: int = 40
    noise: float = 0.1
    fit_count: int = 30
    is_independent: bool = False  # new points for each fit, instead of a bootstrap sample
    seed: int = 0

    def generate_original(self) -> np.ndarray:
        """Return the original (x, y) points, with shape (point_count, 2)."""
        return generate_cosine(self.point_count, self.noise, self.seed).to_numpy()

    def generate_samples(self) -> np.ndarray:
        """Return the training sample of each fit, with shape (fit_count, point_count, 2)."""
        rng = np.random.default_rng([self.seed, 1])
        shape = (self.fit_count, self.point_count)
        if not self.is_independent:
            return self.generate_original()[rng.integers(self.point_count, size=shape)]
        pool = generate_cosine(
            self.fit_count * self.point_count, self.noise, self.seed + 1
        ).to_numpy()
        return rng.permutation(pool).reshape(*shape, 2)


@dataclass(frozen=True, eq=False)
class CurveFits:
    """Predictions of the fitted curves at `X_GRID`."""

    sample_predictions: np.ndarray  # (fit_count, len(X_GRID))
    original_prediction: np.ndarray  # from one fit to the original points

    @property
    def average(self) -> np.ndarray:
        """Mean prediction over the fits."""
        return self.sample_predictions.mean(axis=0)


def compute_curve_mse(predictions: np.ndarray) -> float:
    """Return the mean squared error of `predictions` at `X_GRID` against the true cosine."""
    return float(np.mean((predictions - compute_true_cosine(X_GRID)) ** 2))


def fit_polynomials(sampling: CosineSampling, degree: int) -> CurveFits:
    """Fit a polynomial of `degree` to each sample and to the original points."""
    return _get_curve_fits(sampling, partial(_fit_predict_polynomial, degree))


def fit_trees(sampling: CosineSampling, max_depth: int | None) -> CurveFits:
    """Fit a regression tree to each sample and to the original points."""
    return _get_curve_fits(sampling, partial(_fit_predict_tree, max_depth))


def _get_curve_fits(sampling: CosineSampling, fit: partial[np.ndarray]) -> CurveFits:
    key = "cosine", sampling, fit.func.__name__, *fit.args
    return jobs.run_job(
        jobs.Job(key, partial(_fit_curves, sampling, fit), 1e-3 * sampling.fit_count, 10**6)
    )


def _fit_curves(sampling: CosineSampling, fit: partial[np.ndarray]) -> CurveFits:
    predictions = np.array([fit(*sample.T) for sample in sampling.generate_samples()])
    return CurveFits(predictions, fit(*sampling.generate_original().T))


def _fit_predict_polynomial(degree: int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    # The Chebyshev basis gives the same least-squares fit as powers of x, but is numerically
    # stable. `full=True` suppresses RankWarning.
    polynomial, _ = Chebyshev.fit(x, y, degree, domain=[0, 1], full=True)
    return polynomial(X_GRID)


def _fit_predict_tree(max_depth: int | None, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    tree = DecisionTreeRegressor(max_depth=max_depth, random_state=0)
    return tree.fit(x[:, None], y).predict(X_GRID[:, None])
