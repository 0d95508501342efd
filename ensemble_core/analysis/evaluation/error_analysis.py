"""Confusion matrix, residuals and threshold curves of one model on its validation rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_curve

from ensemble_core.errors import InputError
from ensemble_core.problems.metrics import compute_confusion_matrix
from ensemble_core.problems.problem import Problem
from ensemble_core.training.model import Model
from ensemble_core.validation.arguments import validate_arguments

CALIBRATION_BIN_COUNT = 10


@dataclass(frozen=True, eq=False)
class EvaluationPredictions:
    """A model's predictions on the evaluation split.

    Arrays have one entry per validation row, or per training row if there are no validation rows.
    """

    split_name: str
    row_numbers: np.ndarray  # row numbers in the table, from 1
    sample_indices: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray | None
    weights: np.ndarray

    @cached_property
    def confusion_matrix(self) -> np.ndarray:
        """The unweighted confusion matrix, indexed by (actual, predicted)."""
        assert self.probabilities is not None
        return compute_confusion_matrix(self.actual, self.predicted, self.probabilities.shape[1])

    @property
    def most_common_error(self) -> tuple[int, int]:
        """The (actual, predicted) pair with most errors; the largest cell if there are none."""
        off_diagonal = self.confusion_matrix * (1 - np.eye(len(self.confusion_matrix), dtype=int))
        actual, predicted = divmod(
            (off_diagonal if off_diagonal.any() else self.confusion_matrix).argmax(),
            len(off_diagonal),
        )
        return int(actual), int(predicted)

    @property
    def residuals(self) -> np.ndarray:
        """Actual minus predicted values."""
        return self.actual - self.predicted

    def get_class_probabilities(self, class_index: int) -> np.ndarray:
        """Return each row's predicted probability of `class_index`, as float64 in [0, 1]."""
        assert self.probabilities is not None
        return self.probabilities[:, class_index].astype(np.float64).clip(0, 1)

    def get_cell_indices(self, actual: int, predicted: int) -> np.ndarray:
        """Return the array indices in one confusion matrix cell, most confident first."""
        indices = np.flatnonzero((self.actual == actual) & (self.predicted == predicted))
        return indices[np.argsort(-self.get_class_probabilities(predicted)[indices], kind="stable")]


def make_evaluation_predictions(
    problem: Problem, predicted: np.ndarray, probabilities: np.ndarray | None
) -> EvaluationPredictions:
    """Select the evaluation split from `predicted` and `probabilities`, which cover all samples."""
    sample_indices = np.arange(problem.evaluation_start, len(problem.rows))
    selected_probabilities = None if probabilities is None else probabilities[sample_indices]
    weights = (
        np.ones(len(sample_indices)) if problem.weights is None else problem.weights[sample_indices]
    )
    return EvaluationPredictions(
        problem.evaluation_split,
        problem.rows[sample_indices] + 1,
        sample_indices,
        problem.y[sample_indices],
        predicted[sample_indices],
        selected_probabilities,
        weights,
    )


@dataclass(frozen=True)
class ThresholdCounts:
    """Weighted counts when rows at or above a probability threshold are predicted positive."""

    true_positives: float
    false_positives: float
    positives: float
    negatives: float

    @property
    def precision(self) -> float:
        """The fraction of predicted positives that are positive; NaN if there are none."""
        predicted_positives = self.true_positives + self.false_positives
        return self.true_positives / predicted_positives if predicted_positives else np.nan

    @property
    def recall(self) -> float:
        """The fraction of positives that are predicted positive."""
        return self.true_positives / self.positives

    @property
    def false_positive_rate(self) -> float:
        """The fraction of negatives that are predicted positive."""
        return self.false_positives / self.negatives


@dataclass(frozen=True, eq=False)
class ClassCurves:
    """One-vs-rest curves of one class. Each curve is (x, y, an annotation for each point)."""

    is_positive: np.ndarray
    probabilities: np.ndarray
    weights: np.ndarray
    roc: tuple[np.ndarray, ...]  # false positive rate, recall, threshold
    precision_recall: tuple[np.ndarray, ...]  # recall, precision, threshold
    calibration: tuple[np.ndarray, ...]  # mean probability, observed frequency, row count
    roc_auc: float
    average_precision: float

    def count_at_threshold(self, threshold: float) -> ThresholdCounts:
        """Return the counts when probabilities of at least `threshold` are predicted positive."""
        return self.count_predictions(self.probabilities >= threshold)

    def count_predictions(self, is_predicted: np.ndarray) -> ThresholdCounts:
        """Return the counts when the rows in the mask `is_predicted` are predicted positive."""
        positive = self.is_positive
        negative = ~self.is_positive
        masks = is_predicted & positive, is_predicted & negative, positive, negative
        return ThresholdCounts(*(float(self.weights[mask].sum()) for mask in masks))

    def find_cost_threshold(self, miss_cost: float) -> float:
        """Return the multiple of 0.01 that minimizes miss_cost * false negatives + false positives.

        Ties go to the threshold nearest 1 / (1 + miss_cost), the optimum for calibrated
        probabilities.
        """
        thresholds = np.arange(1, 101) / 100
        threshold_counts = map(self.count_at_threshold, thresholds)
        costs = np.array(
            [
                miss_cost * (counts.positives - counts.true_positives) + counts.false_positives
                for counts in threshold_counts
            ]
        )
        best_thresholds = thresholds[np.isclose(costs, costs.min(), rtol=1e-12, atol=0)]
        return float(best_thresholds[np.abs(best_thresholds - 1 / (1 + miss_cost)).argmin()])


def compute_class_curves(
    predictions: EvaluationPredictions, positive_index: int
) -> ClassCurves | None:
    """Compute the ROC, precision-recall and calibration curves of class `positive_index`.

    Return None unless both that class and the rest have rows of nonzero weight.
    """
    is_positive = predictions.actual == positive_index
    probabilities = predictions.get_class_probabilities(positive_index)
    weights = predictions.weights
    if not (weights[is_positive].any() and weights[~is_positive].any()):
        return None
    false_positive_rates, true_positive_rates, roc_thresholds = roc_curve(
        is_positive, probabilities, sample_weight=weights
    )
    precision, recall, pr_thresholds = precision_recall_curve(
        is_positive, probabilities, sample_weight=weights, drop_intermediate=True
    )
    # As scikit-learn's `calibration_curve`, which takes no weights.
    bins = np.linspace(0, 1, CALIBRATION_BIN_COUNT + 1)[1:-1].searchsorted(probabilities)
    bin_weights = np.bincount(bins, weights)
    is_used = bin_weights > 0
    mean_probabilities, observed_frequencies = (
        np.bincount(bins, weights * values)[is_used] / bin_weights[is_used]
        for values in (probabilities, is_positive)
    )
    return ClassCurves(
        is_positive,
        probabilities,
        weights,
        (false_positive_rates, true_positive_rates, roc_thresholds.clip(0, 1)),
        (recall, precision, np.append(pr_thresholds, 1)),
        (mean_probabilities, observed_frequencies, np.bincount(bins)[is_used]),
        auc(false_positive_rates, true_positive_rates),
        average_precision_score(is_positive, probabilities, sample_weight=weights),
    )


@validate_arguments
def find_cost_threshold(model: Model, miss_cost: float) -> float:
    """Find the decision threshold with the lowest cost on the validation rows.

    Parameters
    ----------
    model : Model
        A binary classifier.
    miss_cost : float
        The cost of one false negative, relative to one false positive.

    Returns
    -------
    float
        A multiple of 0.01, for `model.with_threshold`. The test rows are not used.

    Raises
    ------
    InputError
        If `miss_cost` is not positive and finite, the target does not have two classes, or the
        validation rows lack one of them.
    """
    problem = model.problem
    if not 0 < miss_cost < np.inf:
        raise InputError(f"miss_cost must be a number above 0; got {miss_cost!r}.")
    if problem.positive_index is None:
        raise InputError(
            f"A threshold needs two classes; {problem.target} has {len(problem.classes)}."
        )
    curves = compute_class_curves(
        make_evaluation_predictions(problem, *model.predict_samples()), problem.positive_index
    )
    if curves is None or not problem.n_validation:
        raise InputError("Choosing a threshold needs validation rows of both classes.")
    return curves.find_cost_threshold(miss_cost)
