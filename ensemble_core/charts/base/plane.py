"""Components of feature-plane charts: axes, prediction curves and scatter traces of the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ensemble_core.analysis.prediction.scatter import get_scatter
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.category_axis import make_category_axis
from ensemble_core.charts.base.chart import (
    MAX_TICK_LENGTH,
    Figure,
    Trace,
    make_axis,
    make_figure,
    make_labeled_axis,
    make_line_trace,
    make_two_line_ticks,
)
from ensemble_core.charts.base.images import get_target_range
from ensemble_core.charts.base.labels import get_column_labels
from ensemble_core.charts.base.theme import escape_names, escape_text
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import abbreviate_uniquely, format_list
from ensemble_core.problems.encoding import Feature
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.plane import Axis, FeaturePlane
from ensemble_core.trees.rasterizing import DecisionRaster

PLANE_HEIGHT = 470
# Wide enough for ordinary tick labels, since Plotly draws twice if a label expands a margin.
PLANE_MARGIN = {"l": 66, "r": 12, "t": 6, "b": 58}
_MAX_FIXED_VALUES_LENGTH = 75  # characters
_MAX_OFF_CENTER_TITLE_LENGTH = 32  # characters that fit on a phone beside long y tick labels
_MAX_COLORBAR_TITLE_LENGTH = 28  # characters that fit along the shortest figure's colorbar


def is_curve(problem: Problem, plane: FeaturePlane) -> bool:
    """Return whether predictions are drawn as a line (regression on one feature), not an image."""
    return plane.y is None and not problem.is_classification


def get_plane_bounds(problem: Problem, plane: FeaturePlane) -> tuple[float, float, float, float]:
    """Return (left, right, bottom, top) in axis units. With one feature, y is the target."""
    if plane.y is not None:
        return plane.x.low, plane.x.high, plane.y.low, plane.y.high
    if problem.is_classification:
        return plane.x.low, plane.x.high, -0.5, len(problem.classes) - 0.5
    low, high = get_target_range(problem)
    return plane.x.low, plane.x.high, low - 0.08 * (high - low), high + 0.08 * (high - low)


def get_y_tick_labels(problem: Problem, plane: FeaturePlane) -> Sequence[str]:
    """Return the category or class names on the y axis; empty if the axis is numeric."""
    return plane.y.feature.levels if plane.y else problem.class_names


def make_plane_figure(
    problem: Problem,
    plane: FeaturePlane,
    traces: Sequence[Trace],
    images: Sequence[dict[str, Any]] = (),
    height: int = PLANE_HEIGHT,
    title_length: int = 44,
    **layout: Any,
) -> Figure:
    """Build a figure of `traces` on the axes of `plane`.

    Parameters
    ----------
    images : sequence of dict
        Results of `make_layout_image`.
    height : int
        Figure height in pixels.
    title_length : int
        Maximum number of characters in an axis title.
    """
    limits = get_plane_bounds(problem, plane)
    titles = get_column_labels(problem, min(title_length, height // 10))
    if plane.y is not None:
        y_axis = _make_feature_axis(plane.y, titles)
    elif problem.is_classification:
        y_axis = make_labeled_axis(titles[problem.target], problem.class_names, showgrid=False)
    else:
        y_axis = make_axis(titles[problem.target], range=limits[2:])
    if max(map(len, names := get_y_tick_labels(problem, plane)), default=0) > MAX_TICK_LENGTH:
        y_axis |= make_two_line_ticks(names)
        titles = get_column_labels(problem, min(title_length, _MAX_OFF_CENTER_TITLE_LENGTH))
    axes = {"xaxis": _make_feature_axis(plane.x, titles), "yaxis": y_axis}
    fig = make_figure(traces, height, images=list(images), **(axes | layout))
    fig["layout"]["legend"] |= {"itemclick": False, "itemdoubleclick": False}
    if len(problem.classes) > 8:
        fig["layout"]["legend"] = {"font": {"size": 10}, "itemclick": False, "itemwidth": 30}
    return fig


def make_prediction_curve(
    plane: FeaturePlane, raster: DecisionRaster, name: str = "prediction"
) -> Trace:
    """Build the step curve of a regression `raster` over one feature."""
    edges = plane.x.to_feature_units(np.concatenate([[0], raster.widths.cumsum()]))
    vertices = edges.repeat(2)[1:-1], raster.prediction[0].repeat(2)
    return make_line_trace(*vertices, name, theme.ACCENT, hoverinfo="skip")


def make_point_traces(
    problem: Problem, plane: FeaturePlane, sizes: np.ndarray | None = None
) -> list[Trace]:
    """Build scatter traces of the rows, with training and validation rows marked differently.

    Parameters
    ----------
    sizes : ndarray of shape (n_samples,) or None
        Marker diameter in pixels for each sample index; rows with 0 are omitted. If None, all
        markers have the default size and the traces are cached.

    Returns
    -------
    list of Trace
        Markers are filled for training rows and open (diamonds on a regression surface) for
        validation rows. `customdata[0]` is the 1-based row number.
    """
    if sizes is not None:
        return _build_point_traces(problem, plane, sizes)
    key = *problem.key, "point traces", plane.axes_key
    return list(get_or_compute(key, lambda: _build_point_traces(problem, plane, None)))


def make_selection_trace(
    problem: Problem, plane: FeaturePlane, feature_values: np.ndarray, sample_index: int | None
) -> Trace:
    """Build a ring around the selected point, or a vertical line if it has no y value.

    Parameters
    ----------
    feature_values : ndarray of shape (n_features,)
        The point's values before one-hot encoding.
    sample_index : int or None
        The point's index into the training then validation rows; None if it is not a row.
    """
    scatter = get_scatter(problem, plane)
    ring = {"symbol": "circle-open-dot", "size": 22}
    x, y = [feature_values[plane.x.feature_index]], [np.nan]
    if sample_index is not None and len(
        matches := np.flatnonzero(scatter.sample_indices == sample_index)
    ):
        x, y = scatter.x[matches].tolist(), scatter.y[matches].tolist()
    elif plane.y is not None:
        y = [feature_values[plane.y.feature_index]]
    else:
        x, y = x * 2, list(get_plane_bounds(problem, plane)[2:])
    marker = ring | {"color": theme.SELECTED, "line": {"width": 3}}
    return make_line_trace(x, y, "selected", theme.SELECTED, "dot", marker=marker, hoverinfo="skip")


def describe_slice(plane: FeaturePlane) -> str:
    """Return a sentence that lists the fixed feature values; empty if `plane` is not a slice."""
    if not plane.is_slice:
        return ""
    plotted_indices = [a.feature_index for a in plane.axes]
    features = plane.encoding.features
    fixed_indices = [i for i in range(min(len(features), 6)) if i not in plotted_indices]
    names = abbreviate_uniquely(plane.encoding.names[:6])
    fixed_values = [
        f"{names[features[i].name]} = {format_feature_value(features[i], plane.fixed_values[i])}"
        for i in fixed_indices
    ]
    max_items = 4 if sum(map(len, fixed_values[:3])) < _MAX_FIXED_VALUES_LENGTH else 2
    fixed_values += [""] * (len(features) - len(plotted_indices) - len(fixed_values))
    return f"This is a slice of the full model, with {format_list(fixed_values, max_items)} fixed."


def format_feature_value(feature: Feature, value: float, max_length: int = 24) -> str:
    """Format `value` in at most `max_length` characters, keeping categories distinct."""
    if not feature.is_category or np.isnan(value):
        return feature.format_short_value(value, max_length)
    return abbreviate_uniquely(feature.levels, max_length)[feature.format_value(value)]


def _make_feature_axis(plane_axis: Axis, titles: dict[str, str]) -> dict[str, Any]:
    feature = plane_axis.feature
    options = {"range": [plane_axis.low, plane_axis.high], "showgrid": False}
    if feature.is_category:
        return make_category_axis(titles[feature.name], feature.levels, **options)
    is_tiny = max(abs(plane_axis.low), abs(plane_axis.high)) < 1e-4
    return make_axis(titles[feature.name], exponentformat="e" if is_tiny else "none", **options)


def _build_point_traces(
    problem: Problem, plane: FeaturePlane, sizes: np.ndarray | None
) -> list[Trace]:
    scatter = get_scatter(problem, plane)
    sample_indices = scatter.sample_indices
    default_size = 9 if len(sample_indices) < 250 else 7 if len(sample_indices) < 700 else 6
    diameters = (
        np.full(len(sample_indices), default_size)
        if sizes is None
        else sizes[sample_indices].round(1)
    )
    is_validation = sample_indices >= problem.n_train
    targets = problem.y[sample_indices]
    customdata, hover = _get_hover_data(problem, plane)

    def make_trace(selected: np.ndarray, name: str, symbol: int, **marker: Any) -> Trace:
        selected = np.flatnonzero(selected & (diameters > 0))
        marker |= {
            "symbol": symbol + theme.OPEN_SYMBOL_OFFSET * is_validation[selected],
            "size": default_size if sizes is None else diameters[selected],
            "opacity": 1,
            "line": {"width": np.where(is_validation[selected], 2, 0.7), "color": theme.TEXT_COLOR},
        }
        geometry = {"x": scatter.x[selected], "y": scatter.y[selected], "marker": marker}
        hover_options = {
            "customdata": [customdata[i] for i in selected.tolist()],
            "hovertemplate": hover,
        }
        return {"type": "scatter", "mode": "markers", "name": name} | geometry | hover_options

    if problem.is_classification:
        traces = [
            make_trace(
                targets == i, name, theme.get_class_symbol(i), color=theme.get_class_color(i)
            )
            for i, name in enumerate(escape_names(problem.class_names, 24))
        ]
    elif plane.y is None:
        traces = [make_trace(diameters > 0, problem.training_set_name, 0, color=theme.VALIDATION)]
    else:
        colors = _make_target_color_options(problem) | {"color": targets[diameters > 0]}
        traces = [make_trace(diameters > 0, problem.training_set_name, 0, **colors)]
        # An open marker would be invisible on a region of the same color.
        traces[0]["marker"]["symbol"] = 2 * is_validation[diameters > 0]
        traces[0]["marker"]["line"]["width"] = 0.8
    if (is_validation & (diameters > 0)).any():
        symbol = "circle-open" if problem.classes or plane.y is None else "diamond"
        legend_marker = {"symbol": symbol, "color": theme.NEUTRAL, "size": 8, "line": {"width": 2}}
        traces.append(
            make_line_trace([np.nan], [np.nan], "validation", theme.NEUTRAL, marker=legend_marker)
        )
    return traces


def _get_hover_data(problem: Problem, plane: FeaturePlane) -> tuple[list[list[Any]], str]:
    """Return the customdata of each plotted row, and the hover template that displays it."""

    def build_hover_data() -> tuple[list[list[Any]], str]:
        sample_indices = get_scatter(problem, plane).sample_indices
        columns = [(problem.rows[sample_indices] + 1).tolist()]
        columns.append(problem.get_set_names(sample_indices).tolist())
        target_labels = list(map(problem.format_target, problem.y[sample_indices].tolist()))
        escaped = {
            name: escape_text(name) for name in problem.class_names
        }  # numbers need no escaping
        columns.append([escaped.get(label, label) for label in target_labels])
        lines = ["Row %{customdata[0]} (%{customdata[1]})"]
        lines.append(f"{escape_text(problem.target)}: %{{customdata[2]}}")
        for plane_axis, dimension in zip(plane.axes, "xy", strict=False):
            value = f"%{{{dimension}:.12~g}}"
            if plane_axis.feature.training_categories:
                value = f"%{{customdata[{len(columns)}]}}"
                levels = problem.feature_values[sample_indices, plane_axis.feature_index]
                columns.append(
                    [escape_text(plane_axis.feature.format_value(level)) for level in levels]
                )
            lines.append(f"{escape_text(plane_axis.feature.name)}: {value}")
        customdata = [list(cells) for cells in zip(*columns, strict=True)]
        return customdata, "<br>".join(lines) + "<extra></extra>"

    return get_or_compute((*problem.key, "point details", plane.axes_key), build_hover_data)


def _make_target_color_options(problem: Problem) -> dict[str, Any]:
    low, high = get_target_range(problem)
    colorbar = {
        "title": {"text": escape_text(problem.target, _MAX_COLORBAR_TITLE_LENGTH), "side": "right"},
        "thickness": 12,
    }
    scale = theme.make_colorscale(theme.SEQUENTIAL_SCALE)
    return {"cmin": low, "cmax": high, "colorscale": scale, "colorbar": colorbar}
