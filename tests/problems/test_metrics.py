"""Every metric matches its equivalent in `sklearn.metrics`."""

import numpy as np
import pytest
from sklearn import metrics as sklearn_metrics

import ensemble_core as ec
from ensemble_core.problems.metrics import METRICS, compute_confusion_matrix, validate_metric_name

pytestmark = pytest.mark.filterwarnings("ignore")


def compute_score(name, y, probabilities):
    names = tuple(map(str, range(probabilities.shape[1])))
    metric = METRICS[name].bind(names, 1 if len(names) == 2 else None)
    return metric.score(y, probabilities if metric.needs_probabilities else probabilities.argmax(1))


@pytest.mark.parametrize("class_count", [2, 5])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_classification_metrics_match_sklearn_with_ties_and_zeros(class_count, dtype):
    rng = np.random.default_rng(class_count)
    y = rng.integers(0, class_count, 200)
    probabilities = (rng.multinomial(4, [1 / class_count] * class_count, 200) / 4).astype(dtype)
    predicted, is_binary = probabilities.argmax(axis=1), class_count == 2
    expected = {
        "accuracy": sklearn_metrics.accuracy_score(y, predicted),
        "balanced_accuracy": sklearn_metrics.balanced_accuracy_score(y, predicted),
        "f1": sklearn_metrics.f1_score(y, predicted, average="binary" if is_binary else "macro"),
        "roc_auc": sklearn_metrics.roc_auc_score(
            y, probabilities[:, 1] if is_binary else probabilities, multi_class="ovr"
        ),
        "log_loss": sklearn_metrics.log_loss(y, probabilities),
    }
    assert {name: compute_score(name, y, probabilities) for name in expected} == pytest.approx(
        expected
    )
    assert (
        compute_confusion_matrix(y, predicted, class_count)
        == sklearn_metrics.confusion_matrix(y, predicted)
    ).all()


def test_metrics_handle_absent_classes():
    y, predicted = np.array([0, 0, 1, 1, 1]), np.array([0, 2, 1, 1, 0])
    probabilities = np.eye(4)[predicted]
    assert compute_score("f1", y, probabilities) == pytest.approx(
        sklearn_metrics.f1_score(y, predicted, average="macro")
    )
    assert compute_score(
        "balanced_accuracy", y, probabilities
    ) == sklearn_metrics.balanced_accuracy_score(y, predicted)
    assert np.isnan(compute_score("roc_auc", y[:2], probabilities[:2]))
    assert np.isnan(compute_score("accuracy", y[:0], probabilities[:0]))


def test_regression_metrics_match_sklearn():
    y, predicted = np.random.default_rng(0).normal(size=(2, 50))
    expected = {
        "r2": sklearn_metrics.r2_score(y, predicted),
        "rmse": sklearn_metrics.root_mean_squared_error(y, predicted),
        "mae": sklearn_metrics.mean_absolute_error(y, predicted),
    }
    assert {name: METRICS[name].score(y, predicted) for name in expected} == pytest.approx(expected)


def test_metric_for_other_task_is_rejected():
    with pytest.raises(ec.InputError, match="Choose from r2, rmse, mae"):
        validate_metric_name("accuracy", "regression")
