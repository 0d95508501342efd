"""Render a chart that Plotly updates in place, and register its event handlers."""

import re
from collections.abc import Callable, Collection
from functools import partial
from html import escape
from typing import Any

import streamlit as st

from ensemble_core.charts.base.chart import Chart
from ensemble_core.charts.base.standalone import make_standalone_figure
from pages.rendering.chart_events import EventHandler, get_event_queue
from pages.rendering.figure_parts import split_figure
from pages.state import session
from pages.state import url_parameters as url
from pages.widgets import text
from pages.widgets.component import mount_component
from pages.widgets.presentation import get_chart_container

# A data point has x, y and customdata. A position has x, y, x_radius and y_radius in axis units.
PlotlyPoint = dict[str, Any]
_DOWNLOAD_KEY = "image download"


def render_chart(
    chart: Chart,
    key: str,
    on_click: Callable[[PlotlyPoint], None] | None = None,
    on_box: Callable[[dict[str, list[float]]], None] | None = None,
    reports_position: bool = False,
    option_key: str = "",
) -> None:
    """Render the title, legend, figure and caption of `chart`.

    Parameters
    ----------
    chart : Chart
        The chart to render.
    key : str
        Unique on the page. Keys that differ only after an "@" update the same chart.
    on_click : callable, optional
        Called with the clicked point, before the next rerun.
    on_box : callable, optional
        Called with the selected box's "x" and "y" ranges, before the next rerun.
    reports_position : bool
        Report the pointer's position anywhere in the plot, instead of the data point under it.
    option_key : str
        The key of a segmented control. A position's "option" is the label selected at the click.
    """
    chart_key = key.partition("@")[0]
    handlers: dict[str, EventHandler | None] = {
        "click": on_click,
        "box": on_box,
        "download": partial(_request_download, chart_key),
        "present": lambda _: session.set_params({url.PRESENT: chart_key}),
    }
    active_handlers = {name: handler for name, handler in handlers.items() if handler}
    get_event_queue().handlers[chart_key] = active_handlers
    session.get_session_state().chart_keys.add(chart_key)
    get_rendered_charts()[chart.title] = chart
    data = serialize_chart(chart) | {
        "key": chart_key,
        "eventTypes": list(active_handlers),
        "reportsPosition": reports_position,
        "optionKey": option_key,
        "download": _pop_download(chart, key),
    }
    heading, caption = format_chart_texts(chart, chart_key).items()
    with get_chart_container(chart_key):
        render_markup(*heading)
        mount_component("chart", key, data, height=round(chart.figure["layout"]["height"]))
        if chart.caption:
            render_markup(*caption)


def render_markup(key: str, markup: str) -> None:
    """Render the HTML `markup`, which a frame can replace through the output `key`."""
    st.html(f'<div data-output="{escape(key)}">{markup}</div>')


def serialize_chart(chart: Chart, known_digests: Collection[str] | None = None) -> dict[str, Any]:
    """Return the figure and alternative text of `chart`, as `chart.js` reads them."""
    return {"parts": split_figure(chart.figure, known_digests), "description": chart.description}


def format_chart_texts(chart: Chart, key: str) -> dict[str, str]:
    """Return the HTML of the heading and the caption of the chart `key`, by output key."""
    return {
        f"{key}-heading": text.format_heading_html(chart.title, chart.legend_items),
        f"{key}-caption": text.format_takeaway_html(chart.caption),
    }


def get_rendered_charts() -> dict[str, Chart]:
    """Return the charts rendered in this rerun, by title."""
    return session.get_session_state().charts


def get_clicked_number(point: PlotlyPoint) -> int | None:
    """Return the row, tree or node number in `point["customdata"][0]`, or None if absent."""
    custom_data = point.get("customdata")
    return int(custom_data[0]) if isinstance(custom_data, list) else None


def make_file_stem(title: str) -> str:
    """Return the name, without an extension, of a file that holds the chart titled `title`."""
    return "_".join(re.findall(r"\w+", title.lower()))[:60]


def _request_download(chart_key: str, request: dict[str, Any]) -> None:
    st.session_state[_DOWNLOAD_KEY] = chart_key, request


def _pop_download(chart: Chart, key: str) -> dict[str, Any] | None:
    """Return the requested image's ID, format, file name and figure, or None if not requested."""
    if st.session_state.get(_DOWNLOAD_KEY, [None])[0] != key:
        return None
    _, request = st.session_state.pop(_DOWNLOAD_KEY)
    figure = make_standalone_figure(chart)
    return request | {"fileName": make_file_stem(chart.title), "figure": figure}
