"""Validate a pending model file against the uploaded table, or ask for that table."""

import streamlit as st

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import truncate_middle
from pages.sidebar.dataset import load_upload_source
from pages.sidebar.imported_model import import_uploaded_model
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change
from pages.state.model_upload import ModelUpload
from pages.state.upload_state import get_upload_state
from pages.state.uploads import UPLOAD, Upload
from pages.widgets import text


def validate_pending_model() -> None:
    """Accept the pending model if it suits the selected upload; otherwise say what it needs.

    It stays pending until it is dismissed, so it is tried again with the next uploaded table.
    """
    uploads = get_upload_state()
    if (pending := uploads.pending_model) is None:
        return
    params = session.get_session_state().query_params
    table = uploads.find_upload(params.get(url.FILE)) if params.get(url.DATA) == UPLOAD else None
    if table and table.fingerprint != pending.table_fingerprint:
        _try_model(pending, table)
    if uploads.pending_model is None:
        return
    name = truncate_middle(pending.name)
    if table:
        st.error(text.escape_markdown(f"{name} was not loaded. {pending.error}"))
    else:
        message = f"{name} is a model. Now upload a table with its features and its target."
        st.info(text.escape_markdown(message))
    st.button("Dismiss", "dismiss-model", on_click=_clear_pending_model)


def _try_model(pending: ModelUpload, table: Upload) -> None:
    params = session.get_session_state().query_params
    is_link = params.get(url.IMPORTED) == "true"  # its parameters are for this model
    cancel_slot = st.empty()
    label = text.escape_markdown(f"Cancel reading {truncate_middle(pending.name)}")
    cancel_slot.button(label, on_click=_clear_pending_model, icon=":material/close:")
    try:
        with session.headless_session(params):
            import_uploaded_model(load_upload_source(table), pending)
    except InputError as error:
        pending.error = str(error)
    else:
        uploads = get_upload_state()
        uploads.model, uploads.pending_model, uploads.banner = pending, None, None
        if not is_link:
            session.drop_params(*url.MODEL_PARAMS)
            session.reset_params(Change.TARGET)
        session.set_params({url.IMPORTED: True})
    pending.table_fingerprint = table.fingerprint
    cancel_slot.empty()


def _clear_pending_model() -> None:
    get_upload_state().pending_model = None
