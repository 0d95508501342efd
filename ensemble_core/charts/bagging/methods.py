"""Charts that compare bagging variants: regions, root splits, error correlation and scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ensemble_core.analysis.evaluation.scores import format_score, get_default_score_name
from ensemble_core.analysis.prediction.regions import rasterize_regions
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    Figure,
    make_axis,
    make_figure,
    make_labeled_axis,
    make_line_trace,
)
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.plane import describe_slice
from ensemble_core.charts.base.tiles import Tile, make_tiles_figure
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.experiments.bagging.methods import MethodResult
from ensemble_core.formatting.text import format_count
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.plane import FeaturePlane

_HEIGHT = 250
_MAX_ROOT_COLUMNS = 7


def make_method_regions_chart(
    methods: Sequence[MethodResult], plane: FeaturePlane, is_narrow: bool = False
) -> Chart:
    """Build one thumbnail of decision regions per method, in two columns if `is_narrow`."""
    problem = methods[0].model.problem
    low_resolution_plane = plane.with_resolution(160)
    column_count = 2 if is_narrow else len(methods)

    def build_figure() -> Figure:
        tiles = [
            Tile(method.label, rasterize_regions(method.model, low_resolution_plane))
            for method in methods
        ]
        return make_tiles_figure(
            problem, low_resolution_plane, tiles, column_count, tile_height=150
        )

    key = (
        *problem.key,
        "method regions",
        plane.key,
        column_count,
        *(m.model.spec.key for m in methods),
    )
    title = (
        f"Five ways to make {format_count(methods[0].model.ensemble.round_count, 'tree')} differ"
    )
    axes_text = " against ".join(
        abbreviate_names(problem, a.feature.name) for a in reversed(plane.axes)
    )
    caption = f"Regions on {axes_text}. {describe_slice(plane)}"
    return Chart(
        title, get_or_compute(key, build_figure), caption, lambda: make_methods_table(methods)
    )


def make_root_splits_chart(methods: Sequence[MethodResult]) -> Chart:
    """Build a heatmap of how many trees of each method split on each column at the root."""
    problem = methods[0].model.problem
    counts = np.array([method.diversity.root_counts for method in methods]).T
    root_columns = np.argsort(-counts.sum(axis=1), kind="stable")[
        : max(1, counts.any(axis=1).sum())
    ]
    names = [_format_column_name(problem, column) for column in root_columns]
    shown_counts = counts[root_columns]
    labels = names
    if len(root_columns) > _MAX_ROOT_COLUMNS + 1:
        shown_counts = np.vstack(
            [shown_counts[:_MAX_ROOT_COLUMNS], shown_counts[_MAX_ROOT_COLUMNS:].sum(axis=0)]
        )
        labels = [*names[:_MAX_ROOT_COLUMNS], f"{len(root_columns) - _MAX_ROOT_COLUMNS} others"]
    colors = [theme.with_opacity(theme.VALIDATION, opacity) for opacity in (0.04, 0.75)]
    cells = {
        "type": "heatmap",
        "z": shown_counts.tolist(),
        "zmin": 0,
        "colorscale": theme.make_colorscale(tuple(colors)),
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "skip",
    }
    y_indices, x_indices = np.nonzero(shown_counts)
    text_options = {
        "x": x_indices,
        "y": y_indices,
        "text": shown_counts[y_indices, x_indices].astype(str).tolist(),
    }
    fig = make_figure(
        [cells, {"type": "scatter", "mode": "text", "hoverinfo": "skip"} | text_options],
        _HEIGHT,
        xaxis=_make_methods_axis(methods),
        yaxis=make_labeled_axis("", labels, range=[len(labels) - 0.5, -0.5], showgrid=False),
    )
    first_count, last_count = np.count_nonzero(counts[:, [0, -1]], axis=0)
    caption = (
        f"Distinct columns in root splits: {first_count} in {methods[0].label.lower()}, "
        f"{last_count} in a {methods[-1].label.lower()}."
    )
    table = {"root": names} | {m.label: counts[root_columns, i] for i, m in enumerate(methods)}
    return Chart("Trees by root split", fig, caption, lambda: pd.DataFrame(table))


def make_error_correlation_chart(methods: Sequence[MethodResult]) -> Chart:
    """Build a bar chart of each method's mean correlation between the errors of its trees."""
    values = np.array([method.diversity.error_correlation for method in methods])
    bars = {
        "type": "bar",
        "name": "correlation",
        "x": np.arange(len(methods)),
        "y": values,
        "marker": {"color": theme.NEUTRAL},
        "text": ["" if np.isnan(value) else f"{value:.2f}" for value in values],
        "textposition": "outside",
        "hoverinfo": "skip",
    }
    y_axis = make_axis("mean correlation", range=[1.3 * np.nanmin([0, *values]), 1.12])
    fig = make_figure([bars], _HEIGHT, xaxis=_make_methods_axis(methods), yaxis=y_axis)
    caption = "Too few trees make errors to compare them."
    if not np.isnan(values).all():
        lowest_label = methods[int(np.nanargmin(values))].label
        caption = f"Averaging cancels only errors that differ. Least correlated: {lowest_label}."
    return Chart("Error correlation between trees", fig, caption)


def make_ensemble_gain_chart(methods: Sequence[MethodResult]) -> Chart:
    """Build a chart of each method's mean tree score and its ensemble score."""
    problem = methods[0].model.problem
    x = np.arange(len(methods))
    tree_scores = np.array([method.diversity.tree_scores.mean() for method in methods])
    ensemble_scores = np.array([method.diversity.ensemble_score for method in methods])
    stems = np.column_stack([tree_scores, ensemble_scores, np.full(len(x), np.nan)]).ravel()
    stem = {"type": "scatter", "mode": "lines", "line": {"color": theme.NEUTRAL, "width": 1}}
    traces = [stem | {"x": x.repeat(3), "y": stems, "showlegend": False, "hoverinfo": "skip"}]
    series = (
        ("mean tree", tree_scores, theme.NEUTRAL, 0),
        ("ensemble", ensemble_scores, theme.VALIDATION, 2),
    )
    for name, scores, color, symbol in series:
        marker = {"color": color, "size": 11, "symbol": symbol}
        style = {"mode": "markers", "marker": marker, "hovertemplate": "%{y:.4f}"}
        traces.append(make_line_trace(x, scores, name, color) | style)
    split_name = problem.evaluation_split
    y_axis = make_axis(f"{split_name} {get_default_score_name(problem)}")
    fig = make_figure(traces, _HEIGHT, xaxis=_make_methods_axis(methods), yaxis=y_axis)
    best_index = int(np.nan_to_num(ensemble_scores - tree_scores).argmax())
    caption = (
        f"{methods[best_index].label} gains most: from {format_score(tree_scores[best_index])} "
        f"to {format_score(ensemble_scores[best_index])}."
    )
    if not ensemble_scores[best_index] > tree_scores[best_index] + 1e-9:
        caption = "No method does better than its mean tree here."
    return Chart("Mean tree against ensemble", fig, caption)


def make_methods_table(methods: Sequence[MethodResult]) -> pd.DataFrame:
    """Return each method's root column count, error correlation, and tree and ensemble scores."""
    return pd.DataFrame(
        {
            "method": method.label,
            "root columns": np.count_nonzero(method.diversity.root_counts),
            "error correlation": method.diversity.error_correlation,
            "mean tree's score": method.diversity.tree_scores.mean(),
            "ensemble's score": method.diversity.ensemble_score,
        }
        for method in methods
    )


def _make_methods_axis(methods: Sequence[MethodResult]) -> dict[str, object]:
    labels = [method.label.split()[-1].lower() for method in methods]
    return make_labeled_axis("", labels, showgrid=False, tickfont={"size": 11})


def _format_column_name(problem: Problem, column: int) -> str:
    feature, level = problem.encoding.get_column_feature(column)
    return feature.name if level is None else f"{feature.name} is {level}"
