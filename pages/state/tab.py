"""State that belongs to a browser tab, and so outlasts the Streamlit session that a reload ends.

`tab.js` sends a random tab ID with each websocket handshake. The ID is never in the URL, so a
copied URL gives access to nothing.
"""

import base64
import json
import re
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

import streamlit as st

from pages.state.streamlit_internals import get_raw_session_state, get_session_id

TAB_KEY = "tab"
SECOND_FILE_KEY = "second file content"
# The keys of `st.session_state` that a reload keeps. None may be a widget's key.
PERSISTENT_KEYS = ("uploads", "openings", "shelved", SECOND_FILE_KEY)

_PROTOCOL_PREFIX = "tab."
_TAB_ID_PATTERN = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class Handshake:
    """What the browser reported when it opened the websocket. Empty for any other client."""

    tab_id: str = ""
    query_params: dict[str, str] = field(default_factory=dict)  # of the address bar
    file_fingerprint: str = ""  # of the last upload that the tab displayed
    file_name: str = ""


@dataclass(eq=False)
class Tab:
    """The values that one browser tab keeps across reloads, and the session that owns them."""

    session_id: str = ""  # of the latest page load
    values: dict[str, Any] = field(default_factory=dict)  # by key of `st.session_state`

    def release(self, session_id: str) -> None:
        """Drop the values when their session closes, without waiting for garbage collection."""
        if session_id == self.session_id:
            self.session_id = ""
            self.values = {}


# Only sessions hold a Tab, so it is released when the last of its sessions is closed.
_tabs: weakref.WeakValueDictionary[str, Tab] = weakref.WeakValueDictionary()
_tabs_lock = threading.Lock()


def read_handshake() -> Handshake:
    """Return what `tab.js` sent when it opened the current session's websocket."""
    return parse_handshake(st.context.headers.get("Sec-WebSocket-Protocol") or "")


def parse_handshake(protocol_header: str) -> Handshake:
    """Decode the last subprotocol: "tab." and base64url JSON. Anything malformed is empty."""
    protocol = protocol_header.rpartition(",")[2].strip()
    if not protocol.startswith(_PROTOCOL_PREFIX):
        return Handshake()
    try:
        record = json.loads(
            base64.urlsafe_b64decode(protocol.removeprefix(_PROTOCOL_PREFIX) + "==")
        )
        tab_id = str(record["tabId"])
    except ValueError, LookupError, TypeError:
        return Handshake()
    return Handshake(
        tab_id=tab_id if _TAB_ID_PATTERN.fullmatch(tab_id) else "",
        query_params=dict(parse_qsl(str(record.get("query", "")), keep_blank_values=True)),
        file_fingerprint=str(record.get("fileFingerprint", "")),
        file_name=str(record.get("fileName", "")),
    )


@contextmanager
def persist_tab_state() -> Iterator[None]:
    """Wrap a rerun: restore `PERSISTENT_KEYS` into a new session, and save them afterwards."""
    if not (session_id := get_session_id()):
        raise RuntimeError("persist_tab_state() must be called during a Streamlit script run.")
    if TAB_KEY not in st.session_state:
        new_tab = _claim_tab(read_handshake().tab_id, session_id)
        st.session_state.update(new_tab.values | {TAB_KEY: new_tab})
    tab: Tab = st.session_state[TAB_KEY]
    # `st.session_state` raises while a stop or rerun is pending, which is when a reload saves.
    session_state = get_raw_session_state()
    try:
        yield
    finally:
        if tab.session_id == session_id:
            tab.values = {
                key: session_state[key] for key in PERSISTENT_KEYS if key in session_state
            }


def _claim_tab(tab_id: str, session_id: str) -> Tab:
    """Make `session_id` the owner of the tab. An empty `tab_id` gives an unshared tab."""
    with _tabs_lock:
        tab = _tabs.setdefault(tab_id, Tab()) if tab_id else Tab()
        tab.session_id = session_id
    return tab
