"""The Upload button, and the prompt for a file that the view needs but the server lacks."""

from html import escape

import streamlit as st
from streamlit.typing import UploadedFile

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import truncate_middle
from ensemble_core.training.importing.model_files import (
    SIGNATURE_LENGTH,
    is_model_file,
    reject_pickle,
)
from pages.state import session
from pages.state import url_parameters as url
from pages.state.model_upload import ModelUpload
from pages.state.received_file import take_uploaded_file
from pages.state.upload_state import UploadError, get_upload_state
from pages.state.uploads import Upload
from pages.widgets import text

_MODEL_KEY_PREFIX = "model-file"


def render_uploader(key_prefix: str = "file") -> None:
    """Render an empty uploader. Its file stays pending until `upload_validation` accepts it."""
    key = f"{key_prefix}-{get_upload_state().uploader_version}"
    st.file_uploader(
        "Upload your own table",
        key=key,
        on_change=_receive_file,
        args=(key,),
        label_visibility="collapsed",
    )


def render_model_uploader() -> None:
    """Render an expander that takes a model file for the uploaded table."""
    expander = st.expander("Open a trained model", key="open-model", on_change="rerun")
    if expander.open:
        key = f"{_MODEL_KEY_PREFIX}-{get_upload_state().uploader_version}"
        label = "An XGBoost JSON or UBJ file, or a LightGBM text file, for this table"
        expander.file_uploader(label, key=key, on_change=_receive_file, args=(key,))


def render_missing_file_prompt() -> None:
    """Ask for the file that the URL selects, by name if this tab has held it before."""
    fingerprint = session.get_session_state().query_params.get(url.FILE, "")
    if file_name := get_upload_state().file_names.get(fingerprint):
        message = (
            f"Upload {truncate_middle(file_name, 80)} "
            f"again to continue. The server no longer holds "
            "it, but your settings and lesson progress are kept."
        )
    else:
        message = "This view needs a file, and links never include one. Upload it to continue."
    st.info(text.escape_markdown(message))
    render_uploader("missing-file")  # the sidebar's can be collapsed, or hidden by the link


def render_upload_marker() -> None:
    """Give `tab.js` the current file's name, which it reports after a server restart."""
    if upload := get_upload_state().current:
        st.html(
            f'<span class="ee-upload-marker" data-file-fingerprint="{upload.fingerprint}" '
            f'data-file-name="{escape(truncate_middle(upload.name, 80))}"></span>'
        )


def _receive_file(key: str) -> None:
    uploads = get_upload_state()
    file = st.session_state.get(key)
    if not isinstance(file, UploadedFile):
        return
    uploads.uploader_version += 1
    head = file.read(SIGNATURE_LENGTH)
    is_model = is_model_file(head) or key.startswith(_MODEL_KEY_PREFIX)
    if not is_model:
        uploads.set_pending(None)
    try:
        stored_file = take_uploaded_file(file)
        reject_pickle(file.name, head)
        if is_model:
            uploads.pending_model = ModelUpload(file.name, stored_file)
        else:
            uploads.set_pending(Upload(file.name, stored_file))
    except InputError as error:
        uploads.set_pending(None, UploadError(file.name, str(error)))
