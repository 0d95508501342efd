"""Charts and tables that compare candidate models: scores over repeated splits, and regions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ensemble_core.analysis.prediction.scatter import get_scatter, sample_plot_indices
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    Trace,
    make_figure,
    make_labeled_axis,
    make_line_trace,
)
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.legend import make_class_legend
from ensemble_core.charts.base.plane import describe_slice, make_point_traces
from ensemble_core.charts.base.tiles import Tile, make_tiles_figure
from ensemble_core.charts.tuning.curves import describe_preview, format_score_value, make_score_axis
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.experiments.comparison.candidates import BASELINE, NETWORK
from ensemble_core.experiments.comparison.model_comparison import ComparisonResult
from ensemble_core.formatting.text import format_count, format_list, format_number, truncate_middle
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.plane import FeaturePlane

_RASTER_SIZE = 120
_MAX_TILE_POINTS = 120


def make_comparison_scores_chart(result: ComparisonResult, height: int = 350) -> Chart:
    """Build a chart of each candidate's score on each split, with its mean and 95% interval."""
    results = result.results
    candidates = result.comparison.candidates
    scores = results.get_values("held_out")
    means = results.mean("held_out")
    candidate_indices = np.arange(len(candidates))
    jitter = np.linspace(-0.22, 0.22, results.n_splits)
    split_style = {"mode": "markers", "marker": {"color": theme.NEUTRAL, "size": 5, "opacity": 0.6}}
    split_points = scores.ravel(), (candidate_indices[:, None] + jitter).ravel()
    half_widths = [estimate.interval[1] - estimate.mean for estimate in result.estimates]
    mean_style = {"mode": "markers", "marker": {"color": theme.VALIDATION, "size": 11}}
    mean_style["error_x"] = {"array": half_widths, "color": theme.VALIDATION, "thickness": 2}
    hover = {"hovertemplate": "%{x:.4~r}<extra></extra>"}
    traces = [
        make_line_trace(*split_points, "one split", theme.NEUTRAL) | split_style | hover,
        make_line_trace(means, candidate_indices, "mean, 95% interval", theme.VALIDATION)
        | mean_style
        | hover,
    ]
    x_axis = make_score_axis(results)
    if x_range := _compute_range_without_baseline(result):
        x_axis["range"] = x_range
        traces += _iter_out_of_range_labels(result, x_range)
    labels = [candidate.label for candidate in candidates]
    y_axis = make_labeled_axis("", labels, range=[len(labels) - 0.5, -0.5], showgrid=False)
    split = result.comparison.splits[0]
    split_description = (
        format_count(results.n_splits, "random split")
        if split.split_strategy == "random"
        else f"{format_count(results.n_splits, 'split')} {split.splitter.description}"
    )
    title = f"Validation {results.metric.label} over {split_description}"
    caption = _describe_best_candidates(result) if results.completed_fraction == 1 else ""
    if result.comparison.is_preview:
        caption = describe_preview(split)
    return Chart(
        title,
        make_figure(traces, height, xaxis=x_axis, yaxis=y_axis),
        caption,
        lambda: result.frame,
    )


def make_leaderboard_table(result: ComparisonResult) -> pd.DataFrame:
    """Return the candidates that have a score, best first, formatted for display."""
    results = result.results
    rows = []
    seconds = results.mean("seconds")
    sizes = results.mean("size")
    for index in results.ranking:
        candidate = result.comparison.candidates[index]
        difference = result.estimate_difference(results.ranking[0], index)
        verdict = (
            "best"
            if index == results.best_point
            else "worse"
            if difference.is_significant
            else "too close to call"
        )
        if index != results.best_point and result.needs_more_splits(candidate.name):
            verdict = "needs more splits"
        cost = _format_duration(seconds[index]), _format_size(sizes[index], candidate.size_unit)
        cells = format_score_value(result.estimates[index].mean), verdict, *cost
        rows.append(
            [truncate_middle(candidate.label), *(cell.replace(" ", "\xa0") for cell in cells)]
        )
    names = ["Model", results.metric.label, "Against the best", "Training", "Size"]
    table = pd.DataFrame(rows, columns=names, dtype=object)
    return table.drop(columns=names[2]) if result.comparison.is_preview else table


def make_comparison_regions_chart(
    result: ComparisonResult, plane: FeaturePlane, is_narrow: bool = False
) -> Chart:
    """Build one thumbnail of decision regions for each fitted candidate.

    The comparison must have exactly one split. `is_narrow` selects two columns, for a phone screen.
    """
    results = result.results
    candidates = result.comparison.candidates
    (problem,) = result.comparison.splits
    small_plane = plane.with_resolution(_RASTER_SIZE)
    split_name = problem.evaluation_split
    scores = results.mean("held_out" if problem.n_validation else "training")
    fitted_indices = np.flatnonzero(np.isfinite(results.mean("size"))).tolist()
    points = _get_tile_points(problem, small_plane)
    tiles = [
        Tile(
            # Two lines fit a small screen.
            f"{candidates[index].label}\n{format_score_value(scores[index])}",
            candidates[index].rasterize(problem, small_plane),
            points,
        )
        for index in fitted_indices
    ]
    column_count = 2 if is_narrow else 4 if len(candidates) <= 8 else 5
    fig = make_figure([], 240)
    if tiles:
        fig = make_tiles_figure(
            problem, small_plane, tiles, column_count, 225 if len(candidates) <= 10 else 175
        )
    axes_text = format_list(
        f"{a.feature.name} on the {dimension} axis"
        for a, dimension in zip(plane.axes, "XY", strict=False)
    )
    caption = (
        f"Each has {axes_text}, and its {split_name} {results.metric.label} on this one split."
    )
    labels = [candidate.label for candidate in candidates]
    return Chart(
        f"Predicted {truncate_middle(problem.target, 50)}, model by model",
        fig,
        f"{abbreviate_names(problem, caption)} {describe_slice(plane)}".strip(),
        lambda: pd.DataFrame({"model": labels, f"{split_name} {results.metric.label}": scores}),
        make_class_legend(problem),
    )


def _get_tile_points(problem: Problem, plane: FeaturePlane) -> list[Trace]:
    def build_traces() -> list[Trace]:
        sizes = np.zeros(len(problem.rows))
        sample_indices = get_scatter(problem, plane).sample_indices
        sizes[sample_indices[sample_plot_indices(len(sample_indices), _MAX_TILE_POINTS)]] = 4.5
        return [trace for trace in make_point_traces(problem, plane, sizes) if len(trace["x"])]

    return get_or_compute((*problem.key, "few points", plane.axes_key), build_traces)


def _compute_range_without_baseline(result: ComparisonResult) -> list[float] | None:
    """Return an x range that excludes a distant baseline, or None to use the automatic range.

    Including that baseline would compress the other candidates into one end of the axis.
    """
    names = [candidate.name for candidate in result.comparison.candidates]
    others = [index for index in result.results.ranking if names[index] != BASELINE]
    if not others or len(others) == len(result.results.ranking):
        return None
    values = [
        (*result.results.get_values("held_out")[index], *result.estimates[index].interval)
        for index in others
    ]
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    baseline_score = result.estimates[names.index(BASELINE)].mean
    width = high - low
    if not width or low - width / 2 < baseline_score < high + width / 2:
        return None
    return [low - 0.05 * width, high + 0.05 * width]


def _iter_out_of_range_labels(result: ComparisonResult, x_range: list[float]) -> Iterator[Trace]:
    for index, estimate in enumerate(result.estimates):
        if estimate.mean < x_range[0] or estimate.mean > x_range[1]:
            is_left = estimate.mean < x_range[0]
            score_label = format_score_value(estimate.mean)
            yield {
                "type": "scatter",
                "mode": "text",
                "x": [x_range[0 if is_left else 1]],
                "y": [index],
                "text": [f"← {score_label}" if is_left else f"{score_label} →"],
                "textposition": "middle right" if is_left else "middle left",
                "hoverinfo": "skip",
                "showlegend": False,
            }


def _describe_best_candidates(result: ComparisonResult) -> str:
    if not result.results.ranking:
        return ""
    best, *others = result.results.ranking
    labels = [candidate.label for candidate in result.comparison.candidates]
    close_labels = [
        labels[index]
        for index in others
        if not result.estimate_difference(best, index).is_significant
    ]
    if not close_labels:
        return f"{labels[best]} beats each of the others on these splits, at p below 0.05."
    signed_scores = result.results.signed_mean_score
    if tied_labels := [
        labels[index]
        for index in others
        if np.isclose(signed_scores[index], signed_scores[best], 1e-12, 0)
    ]:
        return f"{format_list([labels[best], *tied_labels], 3)} share the best mean."
    return (
        f"{labels[best]} has the best mean, but is not clearly better than "
        f"{format_list(close_labels, 3)}."
    )


def describe_trees_vs_network(result: ComparisonResult) -> str:
    """Compare the best tree model with the neural network in score, training time and size.

    Return an empty string if either has no score, or if the comparison is incomplete or a preview.
    """
    results = result.results
    candidates = result.comparison.candidates
    tree_models = [index for index in results.ranking if candidates[index].spec]
    networks = [index for index in results.ranking if candidates[index].name == NETWORK]
    if (
        not (tree_models and networks and results.completed_fraction == 1)
        or result.comparison.is_preview
    ):
        return ""
    best = tree_models[0]
    network = networks[0]
    seconds = results.mean("seconds")
    sizes = results.mean("size")
    difference = result.estimate_difference(best, network)
    label = candidates[best].label
    outcome = "is not clearly different from"
    if difference.is_significant:
        outcome = "beats" if difference.mean > 0 else "loses to"
    text = (
        f"Trees or a network? The best tree model ({label}) {outcome} the network here, and "
        f"trains in {_format_duration(seconds[best])} against {_format_duration(seconds[network])}."
    )
    if single_trees := [
        index for index in tree_models if candidates[index].name == "decision_tree"
    ]:
        text += (
            f" One tree can be read as {format_count(round(sizes[single_trees[0]]), 'rule')}; the "
            f"network is {format_count(round(sizes[network]), 'weight')} that mean nothing one by "
            "one."
        )
    return text


def _format_duration(seconds: float) -> str:
    if seconds < 0.001:
        return "under 1 ms"
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{format_number(seconds, 2)} s"


def _format_size(size: float, unit: str) -> str:
    return format_count(round(size), unit, "leaves" if unit == "leaf" else None)
