"""Votes page: each tree's prediction for one point, and how the ensemble aggregates them."""

import streamlit as st

from pages.components.feature_plane import (
    open_clicked_tree,
    render_boundary_chart,
    render_open_tree_input,
)
from pages.components.point_picker import (
    render_point_editor,
    render_row_number_input,
    render_row_table,
)
from pages.live.scene import start_scene
from pages.rendering.plotly_chart import render_chart, render_markup
from pages.sections.votes.outputs import VOTES_SCENE
from pages.sidebar.view import get_current_view
from pages.state import url_parameters as url
from pages.widgets import controls, text

view = get_current_view()
outputs = start_scene(VOTES_SCENE, view)
picker_column, result_column = st.columns(2, gap="medium")

with picker_column:
    render_boundary_chart(view, outputs["plane"])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        input_mode = controls.choose_section(url.PICK)
        render_row_number_input(view, width=125)
        render_open_tree_input(view)
    if input_mode == "typed":
        render_point_editor(view)
    elif not controls.is_hidden(url.ROW):
        render_row_table(view)

with result_column:
    render_markup("summary", outputs["summary"])
    render_chart(outputs["votes"], "votes", open_clicked_tree)
    text.render_heading("From the trees to the prediction")
    with st.container(key="arithmetic"):
        render_markup("arithmetic", outputs["arithmetic"])
    render_markup("conclusion", outputs["conclusion"])
    render_chart(outputs["tally"], "tally")
