"""Access to the parts of Streamlit and Starlette that are not public API.

Any release may change them, so other modules use these wrappers instead.
`tests/server/test_streamlit_internals.py` checks each one against the installed versions.
"""

import sys
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit
from starlette.formparsers import MultiPartParser
from starlette.responses import FileResponse
from streamlit import config, runtime
from streamlit.delta_generator import DeltaGenerator as DeltaGenerator  # the type of a container
from streamlit.runtime.app_session import AppSessionState
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.media_file_storage import MediaFileStorage
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state import SessionState
from streamlit.typing import UploadedFile

INDEX_HTML_PATH = Path(streamlit.__file__).parent / "static" / "index.html"
ASSETS_DIRECTORY = INDEX_HTML_PATH.parent / "static"
# Beyond this many disconnected sessions, Streamlit drops the oldest, even if it has an upload.
SESSION_STORAGE_CAPACITY = 128
UPLOAD_PATH = "/_stcore/upload_file/"


def get_session_id() -> str:
    """Return the ID of the session that this thread reruns, or "" outside a rerun."""
    context = get_script_run_ctx()
    return context.session_id if context else ""


def get_raw_session_state() -> SessionState:
    """Return the current session's state, which stays readable while a stop or rerun is pending.

    Raises
    ------
    RuntimeError
        If called outside a rerun.
    """
    if (context := get_script_run_ctx()) is None:
        raise RuntimeError("get_raw_session_state() must be called during a Streamlit script run.")
    return context.session_state._state


def is_history_navigation() -> bool:
    """Return whether the browser's Back or Forward button started the current rerun."""
    context = get_script_run_ctx()
    return context is not None and context.is_history_navigation


def release_uploaded_file(file: UploadedFile) -> None:
    """Drop Streamlit's reference to the bytes of `file`, which it holds until the session ends."""
    if runtime.exists() and (context := get_script_run_ctx()):
        context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class SessionSnapshot:
    """One open session, as of the call to `list_sessions`."""

    id: str
    is_connected: bool
    is_running: bool
    state: SessionState

    def get_value(self, key: str) -> Any:
        """Return the session's `st.session_state[key]`, or None if it is not set."""
        return self.state[key] if key in self.state else None


def list_sessions() -> list[SessionSnapshot]:
    """Return every open session, connected or not. Call on the server's event loop."""
    return [
        SessionSnapshot(
            id=info.session.id,
            is_connected=info.client is not None,
            is_running=info.session._state == AppSessionState.APP_IS_RUNNING,
            state=info.session.session_state,
        )
        for info in runtime.get_instance()._session_mgr.list_sessions()
    ]


def close_session(session_id: str) -> None:
    """Shut down a session and release its state and files. Call on the server's event loop."""
    instance = runtime.get_instance()
    info = instance._session_mgr.get_session_info(session_id)
    instance.close_session(session_id)
    if info:
        # The runtime's loop keeps the last active session in a local variable, so on an empty
        # server that session is never collected.
        info.session._session_state = SessionState()
        info.session._fragment_storage.clear()


def has_uploaded_files(session_id: str) -> bool:
    """Return whether Streamlit holds a file that the session uploaded and has not released."""
    return bool(runtime.get_instance().uploaded_file_mgr.file_storage.get(session_id))  # type: ignore[attr-defined]


def count_uploaded_bytes() -> int:
    """Return the total size of the files that Streamlit has received and not released."""
    return runtime.get_instance().uploaded_file_mgr._total_bytes  # type: ignore[attr-defined]


class BaseMediaFileManager(MediaFileManager):
    """A `MediaFileManager` that gives subclasses its lock and its record of rendered elements.

    Streamlit calls `add_deferred` when it renders a download button that has a callable, and
    `execute_deferred` when that button is clicked.
    """

    @property
    def lock(self) -> threading.Lock:
        """The non-reentrant lock that guards all of the manager's state."""
        return self._lock

    def mark_rendered(self, session_id: str, coordinates: str, file_id: str) -> None:
        """Record that the element at `coordinates` offers `file_id`. The caller holds `lock`."""
        self._files_by_session_and_coord[session_id][coordinates] = file_id

    def get_rendered_ids(self, session_id: str) -> Collection[str]:
        """Return the file IDs rendered since the session's last rerun began. Hold `lock`."""
        return self._files_by_session_and_coord.get(session_id, {}).values()


def get_media_file_manager() -> MediaFileManager:
    """Return the runtime's media file manager."""
    return runtime.get_instance().media_file_mgr


def replace_media_file_manager[M: MediaFileManager](
    make_manager: Callable[[MediaFileStorage], M],
) -> M:
    """Install and return `make_manager(storage)`, where `storage` is the current manager's."""
    manager = make_manager(get_media_file_manager()._storage)
    runtime.get_instance()._media_file_mgr = manager
    return manager


def set_max_upload_size(megabytes: int) -> None:
    """Set `server.maxUploadSize`, which `st.set_option` refuses to change."""
    config.set_option("server.maxUploadSize", megabytes)


def disable_upload_spooling() -> None:
    """Keep uploads in memory. By default, Starlette writes any over 1 MB to a temporary file."""
    MultiPartParser.spool_max_size = sys.maxsize


def compute_index_etag() -> str:
    """Return the ETag header that Streamlit sends with index.html."""
    return FileResponse(INDEX_HTML_PATH, stat_result=INDEX_HTML_PATH.stat()).headers["etag"]
