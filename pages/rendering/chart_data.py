"""The data behind each chart on the page as CSV, and the Python that draws it."""

from collections.abc import Callable, Iterable
from functools import partial

import streamlit as st

from ensemble_core.charts.base.chart import Chart
from ensemble_core.export.spreadsheet import export_csv
from ensemble_core.formatting.text import truncate_middle
from pages.rendering.plotly_chart import get_rendered_charts, make_file_stem
from pages.widgets import text
from pages.widgets.downloads import render_download_button


def render_chart_downloads(format_setup_code: Callable[[], str]) -> None:
    """Render a sidebar expander with each chart's CSV download and line of Python.

    Call after the page has run. `format_setup_code` returns the statements that the lines need.
    """
    if not (charts := get_rendered_charts()):
        return
    expander = st.sidebar.expander("Chart data and Python", key="chart-data", on_change="rerun")
    if not expander.open:
        return
    with expander:
        with st.popover("Python for these charts", width="stretch"):  # the sidebar is too narrow
            _render_python(format_setup_code(), charts.values())
        st.caption("Each chart's data, as CSV:")
        for index, (title, chart) in enumerate(charts.items()):
            file_stem = make_file_stem(title)
            options = {"key": f"chart-data-{index}", "width": "stretch", "wrap": True}
            render_download_button(
                truncate_middle(title, 80),
                f"{file_stem}.csv",
                partial(_export_chart_csv, chart),
                **options,
            )


def _render_python(setup_code: str, charts: Iterable[Chart]) -> None:
    text.render_caption("Run this once in a notebook, then the line of any chart.")
    st.code(setup_code, wrap_lines=True)
    for chart in charts:
        if chart.python_code:
            text.render_caption(truncate_middle(chart.title, 80))
            st.code(chart.python_code, wrap_lines=True)


def _export_chart_csv(chart: Chart) -> bytes:
    return export_csv(chart.to_frame())
