"""One-vs-rest ROC, precision-recall and calibration charts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.evaluation.error_analysis import ClassCurves, ThresholdCounts
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    Figure,
    Trace,
    make_axis,
    make_figure,
    make_line_trace,
    make_reference_line,
)

_HEIGHT = 340
_MAX_POINTS = 1000
_DIAGONAL = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1}
_DIAGONAL["line"] = {"color": theme.NEUTRAL, "dash": "dot", "width": 1.5}


def make_roc_chart(curves: ClassCurves, counts: ThresholdCounts) -> Chart:
    """Build the ROC curve, marking the operating point of `counts`."""
    names = "false-positive rate", "recall (true-positive rate)", "threshold"
    traces = [
        _make_curve_trace(curves.roc, "linear"),
        _make_threshold_marker(counts.false_positive_rate, counts.recall),
    ]
    caption = f"The AUC is {curves.roc_auc:.4f}. Guessing follows the diagonal, for 0.5."
    return Chart(
        "ROC curve",
        _make_unit_square_figure(traces, names, _DIAGONAL),
        caption,
        lambda: _make_curve_table(names, curves.roc),
    )


def make_precision_recall_chart(curves: ClassCurves, counts: ThresholdCounts) -> Chart:
    """Build the precision-recall curve, marking the operating point of `counts`."""
    names = "recall", "precision", "threshold"
    prevalence = counts.positives / (counts.positives + counts.negatives)
    traces = [
        _make_curve_trace(curves.precision_recall, "hv"),
        _make_threshold_marker(counts.recall, counts.precision),
    ]
    return Chart(
        "Precision against recall",
        _make_unit_square_figure(traces, names, make_reference_line(theme.NEUTRAL, y=prevalence)),
        f"Average precision is {curves.average_precision:.4f}. Guessing gives {prevalence:.4f}.",
        lambda: _make_curve_table(names, curves.precision_recall),
    )


def make_calibration_chart(curves: ClassCurves) -> Chart:
    """Build a reliability diagram, with each bin's marker sized by its row count."""
    names = "predicted probability", "observed frequency", "rows"
    predicted, observed, bin_counts = curves.calibration
    marker = {"color": theme.VALIDATION, "size": 6 + 16 * np.sqrt(bin_counts / bin_counts.max())}
    options = {"mode": "lines+markers", "marker": marker, "customdata": bin_counts.tolist()}
    options["hovertemplate"] = (
        "%{customdata} rows: predicted %{x:.2f}, observed %{y:.2f}<extra></extra>"
    )
    trace = make_line_trace(predicted, observed, "bins", theme.VALIDATION) | options
    calibration_error = np.average(np.abs(predicted - observed), weights=bin_counts)
    caption = (
        f"Calibrated probabilities lie on the diagonal; these are {calibration_error:.3f} off "
        "on average."
    )
    fig = _make_unit_square_figure([trace], names, _DIAGONAL)
    return Chart("Calibration", fig, caption, lambda: _make_curve_table(names, curves.calibration))


def _make_curve_trace(curve: tuple[np.ndarray, ...], line_shape: str) -> Trace:
    shown_indices = np.unique(np.linspace(0, len(curve[0]) - 1, _MAX_POINTS).astype(int))
    x, y, thresholds = (values[shown_indices].round(4) for values in curve)
    hover = "%{x}, %{y} at probability %{customdata}<extra></extra>"
    trace = make_line_trace(
        x, y, "curve", theme.VALIDATION, customdata=thresholds, hovertemplate=hover
    )
    return trace | {"line": trace["line"] | {"shape": line_shape}}


def _make_threshold_marker(x: float, y: float) -> Trace:
    marker = {"color": theme.ACCENT, "size": 13, "line": {"width": 1, "color": theme.OUTLINE}}
    return make_line_trace([x], [y], "threshold", theme.ACCENT, marker=marker, hoverinfo="skip")


def _make_unit_square_figure(
    traces: Sequence[Trace], names: Sequence[str], reference_line: dict[str, Any]
) -> Figure:
    x_axis, y_axis = (make_axis(name, range=[-0.04, 1.04]) for name in names[:2])
    return make_figure(
        traces, _HEIGHT, xaxis=x_axis, yaxis=y_axis, shapes=[reference_line], showlegend=False
    )


def _make_curve_table(names: Sequence[str], curve: tuple[np.ndarray, ...]) -> pd.DataFrame:
    return pd.DataFrame(dict(zip(names, curve, strict=True)))
