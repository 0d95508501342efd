"""Scroll to the element that a button or a click opened. Streamlit keeps the scroll position."""

from uuid import uuid4

import streamlit as st

from pages.widgets.component import mount_component

_REQUEST_KEY = "scroll request"


def request_scroll(key: str | None = None) -> None:
    """Scroll to the element `key` after the next rerun, unless it is already in the viewport.

    If `key` is None or the page has no such element, scroll to the top of the page.
    """
    # The script runs only if its data changes, hence the ID.
    st.session_state[_REQUEST_KEY] = {"key": key, "id": uuid4().hex}


def has_scroll_request() -> bool:
    """Return whether a `request_scroll` is pending."""
    return _REQUEST_KEY in st.session_state


def apply_scroll_request() -> None:
    """Send any pending `request_scroll` to the browser. Call after the page has rendered."""
    if request := st.session_state.pop(_REQUEST_KEY, None):
        mount_component("scroll", "scrolling", request)
