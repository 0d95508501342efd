"""Reference models without trees: a constant baseline and a neural network."""

import math
import time
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ensemble_core.execution.jobs import Job
from ensemble_core.problems.problem import Problem
from ensemble_core.training.fit_adapter import TrainingSet, make_training_set
from ensemble_core.training.model import make_threshold

_BATCH_SIZE = 200  # scikit-learn's default
_DEFAULT_EPOCHS = 200  # scikit-learn's default
_MIN_UPDATES = 1000  # a small table has one update per epoch, and 200 updates underfit


@dataclass(frozen=True, eq=False)
class ReferenceFit:
    """A fitted reference model and its outputs."""

    estimator: Any
    outputs: np.ndarray  # values or class probabilities, by sample index
    seconds: float
    weight_count: int

    @property
    def nbytes(self) -> int:
        """Approximate memory use in bytes."""
        return self.outputs.nbytes + 5 * 8 * self.weight_count  # the optimizer keeps copies

    def predict_samples(self, problem: Problem) -> np.ndarray:
        """Return the predicted class index or value of each training and validation row."""
        return predict_classes(problem, self.outputs) if problem.classes else self.outputs

    def compute_outputs(self, X: np.ndarray) -> np.ndarray:
        """Return the predicted values or class probabilities for the encoded matrix `X`."""
        return _compute_outputs(
            self.estimator, X, self.outputs.shape[1] if self.outputs.ndim > 1 else 0
        )


def predict_classes(problem: Problem, probabilities: np.ndarray) -> np.ndarray:
    """Return class indices by the problem's threshold, or else the most probable class."""
    threshold = make_threshold(problem)
    return threshold.apply(probabilities) if threshold else probabilities.argmax(axis=1)


def make_baseline_job(problem: Problem) -> Job[ReferenceFit]:
    """Return a job that fits a constant predictor: the class prior or the mean target."""
    estimator = DummyClassifier() if problem.is_classification else DummyRegressor()
    return _make_job(problem, ("baseline",), estimator, seconds=0.002)


def make_network_job(problem: Problem, seed: int) -> Job[ReferenceFit]:
    """Return a job that fits a multilayer perceptron to imputed, standardized features."""
    batch_count = math.ceil(problem.n_train / _BATCH_SIZE)
    epochs = max(_DEFAULT_EPOCHS, _MIN_UPDATES // batch_count)
    estimator_class = MLPClassifier if problem.is_classification else MLPRegressor
    network = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True),
        StandardScaler(),
        estimator_class(max_iter=epochs, random_state=seed),
    )
    if not problem.is_classification:
        network = TransformedTargetRegressor(network, transformer=StandardScaler())
    seconds_per_epoch = 3e-4 * batch_count + problem.n_train * (
        1.5e-6 + 3e-8 * int(problem.encoding.column_offsets[-1])
    )
    # Halve the estimate, since training often converges before `max_iter`.
    return _make_job(problem, ("network", seed), network, epochs * seconds_per_epoch / 2)


def _make_job(
    problem: Problem, key_suffix: tuple[Any, ...], estimator: Any, seconds: float
) -> Job[ReferenceFit]:
    function = partial(_fit_estimator, estimator, make_training_set(problem), problem.n_train)
    return Job(
        (*problem.data_key, *key_suffix), function, seconds, estimated_bytes=8 * problem.X.nbytes
    )


def _fit_estimator(estimator: Any, data: TrainingSet, n_train: int) -> ReferenceFit:
    start_time = time.thread_time()
    training = data.select_rows(slice(n_train))
    pipeline = getattr(estimator, "regressor", estimator)
    prefix = f"{pipeline.steps[-1][0]}__" if hasattr(pipeline, "steps") else ""
    fit_params = {f"{prefix}sample_weight": training.weights}
    with warnings.catch_warnings(action="ignore"):  # ConvergenceWarning at `max_iter`
        estimator.fit(training.X.astype(np.float64), training.y, **fit_params)
    seconds = time.thread_time() - start_time
    outputs = _compute_outputs(estimator, data.X, data.n_classes)
    return ReferenceFit(estimator, outputs, seconds, _count_weights(estimator))


def _compute_outputs(estimator: Any, X: np.ndarray, n_classes: int) -> np.ndarray:
    """Return values, or probabilities with a zero column for each class absent from training."""
    X = X.astype(np.float64)  # the variance of large values overflows float32
    if not n_classes:
        return estimator.predict(X)
    probabilities = np.zeros((len(X), n_classes))
    fitted_classes = estimator.classes_
    probabilities[:, fitted_classes] = estimator.predict_proba(X) if len(fitted_classes) > 1 else 1
    return probabilities


def _count_weights(estimator: Any) -> int:
    pipeline = getattr(estimator, "regressor_", estimator)
    if not hasattr(pipeline, "steps"):
        return 1
    return sum(layer.size for layer in (*pipeline[-1].coefs_, *pipeline[-1].intercepts_))
