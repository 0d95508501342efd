"""Keep deferred downloads available until they arrive, and serve each to one browser.

Streamlit's `MediaFileManager` ties a generated file to no session, so any session's rerun deletes
it as an orphan. It also gives a button a new file ID on every rerun, so a click fails if it was
made before the rerun's result reached the browser.
"""

import hashlib
import hmac
import secrets
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from ensemble_core.execution.memory_budget import BUDGET, WORK_FRACTION, Reservation
from pages.state.cookies import BROWSER_COOKIE, add_base_path
from pages.state.streamlit_internals import (
    BaseMediaFileManager,
    MediaFileStorage,
    get_media_file_manager,
    get_session_id,
    replace_media_file_manager,
)

BUTTON_TTL_SECONDS = 60  # after the last rerun that rendered the button
FILE_TTL_SECONDS = 300  # until the transfer starts; a started transfer holds its own reference
MAX_FILES_PER_BUTTON = 3


@dataclass
class _Button:
    session_id: str
    browser_id: str
    file_name: str
    build: Callable[[], Any]
    expires_at: float


@dataclass(frozen=True)
class _GeneratedFile:
    button_id: str
    session_id: str
    browser_id: str
    file_name: str
    content: bytes
    reservation: Reservation
    expires_at: float


class DownloadStore(BaseMediaFileManager):
    """A `MediaFileManager` whose deferred downloads belong to the session that rendered them."""

    def __init__(self, storage: MediaFileStorage) -> None:
        super().__init__(storage)
        self._buttons: dict[str, _Button] = {}
        self._generated_files: dict[str, _GeneratedFile] = {}

    def add_deferred(
        self,
        data_callable: Callable[[], Any],
        mimetype: str | None,
        coordinates: str,
        file_name: str | None = None,
        *,
        element_id: str = "",
    ) -> str:
        """Register the button's latest callable under an ID that is the same on every rerun."""
        session_id = get_session_id()
        button_id = hashlib.sha256(f"{session_id} {element_id}".encode()).hexdigest()
        browser_id = st.context.cookies.get(BROWSER_COOKIE, "")
        expires_at = time.monotonic() + BUTTON_TTL_SECONDS
        button = _Button(session_id, browser_id, file_name or "download", data_callable, expires_at)
        with self.lock:
            self._buttons[button_id] = button
            self.mark_rendered(session_id, coordinates, button_id)
        return button_id

    def execute_deferred(self, file_id: str) -> str:
        """Build the file of the button `file_id`, and return its URL.

        Raise MemoryFullError if the file does not fit within the memory bound.
        """
        button = self._buttons[file_id]
        data = button.build()
        content, reservation = self._store_content(data.encode() if isinstance(data, str) else data)
        token = secrets.token_urlsafe(24)
        file = _GeneratedFile(
            button_id=file_id,
            session_id=button.session_id,
            browser_id=button.browser_id,
            file_name=button.file_name,
            content=content,
            reservation=reservation,
            expires_at=time.monotonic() + FILE_TTL_SECONDS,
        )
        with self.lock:
            self._generated_files[token] = file
            tokens = [
                key for key, other in self._generated_files.items() if other.button_id == file_id
            ]
            for old_token in tokens[:-MAX_FILES_PER_BUTTON]:
                del self._generated_files[old_token]
        return add_base_path(f"_downloads/{token}")

    def _store_content(self, content: bytes) -> tuple[bytes, Reservation]:
        """Return `content` with a new reservation, or an equal file's bytes and reservation."""
        # Also if an equal file is held, so that a refusal does not depend on other users' files.
        BUDGET.validate_size(len(content), WORK_FRACTION)
        for file in list(self._generated_files.values()):
            if file.content == content:
                return file.content, file.reservation
        return content, BUDGET.reserve_bytes(len(content), WORK_FRACTION)

    def make_response(self, token: str, browser_id: str) -> Response:
        """Return the file, or 404 if it has expired or belongs to another browser.

        For a client that accepts no cookies, the random `token` is the only credential.
        """
        file = self._generated_files.get(token)
        if file is None or not hmac.compare_digest(
            file.browser_id.encode(), browser_id.encode() if file.browser_id else b""
        ):
            return PlainTextResponse("This download has expired. Press its button again.", 404)
        headers = {
            "Content-Disposition": f"attachment; filename*=utf-8''{quote(file.file_name, safe='')}",
            "Cache-Control": "no-store",
        }
        return Response(file.content, 200, headers, "application/octet-stream")

    def evict_expired(
        self, open_session_ids: Collection[str], running_session_ids: Collection[str], now: float
    ) -> None:
        """Release the buttons and files of closed sessions, and those past their TTL.

        A running session still displays the buttons of its previous run, so they are kept.
        """
        with self.lock:
            for button_id, button in list(self._buttons.items()):
                rendered_ids = self.get_rendered_ids(button.session_id)
                if button.session_id not in open_session_ids:
                    del self._buttons[button_id]
                elif button_id in rendered_ids:
                    button.expires_at = now + BUTTON_TTL_SECONDS
                elif button.expires_at < now and button.session_id not in running_session_ids:
                    del self._buttons[button_id]
            for token, file in list(self._generated_files.items()):
                if file.session_id not in open_session_ids or file.expires_at < now:
                    del self._generated_files[token]


def install_download_store() -> DownloadStore:
    """Replace the runtime's media file manager. Call before the first session connects."""
    return replace_media_file_manager(DownloadStore)


async def _serve_download(request: Request) -> Response:
    store = get_media_file_manager()
    assert isinstance(store, DownloadStore)
    browser_id = request.cookies.get(BROWSER_COOKIE, "")
    return store.make_response(request.path_params["token"], browser_id)


# Routes are declared before Streamlit has parsed `server.baseUrlPath`, so any prefix matches.
DOWNLOAD_ROUTE = Route("/{base_path:path}_downloads/{token}", _serve_download)
