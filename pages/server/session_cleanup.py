"""Two periodic tasks that bound a long-running server's memory use."""

import asyncio
import ctypes
import gc
import platform
import time

import pyarrow as pa

from pages.state import streamlit_internals
from pages.state.streamlit_internals import SESSION_STORAGE_CAPACITY, SessionSnapshot
from pages.state.tab import SECOND_FILE_KEY, TAB_KEY, Tab
from pages.state.upload_state import UPLOADS_KEY
from pages.widgets.download_store import DownloadStore

CLEANUP_INTERVAL_SECONDS = 1.0
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"
_GC_TIME_FRACTION = 0.005  # of the server's time; a collection blocks every session
# Well below Streamlit's own limit, whose eviction does not exempt sessions with an upload.
_MAX_DISCONNECTED_SESSIONS = SESSION_STORAGE_CAPACITY // 2


async def run_garbage_collection() -> None:
    """Run a full collection every 1 to 15 seconds, depending on its cost, until canceled.

    Reruns leave large arrays in reference cycles, but too few objects to trigger a collection.
    """
    while True:
        start_time = time.thread_time()
        gc.collect()
        elapsed_seconds = time.thread_time() - start_time
        await asyncio.to_thread(release_free_memory)
        await asyncio.sleep(min(15.0, max(1.0, elapsed_seconds / _GC_TIME_FRACTION)))


def release_free_memory() -> None:
    """Return freed memory to the operating system. Arrow's allocator and glibc's would keep it."""
    pa.default_memory_pool().release_unused()
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


async def run_session_cleanup(
    timeout_seconds: float, downloads: DownloadStore, disconnected_at: dict[str, float]
) -> None:
    """Periodically close disconnected sessions and evict expired downloads, until canceled.

    Streamlit itself frees an expired session only when another session disconnects.

    Parameters
    ----------
    timeout_seconds : float
        How long a disconnected session is kept.
    downloads : DownloadStore
        The runtime's media file manager.
    disconnected_at : dict of str to float
        `time.monotonic` of each disconnection, by session ID. It is updated in place, so that a
        restarted task can continue with it.
    """
    while True:
        await asyncio.sleep(CLEANUP_INTERVAL_SECONDS)
        now = time.monotonic()
        _close_sessions(disconnected_at, now, timeout_seconds)
        _evict_downloads(downloads, now)


def select_sessions_to_close(
    disconnected_at: dict[str, float], ids_with_uploads: set[str], disconnected_before: float
) -> set[str]:
    """Return the IDs of the sessions that disconnected before `disconnected_before`.

    If more than `_MAX_DISCONNECTED_SESSIONS` remain, also return the oldest of those that are not
    in `ids_with_uploads`, since the URL alone restores their view.
    """
    expired_ids = {
        session_id
        for session_id, timestamp in disconnected_at.items()
        if timestamp < disconnected_before
    }
    evictable_ids = sorted(
        disconnected_at.keys() - ids_with_uploads - expired_ids, key=disconnected_at.__getitem__
    )
    excess_count = max(0, len(disconnected_at) - len(expired_ids) - _MAX_DISCONNECTED_SESSIONS)
    return expired_ids.union(evictable_ids[:excess_count])


def _close_sessions(disconnected_at: dict[str, float], now: float, timeout_seconds: float) -> None:
    """Close the disconnected sessions that are expired, superseded or in excess of the limit.

    `disconnected_at` is updated in place.
    """
    sessions = streamlit_internals.list_sessions()
    disconnected = [session for session in sessions if not session.is_connected]
    superseded_ids = {session.id for session in disconnected if _is_superseded(session)}
    timestamps = {
        session.id: disconnected_at.get(session.id, now)
        for session in disconnected
        if session.id not in superseded_ids
    }
    disconnected_at.clear()
    disconnected_at.update(timestamps)
    ids_with_uploads = {session.id for session in disconnected if _has_upload(session)}
    closing_ids = superseded_ids | select_sessions_to_close(
        disconnected_at, ids_with_uploads, now - timeout_seconds
    )
    for session in disconnected:
        if session.id in closing_ids:
            if tab := _get_tab(session):
                tab.release(session.id)
            streamlit_internals.close_session(session.id)


def _is_superseded(session: SessionSnapshot) -> bool:
    """Return True if a later page load in the same tab has taken over the session's state."""
    tab = _get_tab(session)
    return tab is not None and tab.session_id != session.id


def _get_tab(session: SessionSnapshot) -> Tab | None:
    return session.get_value(TAB_KEY)


def _has_upload(session: SessionSnapshot) -> bool:
    tab = _get_tab(session)
    uploads = tab.values.get(UPLOADS_KEY) if tab else None
    if uploads and (uploads.current or uploads.pending):
        return True
    if tab and SECOND_FILE_KEY in tab.values:
        return True
    return streamlit_internals.has_uploaded_files(session.id)


def _evict_downloads(downloads: DownloadStore, now: float) -> None:
    sessions = streamlit_internals.list_sessions()
    running_ids = {session.id for session in sessions if session.is_running}
    downloads.evict_expired({session.id for session in sessions}, running_ids, now)
    downloads.remove_orphaned_files()  # deletes a non-deferred download on the second call
