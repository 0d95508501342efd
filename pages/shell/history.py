"""Restore the URL parameters when the browser's Back or Forward button is used."""

import streamlit as st

from pages.state import session, streamlit_internals
from pages.state import url_parameters as url


def sync_browser_history() -> None:
    """Restore the session's parameters after Back or Forward, or the URL after a menu click.

    Call this before any parameter is read and before the navigation menu is rendered.
    """
    url_params = st.query_params.to_dict()
    session_state = session.get_session_state()
    is_history_navigation = streamlit_internals.is_history_navigation()
    if is_history_navigation and url.START not in url_params:  # a start link encodes no view
        session.restore_params(url_params)
    elif is_history_navigation or not url_params:
        # The menu clears the query string. Restore it before the browser adds a history entry.
        session.update_url(session_state.last_url_params)
