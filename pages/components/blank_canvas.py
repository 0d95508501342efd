"""The "Draw your own" canvas while the drawing has fewer than two classes, and so no model."""

import numpy as np
import streamlit as st

from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import Chart, make_axis, make_figure
from ensemble_core.charts.base.legend import LEGEND_HEIGHT
from ensemble_core.charts.base.plane import PLANE_MARGIN
from ensemble_core.datasets import drawn_points
from pages.rendering.plotly_chart import render_chart
from pages.sidebar.sketching import (
    CANVAS_COLUMN_WIDTHS,
    CANVAS_HEIGHT,
    make_drawing_options,
    render_drawing_tools,
)
from pages.widgets import text

_AXIS_RANGE = (-0.5, drawn_points.GRID_SIZE - 0.5)
_BORDER = {"showline": True, "mirror": True, "linecolor": theme.NEUTRAL, "showgrid": True}


def render_blank_canvas(error: drawn_points.TooFewClassesError) -> None:
    """Render the drawing tools, the points in `error.sketch` and the error's message."""
    canvas_column, message_column = st.columns(CANVAS_COLUMN_WIDTHS, gap="medium")
    with canvas_column:
        render_drawing_tools()
        render_chart(_make_chart(error.sketch), "plane", **make_drawing_options(drawn_points.AXES))
    with message_column:
        text.render_notes([str(error)])


def _make_chart(points: drawn_points.Sketch) -> Chart:
    traces = []
    for label in drawn_points.CLASSES:
        cells = np.array([cell for cell in points if points[cell] == label]).reshape(-1, 2)
        if len(cells):
            class_index = drawn_points.CLASSES.index(label)
            marker = {
                "color": theme.get_class_color(class_index),
                "symbol": theme.get_class_symbol(class_index),
            }
            trace = {"type": "scatter", "mode": "markers", "name": label}
            x, y = cells.T.tolist()
            traces.append(trace | {"x": x, "y": y, "marker": marker | {"size": 9}})
    x_axis, y_axis = (
        make_axis(name, range=_AXIS_RANGE, automargin=False, **_BORDER)
        for name in drawn_points.AXES
    )
    # The margins of the boundary chart that replaces this one, so that the plot does not move.
    layout = {"xaxis": x_axis, "yaxis": y_axis, "margin": PLANE_MARGIN}
    legend_items = (("", theme.TEXT_COLOR, "Click the grid to add a point."),)
    canvas_figure = make_figure(traces, CANVAS_HEIGHT - LEGEND_HEIGHT, showlegend=False, **layout)
    return Chart("Your drawing: no model yet", canvas_figure, legend_items=legend_items)
