"""The clickable two-feature chart that several pages use, and its click handlers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import streamlit as st

from ensemble_core.analysis.prediction.scatter import get_scatter
from ensemble_core.charts.base.chart import Chart, Trace
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.plane import format_feature_value, make_selection_trace
from pages.rendering.plotly_chart import PlotlyPoint, get_clicked_number, render_chart
from pages.sidebar.view import View
from pages.sidebar.zoom import render_zoom_out_button, set_zoom
from pages.state import session
from pages.state import url_parameters as url
from pages.state.selection import Selection, edit_point, read_selection, select_row
from pages.widgets import controls, navigation
from pages.widgets.presentation import get_chart_container


def make_selection_marker(view: View) -> Trace:
    """Return the trace that marks the selected point on `view.plane`."""
    selection = view.selection
    return make_selection_trace(
        view.problem, view.plane, selection.feature_values, selection.sample_index
    )


def render_plane_chart(
    view: View,
    chart: Chart,
    key: str = "plane",
    on_click: Callable[[PlotlyPoint], None] | None = None,
    **chart_kwargs: Any,
) -> None:
    """Render a chart of `view.plane` in which a box selection zooms in.

    Unless `on_click` is given, a click selects the clicked row. `chart_kwargs` are passed to
    `render_chart`.
    """

    def zoom_to_box(box: dict[str, list[float]]) -> None:
        if controls.allow_change(url.WINDOW):
            set_zoom([*sorted(box["x"]), *sorted(box["y"])])

    render_chart(chart, key, on_click or select_clicked_row, zoom_to_box, **chart_kwargs)
    with get_chart_container(key):
        render_zoom_out_button(key)


def render_boundary_chart(view: View, chart: Chart) -> None:
    """Render a decision boundary in which a click selects a row, or any other point."""

    def select_clicked_position(position: PlotlyPoint) -> None:
        is_row = find_row_number(view, position) is not None
        if controls.allow_change(*([url.ROW] if is_row else [url.ROW, url.POINT])):
            _select_position(view, position)

    render_plane_chart(view, chart, on_click=select_clicked_position, reports_position=True)


def preview_selection(view: View, position: PlotlyPoint) -> Selection:
    """Return the point that a click at `position` would select. Call in a headless session."""
    _select_position(view, position)
    return read_selection(view.full_problem, view.problem, None)


def find_row_number(view: View, position: PlotlyPoint) -> int | None:
    """Return the 1-based number of the nearest plotted row within the radius of `position`."""
    scatter = get_scatter(view.problem, view.plane)
    with np.errstate(all="ignore"):
        distances = np.hypot(
            (scatter.x - position["x"]) / position["x_radius"],
            (scatter.y - position["y"]) / position["y_radius"],
        )
    if not (distances <= 1).any():
        return None
    return int(view.problem.rows[scatter.sample_indices[np.nanargmin(distances)]]) + 1


def list_axis_values(view: View, selection: Selection) -> list[tuple[str, str]]:
    """Return the name of each plotted feature, and its value in `selection`, for display."""
    return [
        (
            abbreviate_names(view.problem, axis.feature.name, 20),
            format_feature_value(axis.feature, selection.feature_values[axis.feature_index], 20),
        )
        for axis in view.plane.axes
    ]


def _select_position(view: View, position: PlotlyPoint) -> None:
    """Select the row at `position`, or else move the selected point there."""
    if (row_number := find_row_number(view, position)) is not None:
        return select_row(row_number)
    changes = {}
    for axis, axis_name in zip(view.plane.axes, "xy", strict=False):
        value = min(max(position[axis_name], axis.low), axis.high)
        if axis.feature.is_category:
            changes[axis.feature.name] = min(max(round(value), 0), len(axis.feature.levels) - 1)
        else:  # a pointer locates no digit below a pixel
            changes[axis.feature.name] = round(value, -math.floor(math.log10(2 * axis.pixel_size)))
    return edit_point(view.full_problem, view.selection.row_number, changes)


def select_clicked_row(point: PlotlyPoint) -> None:
    """Select the clicked row, in a chart whose `customdata` holds 1-based row numbers."""
    if (row_number := get_clicked_number(point)) is not None and controls.allow_change(url.ROW):
        select_row(row_number)


def open_clicked_tree(point: PlotlyPoint) -> None:
    """Open the clicked tree, in a chart whose `customdata` holds 1-based tree numbers."""
    if (tree_number := get_clicked_number(point)) is not None and controls.allow_change(url.TREE):
        _open_tree(tree_number)


def render_open_tree_input(view: View) -> None:
    """Render a number input that opens a tree: the keyboard alternative to a chart click."""
    if not controls.should_render(url.TREE, "Open tree"):
        return

    def open_entered_tree() -> None:
        if tree_number := st.session_state.get("open-tree"):
            _open_tree(tree_number)

    tree_count = len(view.fit_model().ensemble.trees)
    widget_kwargs = {
        "key": "open-tree",
        "on_change": open_entered_tree,
        "placeholder": "number",
        "width": 88,
    }
    st.number_input("Open tree", 1, tree_count, None, **widget_kwargs)  # type: ignore[call-overload]


def _open_tree(tree_number: int) -> None:
    """Open the tree's diagram at its root. Parameters whose controls are hidden are kept."""
    if not controls.is_hidden(url.NODE):
        session.drop_params(url.NODE, url.TOP)
    if not controls.is_hidden(url.TREE_SECTION):
        session.drop_params(url.TREE_SECTION)
    navigation.switch_page("tree", {url.TREE: tree_number}, "tree-diagram")
