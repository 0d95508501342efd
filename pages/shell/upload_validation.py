"""Validate a pending upload. The current data is replaced only if it defines a valid problem."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import streamlit as st

from ensemble_core.datasets.catalog import get_datasets
from ensemble_core.errors import InputError
from ensemble_core.execution.memory_budget import MemoryFullError
from ensemble_core.formatting.text import truncate_middle
from pages.sidebar.dataset import (
    get_file_params,
    load_upload_source,
)
from pages.sidebar.read_options import (
    LAYOUT_CONTROLS,
    make_sheet_control,
    render_layout_selectbox,
)
from pages.sidebar.target import choose_problem, get_target_options
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change
from pages.state.upload_state import UploadBanner, UploadError, get_upload_state
from pages.state.uploads import UPLOAD, Upload
from pages.state.url_parameters import AUTO, DATA_INDEPENDENT_PARAMS, RETRY_PARAMS
from pages.widgets import controls, text


def validate_pending_upload() -> None:
    """Accept the pending upload, or render its error and the overrides that may fix it."""
    upload_state = get_upload_state()
    pending = upload_state.pending
    if pending is None or upload_state.error is None:
        session.reset_params(Change.PENDING_UPLOAD)
    if pending:
        _validate_with_overrides(pending)
    if upload_state.error:
        _render_upload_error(upload_state.pending, upload_state.error)


def _validate_with_overrides(pending: Upload) -> None:
    """Try `pending` with the overrides in the URL, unless they have already been rejected."""
    upload_state = get_upload_state()
    query_params = session.get_session_state().query_params
    overrides = {
        str(name): query_params[retry_name]
        for retry_name, name in RETRY_PARAMS.items()
        if query_params.get(retry_name, AUTO) != AUTO
    }
    if upload_state.error and upload_state.error.overrides == overrides:
        return
    cancel_slot = st.empty()
    label = text.escape_markdown(f"Cancel reading {truncate_middle(pending.name)}")
    cancel_slot.button(label, on_click=_clear_pending_upload, icon=":material/close:")
    try:
        upload_state.error = _try_upload(pending, overrides)
    except MemoryFullError as error:  # no override helps, so the file's memory is released
        upload_state.set_pending(None, UploadError(pending.name, str(error)))
    cancel_slot.empty()


def _try_upload(upload: Upload, overrides: dict[str, str]) -> UploadError | None:
    """Accept `upload` and return None, or return the error that rejects it.

    The parameters last used for the same bytes are tried first, then the defaults with `overrides`.
    """
    upload_state = get_upload_state()
    query_params = session.get_session_state().query_params
    persistent_params = {
        name: value for name, value in query_params.items() if name in DATA_INDEPENDENT_PARAMS
    }
    if (
        upload.fingerprint in upload_state.file_params
        or query_params.get(url.FILE) == upload.fingerprint
    ):
        is_selected = query_params.get(url.FILE) == upload.fingerprint
        saved_params = (
            dict(query_params)
            if is_selected
            else persistent_params | get_file_params(upload.fingerprint)
        )
        if not _find_upload_error(upload, saved_params, overrides):
            _accept_upload(upload, saved_params)
            return None
    if error := _find_upload_error(upload, persistent_params | overrides, overrides):
        return error
    if url.FILE in query_params and not upload_state.find_upload(query_params[url.FILE]):
        session.add_notice("The link's settings do not belong to this file, so it starts afresh.")
    _accept_upload(upload, persistent_params | overrides)
    return None


def _accept_upload(upload: Upload, new_params: dict[str, str]) -> None:
    upload_state = get_upload_state()
    query_params = session.get_session_state().query_params
    previous_params = {
        name: value for name, value in query_params.items() if name not in RETRY_PARAMS
    }
    upload_state.banner = UploadBanner(_get_replaced_label(upload), previous_params)
    upload_state.set_current(upload)
    query_params.clear()
    session.set_params(new_params | {url.DATA: UPLOAD, url.FILE: upload.fingerprint})
    _clear_pending_upload()


def _get_replaced_label(upload: Upload) -> str:
    """Return the name of the data that `upload` replaces, or "" if no work on it would be lost."""
    query_params = session.get_session_state().query_params
    if query_params.get(url.DATA) == UPLOAD:
        replaced = get_upload_state().find_upload(query_params.get(url.FILE))
        return replaced.name if replaced and replaced.fingerprint != upload.fingerprint else ""
    dataset = get_datasets().get(query_params.get(url.DATA, url.DATA.default))
    return (
        dataset.label
        if dataset and query_params.keys() - DATA_INDEPENDENT_PARAMS - RETRY_PARAMS.keys()
        else ""
    )


def _find_upload_error(
    upload: Upload, query_params: Mapping[str, str], overrides: Mapping[str, str]
) -> UploadError | None:
    """Return the error from building a problem from `upload` and `query_params`, or None."""
    targets: Mapping[str, str] = {}
    try:
        with session.headless_session(query_params):
            source = load_upload_source(upload)
            targets = get_target_options(source)
            choose_problem(source)
    except MemoryFullError:
        raise
    except InputError as error:
        has_controls = bool(overrides or targets or error.option)
        return UploadError(upload.name, str(error), overrides, targets, has_controls)
    return None


def _render_upload_error(upload: Upload | None, error: UploadError) -> None:
    st.error(
        text.escape_markdown(f"{truncate_middle(error.file_name)} was not loaded. {error.message}")
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if upload and error.has_controls:
            _render_retry_controls(upload, error)
        st.button("Dismiss", on_click=_clear_pending_upload)


def _render_retry_controls(upload: Upload, error: UploadError) -> None:
    if error.targets:
        options = {AUTO: "Choose one", **error.targets}
        parameter = url.RETRY_TARGET.resolve(options=options)
        controls.choose_value(controls.render_selectbox, parameter, "Predict instead", width=200)
    parameters = [url.RETRY_ENCODING, url.RETRY_SEPARATOR]
    layout_controls = dict(LAYOUT_CONTROLS)
    with suppress(InputError):  # a workbook that cannot be opened has no sheets to offer
        if upload.file.list_sheets():
            layout_controls[url.READ_SHEET] = make_sheet_control(upload)
            parameters = [url.RETRY_SHEET]
    on_change = partial(session.reset_params, Change.RETRY_OPTION)
    for parameter in (*parameters, url.RETRY_HEADER):
        render_layout_selectbox(
            parameter, layout_controls[RETRY_PARAMS[parameter]], on_change=on_change
        )


def _clear_pending_upload() -> None:
    session.reset_params(Change.PENDING_UPLOAD)
    get_upload_state().set_pending(None)
