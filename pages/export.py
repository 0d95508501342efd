"""Export page: the model as code, an HTML report, and predictions for new rows."""

from functools import partial

import streamlit as st

from ensemble_core.export.export_jobs import make_report_job
from ensemble_core.export.script import export_notebook, export_script
from ensemble_core.export.spreadsheet import export_csv
from pages.components.headline import render_headline, render_leak_warning
from pages.sections.export.imported_model import render_imported_model_section
from pages.sections.export.predictions import render_predictions_section
from pages.sections.export.test_set import render_test_set_section
from pages.sidebar.view import View, get_current_view
from pages.state.test_set_log import get_test_set_log
from pages.widgets import text
from pages.widgets.downloads import render_download_button
from pages.widgets.job_download import render_job_download
from pages.widgets.job_progress import get_job_owner_id


def render_exports(view: View) -> None:
    """Render the script of a model that was trained here, beside its other exports."""
    model = view.fit_model()
    dataset = view.source.dataset
    table = view.source.table
    test_log = get_test_set_log()
    code_column, side_column = st.columns([7, 4], gap="medium")

    with code_column:
        script = export_script(model, test_log)
        family_name = model.spec.family.name
        text.render_heading("Python that rebuilds this model from the file")
        with st.container(horizontal=True):
            render_download_button("Script", f"{family_name}_model.py", lambda: script)
            render_download_button(
                "Notebook", f"{family_name}_model.ipynb", partial(export_notebook, model, test_log)
            )
            if dataset.file:
                render_download_button(
                    "Data file", table.name, (dataset.folder / dataset.file).read_bytes
                )
            elif not view.source.is_upload:
                render_download_button("Data file", table.name, partial(export_csv, table.frame))
        st.code(script, height=575, wrap_lines=True)

    with side_column:
        render_headline(model, test_log.get_model_evaluation(model))
        render_leak_warning(model, with_score=False)
        if view.problem is not view.full_problem:
            text.render_notes(
                ["This model learns from the plotted features alone. See Train on in the sidebar."]
            )
        text.render_notes(model.notes)
        with st.container(border=True):
            render_test_set_section(model, test_log)
        with st.container(border=True):
            text.render_heading("Report")
            text.render_caption(
                "One file that opens offline: data notes, settings, scores, figures and code."
            )
            sample_index = view.selection.origin_sample_index
            report_job = make_report_job(
                model, test_log, view.plane, sample_index, dataset.credit, get_job_owner_id()
            )
            render_job_download(
                "Report", "Build the report", f"{family_name}_report.html", report_job
            )
        with st.container(border=True):
            render_predictions_section(view)


view = get_current_view()
if view.spec.is_imported:
    render_imported_model_section(view)
else:
    render_exports(view)
