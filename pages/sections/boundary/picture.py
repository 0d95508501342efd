"""The Boundary page's main chart, with its click prompt or the drawing tools."""

import streamlit as st

from ensemble_core.charts.base.chart import Chart
from ensemble_core.lessons.library import load_bundled_lessons
from pages.components.feature_plane import render_boundary_chart, render_plane_chart
from pages.components.tree_count_player import render_tree_count_player
from pages.sections.boundary.outputs import is_drawing
from pages.sidebar.sketching import make_drawing_options, render_drawing_tools
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.widgets import navigation, text


def render_boundary_section(view: View, chart: Chart) -> None:
    """Render the decision boundary `chart`, and links to the Votes page and the first lesson."""
    if view.source.dataset.sketch:
        render_drawing_tools()
    if is_drawing(view):
        axis_names = [axis.feature.name for axis in view.plane.axes]
        render_plane_chart(view, chart, **make_drawing_options(axis_names))
    else:
        render_boundary_chart(view, chart)
    with st.container(horizontal=True, vertical_alignment="center"):
        render_tree_count_player(view)
        if is_drawing(view):
            text.render_sentence("Click to add a point, or click a point to remove it.")
            return
        text.render_sentence("Click to select a point.")
        st.button(
            f"See the votes on {view.selection.description}",
            on_click=navigation.switch_page,
            args=("votes", None, "votes"),
        )
        if url.LESSON not in session.get_session_state().query_params:
            first_lesson_params: dict[str, str] = {url.START: next(iter(load_bundled_lessons()))}
            st.page_link(
                navigation.get_page("lessons"),
                label=":primary[Start lesson 1]",
                query_params=first_lesson_params,
            )
