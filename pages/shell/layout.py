"""The app shell: navigation menu, sidebar, notices, job progress and error messages."""

from collections.abc import Callable

import streamlit as st

from ensemble_core.charts.base.chart import Chart
from ensemble_core.datasets.drawn_points import TooFewClassesError
from ensemble_core.errors import InputError, RefitRequiredError
from pages.components.blank_canvas import render_blank_canvas
from pages.components.python_code import format_setup_code
from pages.components.refit_notice import render_refit_notice
from pages.live.scene import publish_scene
from pages.rendering.chart_data import render_chart_downloads
from pages.rendering.chart_events import dispatch_chart_events, release_unused_handlers
from pages.rendering.plotly_chart import get_rendered_charts
from pages.server.rerun_queue import acquire_rerun_slot
from pages.shell.data_banner import render_data_banner
from pages.shell.history import sync_browser_history
from pages.shell.lesson_panel import render_lesson_panel
from pages.shell.lesson_state import open_linked_lesson
from pages.shell.model_validation import validate_pending_model
from pages.shell.upload_validation import validate_pending_upload
from pages.sidebar.dataset import MissingUploadError, save_file_params
from pages.sidebar.links import render_copy_link, report_unused_params
from pages.sidebar.uploader import render_missing_file_prompt, render_upload_marker
from pages.sidebar.view import choose_view
from pages.state import session
from pages.state.streamlit_internals import DeltaGenerator
from pages.state.tab import persist_tab_state
from pages.state.test_set_log import track_test_evaluations
from pages.state.url_parameters import LESSON_PARAMS
from pages.widgets import navigation, scrolling, text
from pages.widgets.job_progress import report_job_progress
from pages.widgets.presentation import provide_presentation_containers

_PRODUCT_NAME = "Ensemble Explorer"


def run_app() -> dict[str, Chart]:
    """Render the shell and the current page for one rerun.

    Returns
    -------
    dict of str to Chart
        The rendered charts by title. They are removed from the session, because they hold
        references to models.
    """
    charts = get_rendered_charts()
    try:
        with persist_tab_state(), acquire_rerun_slot() as release_rerun_slot:
            _render_app(release_rerun_slot)
        return dict(charts)
    finally:
        charts.clear()


def _render_app(release_rerun_slot: Callable[[], None]) -> None:
    st.set_page_config(_PRODUCT_NAME, layout="wide", initial_sidebar_state=290)
    sync_browser_history()
    dispatch_chart_events()
    open_linked_lesson()
    page = navigation.render_navigation()
    st.sidebar.html(f'<p class="ee-product">{_PRODUCT_NAME}</p>')
    with (
        session.track_rerun() as session_state,
        track_test_evaluations(),
        provide_presentation_containers(),
    ):
        navigation.render_page_title(page.url_path or navigation.HOME_PAGE)
        banner = st.container()
        with report_job_progress(release_rerun_slot):
            with banner:
                validate_pending_upload()
                validate_pending_model()
            _render_view(page, banner)
        for notice in session_state.notices:
            banner.warning(text.escape_markdown(notice))
        session_state.notices.clear()
        with st.sidebar:
            render_upload_marker()
        scrolling.apply_scroll_request()
        release_unused_handlers()
        publish_scene()


def _render_view(page: st.Page, banner: DeltaGenerator) -> None:
    needs_view = page.url_path != "lessons"
    try:
        _render_sidebar(session.get_session_state())
    except MissingUploadError:
        save_file_params()
        with banner:
            render_missing_file_prompt()
    except TooFewClassesError as error:
        if needs_view:
            render_blank_canvas(error)
    else:
        save_file_params()
        with banner:
            render_data_banner(st.session_state.view, page.url_path)
        render_lesson_panel(page.url_path or navigation.HOME_PAGE)
        _run_page(page)
        report_unused_params()
        render_copy_link(is_home=not page.url_path)
        render_chart_downloads(format_setup_code)
        return
    if not needs_view:
        _run_page(page)


def _render_sidebar(session_state: session.SessionState) -> None:
    """Render the sidebar and store its view in the session.

    If the URL parameters define no valid problem, restore the last valid ones and rerun.
    """
    try:
        with st.sidebar:
            st.session_state.view = choose_view()
    except TooFewClassesError:
        raise
    except InputError as error:
        session.add_notice(str(error))
        lesson_params = {
            name: value
            for name, value in session_state.query_params.items()
            if name in LESSON_PARAMS
        }
        session_state.query_params = st.session_state.pop("last_good", {}) | lesson_params
        st.rerun()
    st.session_state.last_good = dict(session_state.query_params)


def _run_page(page: st.Page) -> None:
    try:
        page.run()
    except RefitRequiredError as error:
        render_refit_notice(st.session_state.view, str(error))
    except InputError as error:
        st.error(text.escape_markdown(str(error)))
        st.button("Try again")
