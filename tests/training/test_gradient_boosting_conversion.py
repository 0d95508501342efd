"""scikit-learn's two gradient boosters, converted to arrays, against the estimators."""

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.base import clone, is_classifier

from ensemble_core.training.from_gradient_boosting import (
    read_gradient_boosting,
    read_hist_gradient_boosting,
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2]
CASES = [
    (ensemble.GradientBoostingClassifier(n_estimators=5), SIGNAL > 0),
    (ensemble.GradientBoostingClassifier(n_estimators=5, loss="exponential"), SIGNAL > 0),
    (ensemble.GradientBoostingClassifier(n_estimators=5), np.digitize(SIGNAL, [-1, 1])),
    (ensemble.GradientBoostingRegressor(n_estimators=5, loss="huber"), SIGNAL),
    (ensemble.HistGradientBoostingClassifier(max_iter=5), SIGNAL > 0),
    (ensemble.HistGradientBoostingClassifier(max_iter=5), np.digitize(SIGNAL, [-1, 1])),
    (ensemble.HistGradientBoostingRegressor(max_iter=5, loss="poisson"), np.exp(SIGNAL)),
]


@pytest.mark.parametrize(("estimator", "y"), CASES)
def test_predictions_equal_the_estimators_on_and_beside_thresholds(estimator, y):
    estimator = clone(estimator).fit(X, y.astype(int) if is_classifier(estimator) else y)
    is_float64 = hasattr(estimator, "max_iter")
    converted = (read_hist_gradient_boosting if is_float64 else read_gradient_boosting)(estimator)
    root = converted.trees[0]
    rows = np.tile(X, (3, 1))
    rows[200:400, root.column[0]] = root.threshold[0]
    rows[400:, root.column[0]] = np.nextafter(root.threshold[0], np.inf)
    matrix = rows if is_float64 else rows.astype(np.float32)
    outputs = converted.compute_summed_outputs(converted.apply(matrix))
    np.testing.assert_allclose(converted.compute_predictions(outputs), estimator.predict(rows))
    if is_classifier(estimator):
        expected = estimator.predict_proba(rows)
        np.testing.assert_allclose(converted.compute_probabilities(outputs), expected, atol=1e-12)


def test_zero_log_odds_and_an_absent_class_follow_the_estimator():
    constant = np.zeros((4, 1), np.float32)
    for estimator, read in (
        (ensemble.GradientBoostingClassifier(n_estimators=1), read_gradient_boosting),
        (ensemble.HistGradientBoostingClassifier(max_iter=1), read_hist_gradient_boosting),
    ):
        converted = read(estimator.fit(constant, [0, 2, 0, 2]), 3)
        outputs = converted.compute_summed_outputs(converted.apply(constant))
        assert (converted.compute_predictions(outputs) == estimator.predict(constant)).all()
