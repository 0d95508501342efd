"""Check an imported model's predictions against those of its library."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ensemble_core.errors import InputError
from ensemble_core.training.importing.library_model import Predictions
from ensemble_core.trees.ensemble import Ensemble

# Relative to the largest prediction, by the precision in which the library adds leaf values.
# treelite, the reference for a LightGBM file, computes its softmax in float32.
_TOLERANCES = {np.dtype(np.float32): 1e-5, np.dtype(np.float64): 1e-6}


class PredictionMismatchError(InputError):
    """The converted trees do not reproduce the library's predictions."""


def predict_with_estimator(estimator: Any, inputs: Any) -> Predictions:
    """Return the results of an estimator with scikit-learn's interface."""
    values = np.asarray(estimator.predict(inputs))
    if not is_classifier(estimator):
        return Predictions(values)
    # XGBClassifier(objective="multi:softprob") returns one indicator a class for two classes.
    indices = pd.Index(estimator.classes_).get_indexer(values) if values.ndim == 1 else None
    return Predictions(indices, estimator.predict_proba(inputs))


def verify_predictions(
    ensemble: Ensemble, leaf_indices: np.ndarray, expected: Predictions, rows: np.ndarray
) -> None:
    """Raise PredictionMismatchError unless `ensemble` gives the `expected` results.

    `leaf_indices` has one column for each of `rows`, which index `expected`. A class may differ
    only where the two classes are tied up to rounding, since a library that adds its trees in
    parallel breaks such ties differently from call to call.
    """
    summed_outputs = ensemble.compute_summed_outputs(leaf_indices)
    tolerance = _TOLERANCES[ensemble.base.dtype]
    if ensemble.is_classifier:
        probabilities = ensemble.compute_probabilities(summed_outputs)
        errors = np.zeros(len(rows))
        if expected.probabilities is not None:
            errors = np.abs(probabilities - expected.probabilities[rows]).max(axis=1)
        if expected.values is not None:
            chosen = probabilities[np.arange(len(rows)), expected.values[rows].astype(np.intp)]
            errors = np.maximum(errors, probabilities.max(axis=1) - chosen)
    else:
        values = np.ravel(np.asarray(expected.values)[rows])
        errors = np.abs(ensemble.compute_predictions(summed_outputs) - values)
        tolerance *= max(np.abs(values).max(), np.abs(ensemble.base).max())
    if len(mismatches := np.flatnonzero(~(errors <= tolerance))):
        quantity = "probabilities" if ensemble.is_classifier else "predictions"
        raise PredictionMismatchError(
            "This model cannot be imported, because its trees do not reproduce its own "
            f"{quantity}: {len(mismatches):,} of {len(rows):,} rows differ, by up to "
            f"{errors[mismatches].max():.3g}, first at row index {rows[mismatches].min()}. "
            "A custom objective, or a subclass that overrides predict, can cause this."
        )
