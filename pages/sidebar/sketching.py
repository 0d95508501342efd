"""The hand-drawn data set. The `drawn` parameter holds its points, and clicks edit them."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from ensemble_core.datasets import drawn_points
from ensemble_core.datasets.catalog import Dataset, get_datasets
from ensemble_core.errors import InputError
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.tables.table import Table
from pages.rendering.plotly_chart import PlotlyPoint
from pages.sidebar.zoom import reset_zoom
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change
from pages.widgets import controls

CANVAS_HEIGHT = 450
CANVAS_COLUMN_WIDTHS = (3, 2)  # the drawing tools fit on one line of the first column


def get_sketch_table(dataset: Dataset) -> Table:
    """Return the drawing as a table."""
    points = _read_points(dataset)
    return get_or_compute(
        ("drawn", drawn_points.serialize_sketch(points)),
        lambda: drawn_points.make_sketch_table(points),
    )


def render_drawing_tools() -> None:
    """Render the pen, and the buttons that type a point or replace the drawing."""
    dataset = get_datasets()[session.get_session_state().query_params[url.DATA]]
    with st.container(horizontal=True, vertical_alignment="center"):
        controls.choose_value(
            controls.render_segmented_control,
            url.PEN,
            "Pen",
            help="A click adds a point of this class, or removes the point that is there.",
            label_visibility="collapsed",
        )
        _render_point_form(dataset)
        help_text = "The browser's Back button undoes this."
        st.button("Clear", on_click=_clear_drawing, type="tertiary", help=help_text)
        st.button("Restore example", on_click=_restore_example, type="tertiary", help=help_text)


def make_drawing_options(axis_names: Sequence[str]) -> dict[str, Any]:
    """Return the arguments of `render_chart` that make a click add or remove a point.

    `axis_names` are the two features of the drawing, with the chart's x axis first.
    """
    dataset = get_datasets()[session.get_session_state().query_params[url.DATA]]
    pens = {label: pen for pen, label in url.PEN.options.items()}

    def draw_point(position: PlotlyPoint) -> None:
        # A link can hide the pen's widget, and then the click reports no option.
        pen = pens.get(position["option"]) or session.read_param(url.PEN)
        values = dict(zip(axis_names, (position["x"], position["y"]), strict=True))
        if pen != url.SELECT_TOOL:
            x, y = (values[name] for name in drawn_points.AXES)
            _toggle_point(dataset, x, y, pen)

    option_key = controls.get_widget_key(url.PEN)
    return {"on_click": draw_point, "reports_position": True, "option_key": option_key}


def _clear_drawing() -> None:
    session.set_params({url.DRAWN: drawn_points.serialize_sketch({})})
    session.reset_params(Change.DRAWING)
    reset_zoom()


def _restore_example() -> None:
    session.drop_params(url.DRAWN)
    session.reset_params(Change.DRAWING)


def _render_point_form(dataset: Dataset) -> None:
    """Render a form that adds or removes a point, as the keyboard alternative to a click."""

    def submit() -> None:
        x, y, label = (st.session_state[f"typed-{name}"] for name in (*drawn_points.AXES, "class"))
        _toggle_point(dataset, x, y, label)

    with st.popover("Type a point"), st.form("typed-point", border=False):
        for name in drawn_points.AXES:
            st.number_input(
                name,
                0,
                drawn_points.GRID_SIZE - 1,
                drawn_points.GRID_SIZE // 2,
                key=f"typed-{name}",
            )
        st.radio("Class", drawn_points.CLASSES, key="typed-class", horizontal=True)
        st.form_submit_button("Add or remove", on_click=submit)


def _read_points(dataset: Dataset) -> drawn_points.Sketch:
    default_points = drawn_points.parse_sketch(str(dataset.sketch))
    return session.read_param(
        url.DRAWN.resolve(default_points), drawn_points.parse_sketch, drawn_points.serialize_sketch
    )


def _toggle_point(dataset: Dataset, x: float, y: float, label: str) -> None:
    """Add a point of class `label` at (`x`, `y`), or remove the point that is there."""
    try:
        points = drawn_points.toggle_point(_read_points(dataset), x, y, label)
        session.set_params({url.DRAWN: drawn_points.serialize_sketch(points)})
    except InputError as error:
        session.add_notice(str(error))
    session.reset_params(Change.DRAWING)
