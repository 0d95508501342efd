"""Everything that one browser tab holds about its uploads."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import streamlit as st

from ensemble_core.config import load_config
from pages.state import session
from pages.state.model_upload import ModelUpload
from pages.state.tab import read_handshake
from pages.state.uploads import Upload

UPLOADS_KEY = "uploads"
MAX_PREVIOUS_UPLOADS = 3


@dataclass(frozen=True)
class UploadError:
    """Why an upload was rejected."""

    file_name: str
    message: str
    overrides: Mapping[str, str] = field(default_factory=dict)  # URL parameters it was read with
    targets: Mapping[str, str] = field(default_factory=dict)  # if it was parsed, the candidates
    has_controls: bool = False  # whether a read option or another target could fix the error


@dataclass
class UploadBanner:
    """The summary of a newly accepted upload, with the view that the upload replaced."""

    previous_label: str  # empty if there is no view to return to
    previous_params: dict[str, str]
    page: str | None = None  # where it was first rendered


@dataclass(eq=False)
class UploadState:
    """The current, pending and previous uploads of one browser tab."""

    current: Upload | None = None
    pending: Upload | None = None  # received, but not accepted yet
    error: UploadError | None = None
    banner: UploadBanner | None = None
    model: ModelUpload | None = None  # belongs to one of the tables
    pending_model: ModelUpload | None = None  # received, but it suits no table yet
    uploader_version: int = 0  # part of the uploader's key; a new key empties the widget
    # The next three are by fingerprint. Names and parameters also cover files that are not held.
    previous: dict[str, Upload] = field(default_factory=dict)  # oldest first
    file_names: dict[str, str] = field(default_factory=dict)
    file_params: dict[str, dict[str, str]] = field(default_factory=dict)

    def find_upload(self, fingerprint: str | None) -> Upload | None:
        """Return the held file with this fingerprint, or the current file for None."""
        if fingerprint is None or (self.current and self.current.fingerprint == fingerprint):
            return self.current
        return self.previous.get(fingerprint)

    def set_current(self, upload: Upload) -> None:
        """Make `upload` current, and keep the bytes of the file that it replaces.

        Previous files hold no parsed table, and together stay within `max_file_mb`.
        """
        if upload is self.current:
            return
        if self.current:
            self.previous[self.current.fingerprint] = self.current.copy_unparsed()
        self.previous.pop(upload.fingerprint, None)
        self.current = upload
        self.file_names[upload.fingerprint] = upload.name
        max_bytes = load_config().max_file_mb * 2**20
        while (
            len(self.previous) > MAX_PREVIOUS_UPLOADS
            or sum(previous.file.content.size for previous in self.previous.values()) > max_bytes
        ):
            del self.previous[next(iter(self.previous))]

    def set_pending(self, upload: Upload | None, error: UploadError | None = None) -> None:
        """Replace the upload that awaits validation and its error, and cancel its read."""
        if self.pending:
            self.pending.cancel_read()
        self.pending = upload
        self.error = error


def get_upload_state() -> UploadState:
    """Return the tab's upload state, and create it on first use."""
    if uploads := session.get_session_state().uploads:
        return uploads
    if UPLOADS_KEY not in st.session_state:
        handshake = read_handshake()
        file_names = {handshake.file_fingerprint: handshake.file_name}
        st.session_state[UPLOADS_KEY] = UploadState(file_names=file_names)
    return st.session_state[UPLOADS_KEY]
