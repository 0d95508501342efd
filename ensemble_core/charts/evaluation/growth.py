"""The chart of training and validation scores by the number of trees or rounds."""

import math

import numpy as np

from ensemble_core.analysis.evaluation.scores import compute_scores_by_round
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    make_axis,
    make_figure,
    make_line_trace,
    make_reference_line,
)
from ensemble_core.charts.prediction.boundary import get_round_unit
from ensemble_core.formatting.text import format_count
from ensemble_core.training.model import Model

_CONVERGENCE_TOLERANCE = 0.01  # relative for a loss, absolute for other metrics
_X_LIMITS = (10, 20, 50, 100, 200, 500)
_END_MARKER_OPTIONS = {"mode": "markers", "showlegend": False, "hoverinfo": "skip"}


def make_staged_score_chart(model: Model, height: int = 190) -> Chart:
    """Build a chart of the scores after each round, marking the last round and any best round."""
    scores = compute_scores_by_round(model)
    unit = get_round_unit(model)
    metric_label = model.problem.get_metric().label
    counts = np.arange(1, len(scores) + 1)
    hover = f"%{{y:.4f}} with %{{x}} {unit}s"
    set_name = model.problem.training_set_name
    series = ((set_name, theme.TRAINING), ("validation", theme.VALIDATION))
    traces = [
        make_line_trace(counts, curve.round(6), label, color, hovertemplate=hover)
        for curve, (label, color) in zip(scores.T, series, strict=True)
        if not np.isnan(curve[0])
    ]
    traces += [
        {"type": "scatter", "x": counts[-1:], "y": trace["y"][-1:]}
        | {"marker": {"symbol": "circle", "color": trace["line"]["color"], "size": 9}}
        | _END_MARKER_OPTIONS
        for trace in traces
    ]
    best_round_lines = []
    if model.best_round is not None:
        best_round_lines = [make_reference_line(theme.ACCENT, " best", x=model.best_round + 1)]
        best_round_lines[0]["label"] |= {"textangle": 0, "xanchor": "left", "yanchor": "top"}
    # The axis grows in steps, so that the end markers move along it with the slider.
    x_limit = next((limit for limit in _X_LIMITS if limit >= len(counts)), len(counts))
    x_axis = make_axis(f"{unit}s", range=[0, 1.02 * x_limit])
    margin = {"l": 66, "r": 12, "t": 6, "b": 52}
    fig = make_figure(
        traces,
        height,
        xaxis=x_axis,
        yaxis=make_axis(metric_label, range=_compute_score_range(scores)),
        shapes=best_round_lines,
        margin=margin,
    )
    early_stopping_caption = (
        f"The model predicts with the "
        f"{format_count(model.ensemble.round_count, unit)} up to the best."
    )
    return Chart(
        f"Score as {unit}s are added",
        fig,
        early_stopping_caption
        if best_round_lines
        else _describe_convergence(scores, unit, model.problem.get_metric().sign < 0, set_name),
    )


def _compute_score_range(scores: np.ndarray) -> list[float] | None:
    """Return a range with round ends that covers `scores`, so that few tree counts change it."""
    if not len(finite_scores := scores[np.isfinite(scores)]):
        return None
    low, high = float(finite_scores.min()), float(finite_scores.max())
    step = 10.0 ** math.floor(math.log10(max(high - low, 0.01 * abs(high)) or 1)) / 2
    return [(math.floor(low / step) - 0.4) * step, (math.ceil(high / step) + 0.4) * step]


def _describe_convergence(scores: np.ndarray, unit: str, is_loss: bool, set_name: str) -> str:
    only_name = "Training" if set_name == "training" else "The score"
    split_name, curve = (
        (only_name, scores[:, 0]) if np.isnan(scores[0, 1]) else ("Validation", scores[:, 1])
    )
    if len(curve) == 1:
        return f"This model has one {unit}. Choose an ensemble with more to see a curve."
    outside_tolerance = np.flatnonzero(
        np.abs(curve - curve[-1]) > _CONVERGENCE_TOLERANCE * (curve[-1] if is_loss else 1)
    )
    converged_round = int(outside_tolerance[-1]) + 2 if len(outside_tolerance) else 1
    if converged_round > 0.9 * len(curve):
        return f"{split_name} is still changing at {format_count(len(curve), unit)}."
    tolerance = f"{_CONVERGENCE_TOLERANCE:.0%}" if is_loss else _CONVERGENCE_TOLERANCE
    return (
        f"{split_name} stays within {tolerance} of its last value from "
        f"{format_count(converged_round, unit)} on."
    )
