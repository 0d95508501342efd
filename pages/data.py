"""Data page: the table's contents, read options, split and encoding."""

import streamlit as st

from pages.sections.data.columns import render_columns_section
from pages.sections.data.one_hot import render_one_hot_section
from pages.sections.data.overview import render_overview_section
from pages.sections.data.reading import render_reading_section
from pages.sections.data.supplied_rows import render_supplied_rows_section
from pages.sidebar.view import get_current_view
from pages.state import url_parameters as url
from pages.widgets import controls, text

SECTION_RENDERERS = {
    "overview": render_overview_section,
    "columns": render_columns_section,
    "reading": render_reading_section,
    "one_hot": render_one_hot_section,
}

view = get_current_view()
if view.spec.is_imported:
    render_supplied_rows_section(view)
else:
    problem = view.full_problem
    counts = {
        "Rows": len(problem.table.frame),
        "Columns": len(problem.table.roles),
        "Features": len(problem.encoding.features),
        "Training": problem.n_train,
        "Validation": problem.n_validation,
        "Test": len(problem.split.test),
    }
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        section = controls.choose_section(url.DATA_SECTION)
        text.render_metrics([(label, f"{count:,}") for label, count in counts.items()])

    SECTION_RENDERERS[section](view)

    if credit := view.source.dataset.credit:
        text.render_caption(f"Data: {credit}")
