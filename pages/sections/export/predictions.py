"""Export page section: predictions for a second file, which is stored only in the session."""

import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from uuid import uuid4

import streamlit as st
from streamlit.typing import UploadedFile

from ensemble_core.errors import InputError
from ensemble_core.execution.cache import evict_namespace
from ensemble_core.execution.jobs import run_job
from ensemble_core.export.export_jobs import (
    FilePreview,
    SecondFile,
    make_predictions_job,
    make_preview_job,
)
from ensemble_core.export.predictions import PreparedRows, build_prediction_frame
from ensemble_core.formatting.text import (
    abbreviate_uniquely,
    format_count,
    format_list,
    format_number,
    truncate_middle,
)
from ensemble_core.problems.imported_problem import get_input_problem
from ensemble_core.readers import ReadOptions
from pages.sidebar.read_options import LAYOUT_CONTROLS
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.received_file import take_uploaded_file
from pages.state.stored_file import StoredFile
from pages.state.tab import SECOND_FILE_KEY
from pages.state.upload_state import get_upload_state
from pages.widgets import text
from pages.widgets.job_download import render_job_download

_UPLOADER_KEY = "second-file"
_PREVIEW_KEY = "new rows"
_AUTOMATIC = ""


@dataclass
class _UploadedFile:
    """An uploaded file, kept outside widget state, which Streamlit discards on a page change."""

    name: str
    stored_file: StoredFile
    sheets: tuple[str, ...] = ()
    overrides: dict[str, str] = field(default_factory=dict)  # "sheet" and "encoding"
    file_id: str = field(default_factory=lambda: uuid4().hex)


def render_predictions_section(view: View) -> None:
    """Render the uploader for new rows, and a preview and download of their predictions."""
    required_columns = get_input_problem(view.problem).encoding.source_columns
    text.render_heading("Predictions for new rows")
    text.render_caption(
        f"Upload a table with "
        f"{format_list(abbreviate_uniquely(required_columns).values())}, in any order."
    )
    key = f"{_UPLOADER_KEY}-{get_upload_state().uploader_version}"
    st.container(key=_UPLOADER_KEY).file_uploader(
        "New rows", key=key, on_change=_store_upload, args=(key,), label_visibility="collapsed"
    )
    if (file := st.session_state.get(SECOND_FILE_KEY)) is None:
        return
    label = text.escape_markdown(f"Remove {truncate_middle(file.name)}")
    st.button(label, icon=":material/close:", on_click=_remove_file)
    options = ReadOptions(file.overrides.get("encoding"), sheet=file.overrides.get("sheet"))
    source = SecondFile(file.file_id, file.stored_file.content, options)
    preview = _get_preview(view, source)
    file.sheets = preview.sheets or file.sheets
    if isinstance(rows := preview.first_rows, str):
        _render_overrides(file, None, offers_encoding=not file.sheets)
        st.error(text.escape_markdown(rows))
        return
    is_utf8 = rows.recipe.encoding in (None, "utf-8", "utf-8-sig")
    _render_overrides(file, rows.recipe.sheet, offers_encoding=not is_utf8)
    text.render_notes(rows.notes)
    download_container = st.container()
    _render_preview(view, rows)
    row_count_text = format_count(preview.row_count, "row")
    shape = preview.row_count, rows.original.shape[1]
    with download_container:
        render_job_download(
            f"Predictions for {row_count_text}",
            f"Predict {row_count_text}",
            "predictions.csv",
            make_predictions_job(view.fit_model(), source, shape),
        )


def _store_upload(key: str) -> None:
    """Replace the second file with that of the uploader `key`, unless it exceeds a limit."""
    if not isinstance(upload := st.session_state.get(key), UploadedFile):
        return
    get_upload_state().uploader_version += 1
    try:
        file = _UploadedFile(upload.name, take_uploaded_file(upload))
    except InputError as error:
        session.add_notice(f"{truncate_middle(upload.name)} was not loaded. {error}")
        return
    _remove_file()
    st.session_state[SECOND_FILE_KEY] = file
    weakref.finalize(file, evict_namespace, file.file_id)


def _remove_file() -> None:
    for key in (SECOND_FILE_KEY, _PREVIEW_KEY):
        st.session_state.pop(key, None)


def _get_preview(view: View, source: SecondFile) -> FilePreview:
    """Return the preview from a worker, and keep it so that a rerun parses nothing.

    A job that a resource limit stopped is not kept, so the next rerun tries again.
    """
    # Tables with equal content share a problem key, but may have been read differently.
    key = view.problem.key, view.problem.table.recipe, source.options
    if st.session_state.get(_PREVIEW_KEY, [None])[0] != key:
        try:
            st.session_state[_PREVIEW_KEY] = key, run_job(make_preview_job(view.problem, source))
        except InputError as error:
            return FilePreview((), str(error))
    return st.session_state[_PREVIEW_KEY][1]


def _render_overrides(file: _UploadedFile, used_sheet: str | None, offers_encoding: bool) -> None:
    if len(file.sheets) > 1:
        sheets = {name: name for name in file.sheets}
        _render_override(
            file, "sheet", sheets if used_sheet else _add_automatic_option(sheets), used_sheet
        )
    if offers_encoding or "encoding" in file.overrides:
        encodings = dict(LAYOUT_CONTROLS[url.READ_ENCODING].choices.values())
        _render_override(file, "encoding", _add_automatic_option(encodings))


def _add_automatic_option(labels: Mapping[str, str]) -> dict[str, str]:
    return {_AUTOMATIC: "Automatic", **labels}


def _render_override(
    file: _UploadedFile, name: str, labels: Mapping[str, str], default: str | None = None
) -> None:
    key = f"second-file-{name}"

    def store_choice() -> None:
        file.overrides.pop(name, None)
        if (choice := st.session_state[key]) != _AUTOMATIC:
            file.overrides[name] = choice

    st.session_state[key] = file.overrides.get(name) or default or _AUTOMATIC
    st.selectbox(
        name.capitalize(), labels, format_func=labels.__getitem__, key=key, on_change=store_choice
    )


def _render_preview(view: View, rows: PreparedRows) -> None:
    """Render the first rows' first cell and prediction, and their flag if one is out of range."""
    frame = build_prediction_frame(view.problem, view.fit_model().ensemble, rows)
    preview = frame.iloc[:, [0, rows.original.shape[1]]]
    if not view.problem.classes:
        preview.isetitem(1, preview.iloc[:, 1].map(partial(format_number, digits=6)))
    if rows.range_flags is not None and frame.iloc[:, -1].notna().any():
        preview = preview.join(frame.iloc[:, -1])
    text.render_table(preview.astype(str).fillna(""))
