"""The list of pages, the navigation menu and page switching."""

from copy import copy
from functools import cache
from typing import Any

import streamlit as st

from ensemble_core.config import APP_DIR
from pages.state import session
from pages.state import url_parameters as url
from pages.widgets import controls, scrolling, text

HOME_PAGE = "boundary"
# The question that each page answers, by menu group. The group "" has no drop-down, and is first.
MENU = {
    "": {
        "lessons": "Where do I start, and how far have I come?",
        "data": "How was the table read, split and encoded?",
    },
    "Basics": {
        HOME_PAGE: "What does the model predict where, and how well?",
        "votes": "How do the trees combine into one prediction?",
        "tree": "How does one tree split the rows, and why?",
    },
    "Ensembles": {
        "bagging": "Which rows does each tree learn from?",
        "variance": "Why are many trees more stable than one?",
        "boosting": "How does each tree correct the trees before it?",
    },
    "Tuning": {
        "sweeps": "Which hyperparameter values work best?",
        "compare": "Which model is best, and where does it fail?",
    },
    "Results": {
        "explain": "Which features drive the predictions?",
        "export": "How do I use this model outside the app?",
    },
}
_QUESTIONS = {name: question for group in MENU.values() for name, question in group.items()}
PAGES = tuple(_QUESTIONS)


def get_page(name: str) -> Any:
    """Return the `st.Page` for `name`."""
    return copy(_declare_page(name))  # a copy, because a rerun marks its page as callable


@cache
def _declare_page(name: str) -> Any:
    """Cached, because `st.Page` checks the file system on each construction."""
    script = APP_DIR / "pages" / f"{name}.py"
    return st.Page(script, title=name.capitalize(), url_path=name, default=name == HOME_PAGE)


def render_navigation() -> Any:
    """Render the menu, apply any pending `switch_page`, and return the current page."""
    pages = {name: get_page(name) for name in PAGES}
    groups = {label: [pages[name] for name in names] for label, names in MENU.items()}
    current = st.navigation(groups, position="top", expanded=True)
    destination = pages.get(st.session_state.pop("destination", None), current)
    if destination.url_path != current.url_path:
        st.switch_page(destination, query_params=session.get_session_state().query_params)
    if st.session_state.get("shown page") != current.url_path:
        if "shown page" in st.session_state and not scrolling.has_scroll_request():
            scrolling.request_scroll()
        st.session_state["shown page"] = current.url_path
        # On a new page each control is a new widget, which displays its minimum until it is set.
        controls.reset_widgets()
    return current


def render_page_title(name: str) -> None:
    """Render the title of the page `name`, and the question that the page answers."""
    text.render_title(name.capitalize(), _QUESTIONS[name])


def switch_page(
    name: str, params: session.ParamValues | None = None, scroll_key: str | None = None
) -> None:
    """Set the URL parameters `params`, and open the page `name`. Call from a widget callback.

    The page scrolls to the element with the key `scroll_key`, or by default to its top.
    """
    session.set_params(params or {})
    scrolling.request_scroll(scroll_key)
    session.drop_params(url.PRESENT)
    st.session_state["destination"] = name
