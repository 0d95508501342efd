"""Validation curves and learning curves: scores by one parameter or by training set size."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ensemble_core.analysis.bagging.out_of_bag import get_out_of_bag_caveat
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    Trace,
    make_axis,
    make_figure,
    make_labeled_axis,
    make_line_trace,
    make_reference_line,
)
from ensemble_core.experiments.results import ExperimentResults
from ensemble_core.experiments.tuning.diagnosis import (
    Diagnosis,
    compute_min_difference,
    compute_tolerance,
    diagnose_curve,
    find_plateau,
)
from ensemble_core.experiments.tuning.learning_curve import LearningCurve
from ensemble_core.experiments.tuning.sweep import SweepResult
from ensemble_core.formatting.text import format_count, format_number
from ensemble_core.problems.problem import Problem
from ensemble_core.training.parameters import N_ESTIMATORS

HEIGHT = 400
_MAX_TICKS = 25


def format_score_value(score: float) -> str:
    """Format `score` with four decimals, or significant digits if it is very small or large.

    NaN is formatted as a dash.
    """
    if math.isnan(score):
        return "–"
    return f"{score:.4f}" if score == 0 or 0.01 <= abs(score) < 1000 else format_number(score)


def get_validation_label(results: ExperimentResults) -> str:
    """Return "validation" for one split and "cross-validation" for several."""
    return "validation" if results.n_splits == 1 else "cross-validation"


def describe_preview(sample: Problem) -> str:
    """Return the sentence that replaces a recommendation when only a sample was used."""
    return (
        f"A preview on a sample of {format_count(sample.n_train, 'training row')}. What does best "
        "changes with the number of rows, so nothing is recommended until all are used."
    )


def make_score_axis(results: ExperimentResults, **options: Any) -> dict[str, Any]:
    """Build an axis titled with the metric, and "(lower is better)" for a loss."""
    suffix = " (lower is better)" if results.metric.sign < 0 else ""
    return make_axis(results.metric.label + suffix, **options)


def make_thinned_axis(title: str, labels: Sequence[str], **options: Any) -> dict[str, Any]:
    """Build a labeled axis with at most `_MAX_TICKS` evenly spaced ticks."""
    full_axis = make_labeled_axis(title, labels, **options)
    step = math.ceil(len(labels) / _MAX_TICKS)
    return full_axis | {name: full_axis[name][::step] for name in ("tickvals", "ticktext")}


def make_star_trace(x: Any, y: Any, name: str = "best") -> Trace:
    """Build a star marker at (`x`, `y`)."""
    marker = {"symbol": "star", "size": 17, "color": theme.ACCENT}
    marker["line"] = {"width": 1, "color": theme.OUTLINE}
    return make_line_trace([x], [y], name, theme.ACCENT, marker=marker, hoverinfo="skip")


def make_validation_curve_chart(result: SweepResult) -> Chart:
    """Build a chart of scores by one parameter, shading underfitting and overfitting ranges.

    A click's customdata[0] is the index of the sweep point.
    """
    sweep = result.sweep
    results = result.results
    (parameter,) = sweep.parameters
    (labels,) = sweep.value_labels
    traces = list(_iter_score_traces(results, np.arange(len(labels)), labels))
    if (best_point := result.best_point) is not None:
        traces.append(make_star_trace(best_point, results.mean("held_out")[best_point]))
    is_final = results.completed_fraction == 1 and not sweep.is_preview
    diagnosis = diagnose_curve(results, parameter.flexibility if is_final else 0)
    shapes = [
        *_iter_range_shapes(diagnosis.underfit, "underfits"),
        *_iter_range_shapes(diagnosis.overfit, "overfits"),
    ]
    y_axis = make_score_axis(results) | (_make_bottom_padding(traces) if shapes else {})
    if sweep.current_point is not None:
        current_line = make_reference_line(theme.SELECTED, x=sweep.current_point)
        shapes.append(current_line | {"name": "current", "showlegend": True})
    x_axis = make_thinned_axis(f"{parameter.label} ({parameter.name})", labels, showgrid=False)
    fig = make_figure(traces, HEIGHT, xaxis=x_axis, yaxis=y_axis, shapes=shapes)
    title = f"{sweep.base_spec.family.label}: {results.metric.label} by {parameter.label.lower()}"
    return Chart(title, fig, _describe_validation_curve(result, diagnosis), lambda: result.frame)


def make_learning_curve_chart(learning_curve: LearningCurve, results: ExperimentResults) -> Chart:
    """Build a chart of training and validation scores by training set size."""
    sizes = learning_curve.train_sizes
    traces = list(
        _iter_score_traces(results, np.array(sizes), [format_count(size, "row") for size in sizes])
    )
    x_axis = make_axis("training rows", range=[0, 1.03 * sizes[-1]])
    fig = make_figure(traces, HEIGHT + 70, xaxis=x_axis, yaxis=make_score_axis(results))
    title = f"{learning_curve.spec.family.label}: {results.metric.label} by training size"
    return Chart(
        title,
        fig,
        _describe_learning_curve(results, sizes, learning_curve.problem),
        lambda: learning_curve.to_frame(results),
    )


def _iter_score_traces(
    results: ExperimentResults, x: np.ndarray, labels: Sequence[str]
) -> Iterator[Trace]:
    series = [("training", "training", theme.TRAINING, "square")]
    series.append(("held_out", get_validation_label(results), theme.VALIDATION, "circle"))
    for field, _, color, _ in series if results.n_splits > 1 else ():
        yield _make_std_band(x, results.mean(field), results.std(field), color)
    if np.isfinite(results.get_values("out_of_bag")).any():
        series.append(("out_of_bag", "out-of-bag", theme.OUT_OF_BAG, "diamond"))
    customdata = [[point, theme.escape_text(label)] for point, label in enumerate(labels)]
    for field, name, color, symbol in series:
        marker = {"color": color, "symbol": symbol, "size": 8 if len(x) <= 60 else 2}
        hover_options = {"customdata": customdata, "hovertemplate": "%{customdata[1]}: %{y:.4~r}"}
        options = {"mode": "lines+markers", "marker": marker, "connectgaps": True}
        yield make_line_trace(x, results.mean(field), name, color) | hover_options | options


def _make_std_band(x: np.ndarray, mean: np.ndarray, std: np.ndarray, color: str) -> Trace:
    is_finite = np.isfinite(std)
    x, mean, std = x[is_finite], mean[is_finite], std[is_finite]
    return {
        "type": "scatter",
        "mode": "none",
        "x": np.concatenate([x, x[::-1]]),
        "y": np.concatenate([mean + std, (mean - std)[::-1]]),
        "fill": "toself",
        "fillcolor": theme.with_opacity(color, 0.18),
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _iter_range_shapes(points: list[int], text: str) -> Iterator[dict[str, Any]]:
    if points:
        color = theme.ERROR if text == "overfits" else theme.NEUTRAL
        box = {"x0": min(points) - 0.5, "x1": max(points) + 0.5, "y0": 0, "y1": 1}
        label = {"text": text, "textposition": "bottom center", "font": {"size": 13}}
        style = {
            "fillcolor": theme.with_opacity(color, 0.1),
            "line": {"width": 0},
            "layer": "below",
        }
        yield {"type": "rect", "yref": "y domain", "label": label} | box | style


def _make_bottom_padding(traces: Sequence[Trace]) -> dict[str, Any]:
    """Return axis options that keep the curves above the labels of the shaded ranges."""
    y_values = np.concatenate([trace["y"] for trace in traces])
    low, high = np.nanmin(y_values), np.nanmax(y_values)
    return {"autorangeoptions": {"include": float(low - 0.14 * (high - low))}}


def _describe_validation_curve(result: SweepResult, diagnosis: Diagnosis) -> str:
    sweep = result.sweep
    results = result.results
    if sweep.is_preview:
        return describe_preview(sweep.problem)
    if (best := results.best_point) is None or results.completed_fraction < 1:
        return ""
    (parameter,) = sweep.parameters
    (labels,) = sweep.value_labels
    scores = results.mean("held_out")
    parts = [f"Best: {sweep.describe_point(best)}, at {format_score_value(scores[best])}."]
    if sweep.current_point not in (None, best):
        is_close = results.signed_mean_score[sweep.current_point] >= results.signed_mean_score[
            best
        ] - compute_tolerance(results, best)
        suffix = ", which is within the noise of that" if is_close else ""
        parts.append(
            f"The current value has {format_score_value(scores[sweep.current_point])}{suffix}."
        )
    if diagnosis.underfit:
        parts.append(
            f"It underfits {_format_range(diagnosis.underfit, labels)}: both scores are worse."
        )
    if diagnosis.overfit:
        parts.append(
            f"It overfits {_format_range(diagnosis.overfit, labels)}: the training score is as "
            f"good or better, while {get_validation_label(results)} is worse."
        )
    if parameter.name == N_ESTIMATORS.name and not diagnosis.overfit:
        plateau_index = find_plateau(results)
        if plateau_index is not None and plateau_index < len(labels) - 1:
            parts.append(
                f"The score plateaus from {format_count(int(labels[plateau_index]), 'tree')} on."
            )
    return " ".join([*parts, *_iter_caveats(results, sweep.problem)])


def _describe_learning_curve(results: ExperimentResults, sizes: list[int], problem: Problem) -> str:
    points = sorted(results.ranking)
    if len(points) < 2 or results.completed_fraction < 1:
        return ""
    last = points[-1]
    half_size_point = min(points[:-1], key=lambda point: abs(sizes[point] - sizes[last] / 2))
    scores = results.mean("held_out")
    trend = _describe_trend(results, half_size_point, last)
    parts = [
        f"From {sizes[half_size_point]:,} to {sizes[last]:,} rows, {get_validation_label(results)} "
        f"goes from {format_score_value(scores[half_size_point])} "
        f"to {format_score_value(scores[last])}: "
        f"{trend}. Training ends at {format_score_value(results.mean('training')[last])}."
    ]
    return " ".join([*parts, *_iter_caveats(results, problem)])


def describe_unscored_folds(results: ExperimentResults) -> str:
    """Return a sentence with a leading space if some folds have no score, else an empty string."""
    scored_counts = results.scored_split_counts[results.ranking]
    if (min_count := scored_counts.min(initial=results.n_splits)) == results.n_splits:
        return ""
    qualifier = "only" if min_count == scored_counts.max() else "as few as"
    return f" The score is defined on {qualifier} {min_count} of the {results.n_splits} folds."


def _describe_trend(results: ExperimentResults, earlier: int, last: int) -> str:
    gain = results.signed_mean_score[last] - results.signed_mean_score[earlier]
    if abs(gain) <= compute_min_difference(results, last):
        return "the curve is flat"
    if abs(gain) <= compute_tolerance(results, last):
        return "the folds differ too much to tell whether more rows help"
    if gain > 0:
        return "more rows may well help"
    return "it gets worse, which is more often sampling noise than an effect of more rows"


def _iter_caveats(results: ExperimentResults, problem: Problem) -> Iterator[str]:
    if results.n_splits > 1:
        yield f"Bands show one standard deviation over the folds.{describe_unscored_folds(results)}"
    if np.isfinite(results.mean("coverage")).any() and (caveat := get_out_of_bag_caveat(problem)):
        yield caveat
    if (min_coverage := np.fmin.reduce(results.mean("coverage"))) < 1:
        yield (
            "The out-of-bag score covers only rows that are out-of-bag for some tree: "
            f"at the fewest, {math.floor(100 * min_coverage)}% of them."
        )


def _format_range(points: list[int], labels: Sequence[str]) -> str:
    first = labels[min(points)]
    last = labels[max(points)]
    return f"at {first}" if first == last else f"from {first} to {last}"
