"""Boundary page (the landing page): decision regions, scores and a gallery of single trees."""

import streamlit as st

from ensemble_core.analysis.evaluation.headline import list_leaking_columns
from ensemble_core.problems.problem_notes import iter_column_notes
from pages.components.feature_plane import open_clicked_tree, render_open_tree_input
from pages.components.headline import render_leak_warning
from pages.live.scene import start_scene
from pages.rendering.plotly_chart import render_chart, render_markup
from pages.sections.boundary.outputs import BOUNDARY_SCENE, resolve_gallery_page
from pages.sections.boundary.picture import render_boundary_section
from pages.sidebar.sketching import CANVAS_COLUMN_WIDTHS
from pages.sidebar.view import get_current_view
from pages.widgets import controls, text

view = get_current_view()
model = view.fit_model(with_picture=True)
problem = view.problem
outputs = start_scene(BOUNDARY_SCENE, view)
column_widths = CANVAS_COLUMN_WIDTHS if view.source.dataset.sketch else (4, 3)
chart_column, side_column = st.columns(column_widths, gap="medium")

with chart_column:
    render_boundary_section(view, outputs["plane"])

with side_column:
    render_markup("headline", outputs["headline"])
    leak_placeholder = st.empty() if list_leaking_columns(problem) else None
    if leak_placeholder:
        with leak_placeholder:
            render_leak_warning(model, with_score=False)
    render_chart(outputs["growth"], "growth")
    render_chart(outputs["gallery"], "gallery", open_clicked_tree)
    with st.container(horizontal=True):
        gallery_page = resolve_gallery_page(model)
        controls.choose_value(
            controls.render_number_input,
            gallery_page,
            f"Gallery page, of {gallery_page.high:,}",
            width=170,
            disabled=gallery_page.high == 1,
        )
        render_open_tree_input(view)

# The banner reports row sampling, and the sidebar reports training on the plotted features only.
notes_shown_elsewhere = {
    problem.sample_note,
    *(() if problem is view.full_problem else iter_column_notes(problem)),
}
text.render_notes(note for note in problem.notes if note not in notes_shown_elsewhere)

if leak_placeholder:  # rendered last, because it blocks on a second fit
    with leak_placeholder:
        render_leak_warning(model, with_score=True)
