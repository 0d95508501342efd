"""Charts of sweeps over several parameters. A click's customdata[0] is the sweep point's index."""

from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    Trace,
    make_axis,
    make_figure,
    make_line_trace,
    make_reference_line,
)
from ensemble_core.charts.tuning.curves import (
    HEIGHT,
    describe_preview,
    describe_unscored_folds,
    format_score_value,
    get_validation_label,
    make_score_axis,
    make_star_trace,
    make_thinned_axis,
)
from ensemble_core.experiments.tuning.sweep import SweepResult
from ensemble_core.formatting.text import format_count, format_number

_MAX_ANNOTATED_CELLS = 170  # with more cells, the score text does not fit
_MAX_MARKERS = 1000
_DARK_TEXT_THRESHOLD = 0.44  # fraction of the color scale above which black text is more legible
_BEST_OUTLINE = ("best", theme.ERROR, 0.48)
_CURRENT_OUTLINE = ("current", theme.SELECTED, 0.41)


def make_heatmap_chart(result: SweepResult) -> Chart:
    """Build a heatmap of scores, with the first parameter on x and the second on y."""
    sweep = result.sweep
    results = result.results
    x, y = np.indices(sweep.shape).reshape(2, -1)
    markers = _make_marker_trace(
        result, list(range(results.n_points)), x, y, {"color": theme.TRANSPARENT, "size": 24}
    )
    outlines = [(result.best_point, _BEST_OUTLINE), (sweep.current_point, _CURRENT_OUTLINE)]
    shapes = [
        _make_cell_outline(int(x[point]), int(y[point]), *style)
        for point, style in outlines
        if point is not None
    ]
    x_axis, y_axis = (
        make_thinned_axis(parameter.label, labels, showgrid=False)
        for parameter, labels in zip(sweep.parameters, sweep.value_labels, strict=True)
    )
    fig = make_figure(
        [*_make_heatmap_traces(result), markers], HEIGHT, xaxis=x_axis, yaxis=y_axis, shapes=shapes
    )
    fig["layout"] |= {"hoverdistance": 200, "showlegend": True}
    title = (
        f"{sweep.base_spec.family.label}: {get_validation_label(results)} {results.metric.label}"
    )
    caption = f"{_describe_best(result)} Brighter is better."
    caption += "" if sweep.is_preview else " Click a cell to apply it."
    caption += describe_unscored_folds(results)
    return Chart(f"{title} by two parameters", fig, caption.strip(), lambda: result.frame)


def make_grid_search_chart(result: SweepResult, height: int = 270) -> Chart:
    """Build a scatter chart of each parameter combination's score against its leaf count."""
    results = result.results
    simplest = result.simplest_point
    sizes = results.mean("size")
    scores = results.mean("held_out")
    shown = results.ranking[:_MAX_MARKERS]
    marker = {"color": theme.VALIDATION, "size": 8, "opacity": 0.7}
    traces = [_make_marker_trace(result, shown, sizes[shown], scores[shown], marker)]
    shapes = []
    if results.best_point is not None and simplest is not None:
        ring = {"symbol": "diamond-open", "size": 18, "color": theme.SELECTED, "line": {"width": 2}}
        traces.append(make_star_trace(sizes[results.best_point], scores[results.best_point]))
        location = [sizes[simplest]], [scores[simplest]]
        traces.append(
            make_line_trace(*location, "simplest", theme.SELECTED, marker=ring, hoverinfo="skip")
        )
        if (error := results.standard_errors[results.best_point]) > 0:
            error_line = make_reference_line(
                theme.ACCENT, y=scores[results.best_point] - results.metric.sign * error
            )
            shapes.append(error_line | {"name": "one standard error", "showlegend": True})
    use_log_scale = np.fmax.reduce(sizes) > 30 * np.fmin.reduce(sizes)
    x_axis = make_axis(
        "leaves in all trees", **({"type": "log", "dtick": 1} if use_log_scale else {})
    )
    fig = make_figure(traces, height, xaxis=x_axis, yaxis=make_score_axis(results), shapes=shapes)
    title = f"{format_count(results.n_points, 'combination')}: score against size"
    return Chart(
        title, fig, _describe_grid(result) + describe_unscored_folds(results), lambda: result.frame
    )


def make_ranking_table(result: SweepResult, max_rows: int = 50) -> pd.DataFrame:
    """Return the best `max_rows` parameter combinations, formatted for display."""
    sweep = result.sweep
    results = result.results
    scores = results.mean("held_out")
    sizes = results.mean("size")
    rows = [
        [
            rank,
            *sweep.format_values(sweep.specs[point]),
            _format_score_with_error(result, scores, point),
            f"{sizes[point]:,.0f}",
        ]
        for rank, point in enumerate(results.ranking[:max_rows], 1)
    ]
    names = ["Rank", *(p.label for p in sweep.parameters), results.metric.label, "Leaves"]
    return pd.DataFrame(rows, columns=names, dtype=object)


def _make_heatmap_traces(result: SweepResult) -> list[Trace]:
    """Build one heatmap of dark cells and one of light cells, as a trace has one text color."""
    results = result.results
    scores = results.mean("held_out")
    ranked_scores = scores[results.ranking] if results.ranking else np.zeros(1)
    # Clip the worst 10% to the darkest color, so that outliers do not compress the scale.
    best = ranked_scores[0]
    worst = ranked_scores[int(0.9 * (len(ranked_scores) - 1))]
    worst = worst if worst != best else best - results.metric.sign * (abs(best) / 100 or 1)
    cell_text = np.array(["" if np.isnan(score) else format_score_value(score) for score in scores])
    is_annotated = results.n_points <= _MAX_ANNOTATED_CELLS
    common_options = {
        "type": "heatmap",
        "texttemplate": "%{text}" if is_annotated else "",
        "zmin": min(best, worst),
        "zmax": max(best, worst),
        "colorscale": theme.make_colorscale(theme.SEQUENTIAL_SCALE[:: results.metric.sign]),
        "colorbar": {"thickness": 12, "title": {"text": results.metric.label, "side": "right"}},
        "hoverinfo": "skip",
        "xgap": 1,
        "ygap": 1,
    }
    is_light = (scores - worst) / (best - worst) >= _DARK_TEXT_THRESHOLD
    return [
        common_options
        | {
            "z": np.where(mask, scores, np.nan).reshape(result.sweep.shape).T.tolist(),
            "text": np.where(mask, cell_text, "").reshape(result.sweep.shape).T.tolist(),
            "textfont": {"color": text_color},
            "showscale": mask is is_light and not is_annotated,
        }
        for mask, text_color in ((~is_light, theme.LIGHT), (is_light, theme.DARK))
    ]


def _format_score_with_error(result: SweepResult, scores: np.ndarray, point: int) -> str:
    error = result.results.standard_errors[point]
    return format_score_value(scores[point]) + (
        "" if np.isnan(error) else f"\xa0±\xa0{format_number(error, 2)}"
    )


def _make_marker_trace(
    result: SweepResult, points: list[int], x: Any, y: Any, marker: dict[str, Any]
) -> Trace:
    scores = result.results.mean("held_out")
    customdata = [
        [
            point,
            theme.escape_text(result.sweep.describe_point(point), 200),
            format_score_value(scores[point]),
        ]
        for point in points
    ]
    hover = "%{customdata[1]}<br>%{customdata[2]}<extra></extra>"
    trace = {"type": "scatter", "mode": "markers", "x": x, "y": y, "marker": marker}
    return trace | {"customdata": customdata, "hovertemplate": hover, "showlegend": False}


def _describe_best(result: SweepResult) -> str:
    results = result.results
    sweep = result.sweep
    if sweep.is_preview:
        return describe_preview(sweep.problem)
    if results.best_point is None or results.completed_fraction < 1:
        return ""
    return (
        f"Best: {sweep.describe_point(results.best_point)}, at "
        f"{format_score_value(results.mean('held_out')[results.best_point])}."
    )


def _describe_grid(result: SweepResult) -> str:
    results = result.results
    simplest = result.simplest_point
    if result.sweep.is_preview:
        return describe_preview(result.sweep.problem)
    if results.best_point is None or simplest is None or results.completed_fraction < 1:
        return ""
    if results.n_splits == 1:
        return "One split gives no standard error, so the simplest is only among equal scores."
    sizes = results.mean("size")
    if simplest == results.best_point:
        return "No smaller model comes within one standard error of the best."
    return (
        f"The simplest model within one standard error has {sizes[simplest]:,.0f} leaves, "
        f"against the best one's {sizes[results.best_point]:,.0f}."
    )


def _make_cell_outline(x: int, y: int, name: str, color: str, half_width: float) -> dict[str, Any]:
    box = {"x0": x - half_width, "x1": x + half_width, "y0": y - half_width, "y1": y + half_width}
    style = {"line": {"color": color, "width": 3}, "name": name, "showlegend": True}
    return {"type": "rect"} | box | style
