"""Build a link to the current view, and report the unused parameters of an opened link."""

from collections.abc import Collection
from urllib.parse import urlencode

import streamlit as st

from ensemble_core.formatting.text import format_list, truncate_middle
from pages.state import session
from pages.state import url_parameters as url
from pages.state.uploads import UPLOAD
from pages.state.url_parameters import KNOWN_PARAMS, LESSON_PARAMS, MODEL_PARAMS
from pages.widgets import text


def render_copy_link(is_home: bool) -> None:
    """Render the Copy link expander. Call after the page has read all of its parameters."""
    expander = st.sidebar.expander("Copy link", key="link", on_change="rerun")
    if not expander.open:
        return
    state = session.get_session_state()
    hidden = session.get_hidden_controls()
    labels = {name: name for name in hidden}
    labels |= {name: f"{label} ({name})" for name, label in state.control_labels.items()}
    with expander:
        url_slot = st.container()
        to_hide = st.multiselect(
            "Hide in the link",
            list(labels),
            hidden,
            format_func=labels.__getitem__,
            key=f"link-hide-{','.join(hidden)}",
            help="Whoever opens the link does not see these controls; their values still apply.",
        )
        page_url = (st.context.url or "") + ("/" if is_home else "")
        url_slot.code(f"{page_url}?{_make_query_string(state, to_hide)}", None)
        if url.FILE in state.resolved_params:
            text.render_caption(
                "The link holds none of your file. Whoever opens it is asked for the file."
            )
        if hidden:
            st.button("Show hidden controls", on_click=session.drop_params, args=(url.HIDE,))


def _make_query_string(state: session.SessionState, hidden: Collection[str]) -> str:
    """Return a query string that includes defaults, so that changing one does not alter links."""
    excluded_names = set(LESSON_PARAMS)
    if url.FILE in state.resolved_params:  # the same file reproduces the omitted defaults
        excluded_names |= {
            name
            for name, parameter in url.DECLARATIONS.items()
            if parameter.has_private_default and name not in state.query_params
        }
    params = {
        name: value for name, value in state.resolved_params.items() if name not in excluded_names
    }
    return urlencode(params | ({url.HIDE: ",".join(hidden)} if hidden else {}), safe=",:")


def report_unused_params() -> None:
    """Drop a link's unknown parameters and those of other model families, with a notice.

    Call after the page has run. Parameters of other pages are kept, and validated when read.
    """
    state = session.get_session_state()
    unread = [name for name in state.query_params if name in state.unvalidated_names]
    unknown = [name for name in unread if name not in KNOWN_PARAMS]
    inapplicable = [name for name in unread if name in MODEL_PARAMS]
    for names, reason in (
        (unknown, "There is no such setting"),
        (inapplicable, "Not for this model"),
    ):
        if names:
            session.add_notice(
                f"{reason}, so ignored in the link: {format_list(map(truncate_middle, names))}."
            )
            session.drop_params(*names)
    if url.HIDE in unread and (
        unknown_controls := sorted(set(session.get_hidden_controls()) - KNOWN_PARAMS - {UPLOAD})
    ):
        session.add_notice(
            f"The link hides {format_list(map(truncate_middle, unknown_controls))}: "
            f"there is no such control."
        )
    state.unvalidated_names.discard(url.HIDE)
