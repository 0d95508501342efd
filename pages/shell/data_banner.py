"""The banner above every page: the summary of a new upload, and the row sampling notice."""

import streamlit as st

from ensemble_core.analysis.data_quality.checks import find_data_quality_warnings
from ensemble_core.formatting.text import format_count, format_list, truncate_middle
from ensemble_core.problems.problem import Problem
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.upload_state import UploadBanner, get_upload_state
from pages.widgets import controls, navigation, text


def render_data_banner(view: View, page: str) -> None:
    """Render the upload summary and the row sampling notice.

    `page` is the URL path of the current page. The summary closes when the page changes.
    """
    upload_state = get_upload_state()
    has_changed_page = upload_state.banner and upload_state.banner.page not in (None, page)
    if has_changed_page or not view.source.is_upload:
        _close_summary()
    banner = upload_state.banner
    if banner and not upload_state.error and (page != "data" or banner.previous_label):
        banner.page = page
        with st.container(horizontal=True, vertical_alignment="center"):
            text.render_notes([_describe_upload(view.full_problem)])
            if banner.previous_label:
                label = text.escape_markdown(f"Back to {truncate_middle(banner.previous_label)}")
                st.button(label, on_click=_undo_upload, args=(banner,), icon=":material/undo:")
            if page != "data":
                st.button("Check on the Data page", on_click=navigation.switch_page, args=("data",))
            st.button("Close", "close-summary", on_click=_close_summary, type="tertiary")
    elif page == "data":
        _close_summary()
    _render_sampling_notice(view.full_problem)


def _describe_upload(problem: Problem) -> str:
    table = problem.table
    features = problem.encoding.source_columns
    task_description = (
        format_count(len(problem.classes), "class", "classes") if problem.classes else "a number"
    )
    unused_count = len(table.roles) - len(features) - 1
    message_counts = {
        "reading note": len(table.notes),
        "warning": len(find_data_quality_warnings(problem)),
    }
    message_summary = format_list(
        format_count(count, noun) for noun, count in message_counts.items() if count
    )
    return (
        f"Read {format_count(len(table.frame), 'row')} "
        f"and {format_count(len(table.roles), 'column')}. "
        f"Predicting {truncate_middle(problem.target)} ({task_description}) "
        f"from {format_count(len(features), 'column')}"
        + (f", with {unused_count:,} left out." if unused_count else ".")
        + (f" The Data page has {message_summary}." if message_summary else "")
    )


def _render_sampling_notice(problem: Problem) -> None:
    if problem.sample_note:
        with st.container(horizontal=True, vertical_alignment="center"):
            text.render_notes([problem.sample_note])
            if controls.should_render(url.ALL_ROWS, "Use all rows"):
                st.button("Use all rows", on_click=session.set_params, args=({url.ALL_ROWS: True},))


def _undo_upload(banner: UploadBanner) -> None:
    """Restore the view that the upload replaced. Lesson answers given since then are kept."""
    session.restore_params(banner.previous_params)
    _close_summary()


def _close_summary() -> None:
    get_upload_state().banner = None
