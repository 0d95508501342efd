"""The Data page for an imported model, whose rows, split and encoding are fixed."""

import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.data_quality.checks import find_data_quality_warnings
from ensemble_core.charts.data_quality.columns import make_target_chart
from pages.components.python_code import PROBLEM, with_python
from pages.components.refit_notice import render_refit_notice
from pages.rendering.plotly_chart import render_chart
from pages.sections.data.overview import render_table_preview
from pages.sidebar.view import View
from pages.widgets import text
from pages.widgets.small_screens import get_scrollable_chart_key


def render_supplied_rows_section(view: View) -> None:
    """Render the target's distribution, the data warnings and a table preview."""
    problem = view.problem
    chart_column, side_column = st.columns([5, 4], gap="medium")
    with chart_column:
        chart = with_python(make_target_chart(problem), ec.plot_target, PROBLEM)
        render_chart(chart, get_scrollable_chart_key("target", len(problem.classes)))
    with side_column:
        counts = {"Rows": len(problem.rows), "Features": len(problem.encoding.features)}
        text.render_metrics([(label, f"{count:,}") for label, count in counts.items()])
        text.render_notes(note for note in problem.notes if note != problem.sample_note)
        text.render_notes(warning.message for warning in find_data_quality_warnings(problem))
        render_refit_notice(view, "Other features, another split or another encoding need a refit.")
    render_table_preview(problem)
