"""Plot functions for a model's errors: confusion matrix, residuals and threshold curves."""

from typing import Any, Literal

import plotly.graph_objects as go

from ensemble_core.analysis.evaluation.error_analysis import (
    ClassCurves,
    EvaluationPredictions,
    ThresholdCounts,
    compute_class_curves,
    make_evaluation_predictions,
)
from ensemble_core.charts.evaluation import error_analysis, thresholds
from ensemble_core.charts.evaluation.time_series import make_time_chart
from ensemble_core.errors import InputError
from ensemble_core.experiments.comparison.candidates import make_default_candidates
from ensemble_core.formatting.text import format_list
from ensemble_core.plots.arguments import validate_range
from ensemble_core.plots.figure import make_plotly_figure
from ensemble_core.problems.encoding import format_label
from ensemble_core.problems.problem import Problem
from ensemble_core.training.model import Model
from ensemble_core.validation.arguments import validate_arguments

ReferenceName = Literal["baseline", "network"] | None


@validate_arguments
def plot_confusion_matrix(
    model: Model,
    *,
    kind: Literal["matrix", "cell"] = "matrix",
    actual: Any = None,
    predicted: Any = None,
    reference: ReferenceName = None,
) -> go.Figure:
    """Plot the confusion matrix of the validation rows, or the rows in one of its cells.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    kind : {"matrix", "cell"}, default="matrix"
        Plot the matrix with the cell outlined, or the cell's rows.
    actual, predicted : class label, optional
        The cell. By default, that of the most common error.
    reference : {"baseline", "network"}, optional
        Evaluate this reference model, fitted to the same rows, instead of `model`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If the task is regression, or a label is not a class.
    """
    problem = model.problem
    _validate_classification(problem)
    predictions = _predict_evaluation_rows(model, reference)
    default_actual, default_predicted = predictions.most_common_error
    cell = (
        default_actual if actual is None else _get_class_index(problem, actual),
        default_predicted if predicted is None else _get_class_index(problem, predicted),
    )
    if kind == "cell":
        chart = error_analysis.make_confusion_cell_chart(problem, predictions, cell)
    else:
        chart = error_analysis.make_confusion_matrix_chart(problem, predictions, cell)
    return make_plotly_figure(chart)


@validate_arguments
def plot_residuals(
    model: Model,
    *,
    kind: Literal["residuals", "actual"] = "residuals",
    reference: ReferenceName = None,
) -> go.Figure:
    """Plot the residuals or the actual values of the validation rows against their predictions.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    kind : {"residuals", "actual"}, default="residuals"
        The quantity on the y axis.
    reference : {"baseline", "network"}, optional
        Evaluate this reference model, fitted to the same rows, instead of `model`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If the task is classification.
    """
    if model.problem.classes:
        raise InputError("A classifier has no residuals to plot. Use plot_confusion_matrix.")
    predictions = _predict_evaluation_rows(model, reference)
    actual_chart, residual_chart = error_analysis.make_residual_charts(model.problem, predictions)
    return make_plotly_figure(actual_chart if kind == "actual" else residual_chart)


@validate_arguments
def plot_roc(
    model: Model,
    *,
    label: Any = None,
    threshold: float | None = None,
    reference: ReferenceName = None,
) -> go.Figure:
    """Plot the ROC curve of one class against the others, on the validation rows.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    label : class label, optional
        The positive class. By default, `problem.positive_class`, or the first of three or more.
    threshold : float, optional
        The threshold to mark. By default, the model's own rule for two classes, and otherwise 0.5.
    reference : {"baseline", "network"}, optional
        Evaluate this reference model, fitted to the same rows, instead of `model`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If the task is regression, an argument is invalid, or the rows have only one class.
    """
    curves, counts = _compute_curves(model, label, threshold, reference)
    return make_plotly_figure(thresholds.make_roc_chart(curves, counts))


@validate_arguments
def plot_precision_recall(
    model: Model,
    *,
    label: Any = None,
    threshold: float | None = None,
    reference: ReferenceName = None,
) -> go.Figure:
    """Plot the precision-recall curve of one class against the others, on the validation rows.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    label, threshold, reference : optional
        The positive class, the marked threshold and a reference model, as in `plot_roc`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If an argument is invalid for `plot_roc`.
    """
    curves, counts = _compute_curves(model, label, threshold, reference)
    return make_plotly_figure(thresholds.make_precision_recall_chart(curves, counts))


@validate_arguments
def plot_calibration(
    model: Model, *, label: Any = None, reference: ReferenceName = None
) -> go.Figure:
    """Plot the observed frequency of one class against its predicted probability.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    label, reference : optional
        The positive class and a reference model, as in `plot_roc`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If an argument is invalid for `plot_roc`.
    """
    curves, _ = _compute_curves(model, label, None, reference)
    return make_plotly_figure(thresholds.make_calibration_chart(curves))


@validate_arguments
def plot_time_series(model: Model) -> go.Figure:
    """Plot the target and its prediction in time order.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If the problem is not split by time.
    """
    if model.problem.split_strategy != "time":
        raise InputError("plot_time_series needs a problem that was made with split='time'.")
    return make_plotly_figure(make_time_chart(model))


def _predict_evaluation_rows(model: Model, reference: ReferenceName) -> EvaluationPredictions:
    problem = model.problem
    if reference is None:
        return make_evaluation_predictions(problem, *model.predict_samples())
    candidates = make_default_candidates(problem.task, model.spec.values.get("random_state", 0))
    candidate = next(candidate for candidate in candidates if candidate.name == reference)
    return make_evaluation_predictions(problem, *candidate.predict_samples(problem))


def _compute_curves(
    model: Model, label: Any, threshold: float | None, reference: ReferenceName
) -> tuple[ClassCurves, ThresholdCounts]:
    problem = model.problem
    _validate_classification(problem)
    index = problem.positive_index or 0 if label is None else _get_class_index(problem, label)
    predictions = _predict_evaluation_rows(model, reference)
    if (curves := compute_class_curves(predictions, index)) is None:
        raise InputError(
            f"These curves need {predictions.split_name} rows both of "
            f"{problem.class_names[index]} and of another class."
        )
    if threshold is None and problem.positive_index is not None:
        return curves, curves.count_predictions(predictions.predicted == index)
    threshold = 0.5 if threshold is None else threshold
    validate_range("threshold", threshold, 0, 1)
    return curves, curves.count_at_threshold(threshold)


def _validate_classification(problem: Problem) -> None:
    if not problem.classes:
        raise InputError("This chart needs classes. For regression, use plot_residuals.")


def _get_class_index(problem: Problem, label: Any) -> int:
    names = problem.class_names
    if (name := format_label(label)) not in names:
        raise InputError(f"{name} is not a class. The classes are {format_list(names, 12)}.")
    return names.index(name)
