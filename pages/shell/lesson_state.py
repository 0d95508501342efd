"""Lesson state in the dashboard: the student's progress, and the URL parameters of each part."""

from collections.abc import Mapping

import streamlit as st

from ensemble_core.datasets.catalog import get_catalog
from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list, truncate_middle
from ensemble_core.lessons.fact import LessonContext
from ensemble_core.lessons.lesson import AFTER, BEFORE, Lesson, Question, Step
from ensemble_core.lessons.library import LessonLibrary, load_library, make_lesson_name
from ensemble_core.lessons.progress import (
    Progress,
    decode_progress,
    parse_records,
    serialize_records,
)
from ensemble_core.lessons.validation import DashboardSchema
from ensemble_core.training.parameters import MAX_DEPTH, N_ESTIMATORS
from pages.sidebar.dataset import get_file_params
from pages.sidebar.links import report_unused_params
from pages.sidebar.view import choose_view, make_view
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change
from pages.state.upload_state import get_upload_state
from pages.state.uploads import UPLOAD
from pages.state.url_parameters import DATA_PARAMS, KNOWN_PARAMS, LESSON_PARAMS, MODEL_PARAMS
from pages.widgets import navigation

INVALID_LESSON_MESSAGE = (
    "This lesson's file has a fault, which the Lessons page names. Your answers are kept."
)
_ADVANCED_MODEL_PARAMETERS = MODEL_PARAMS - {url.MODEL, N_ESTIMATORS.name, MAX_DEPTH.name}


def _validate_query_params(query_params: Mapping[str, str]) -> None:
    """Raise InputError if `query_params` select an upload, or would cause a notice in a link."""
    if query_params[url.DATA] == UPLOAD:
        raise InputError("a lesson cannot name an upload. Write own_data = true instead.")
    if query_params[url.DATA] in get_catalog().pending_checks:
        return  # nobody waits for the file; the lesson is validated again once it has been read
    with session.headless_session(query_params) as session_state:
        choose_view()
        report_unused_params()
    if session_state.notices:
        raise InputError(
            f"as a link, its settings would get this notice: {session_state.notices[0]}"
        )


DASHBOARD = DashboardSchema(navigation.PAGES, KNOWN_PARAMS - LESSON_PARAMS, _validate_query_params)


def get_available_lessons() -> LessonLibrary:
    """Return the library of bundled and course lessons, validated against this dashboard."""
    return load_library(DASHBOARD)


def make_lesson_context(query_params: Mapping[str, str]) -> LessonContext:
    """Return the lesson context that `query_params` define, without rendering any widget."""
    view = make_view(query_params)
    selection = view.selection
    return LessonContext(
        view.problem,
        view.spec,
        view.plane,
        selection.feature_values,
        selection.origin_sample_index,
        query_params,
    )


def open_linked_lesson() -> None:
    """Open the lesson that the URL parameter `start` names, if it is present.

    Call this before the current page is resolved.
    """
    if url.START not in st.query_params:
        return
    session.drop_params(url.START)
    name = st.query_params[url.START]
    lesson_library = get_available_lessons()
    normalized_name = make_lesson_name(name)
    lessons = lesson_library.lessons
    if lesson := lessons.get(name) or lessons.get(normalized_name):
        _resume_from_link(lesson)
    elif normalized_name in lesson_library.invalid_names:
        session.add_notice(INVALID_LESSON_MESSAGE)
    else:
        session.add_notice(
            f"There is no lesson {truncate_middle(name)}. Choose from {format_list(lessons, 14)}."
        )
    session.update_url(session.get_session_state().query_params)


def _resume_from_link(lesson: Lesson) -> None:
    """Resume `lesson`, and add a notice that lists the link's parameters that it overrides."""
    session_state = session.get_session_state()
    link_params = {
        name: text
        for name, text in session_state.query_params.items()
        if name in session_state.unvalidated_names
    }
    resume_lesson(lesson)
    if ignored_names := [
        name
        for name in link_params
        if name not in LESSON_PARAMS and session_state.query_params.get(name) != link_params[name]
    ]:
        names = format_list(map(truncate_middle, ignored_names))
        session.add_notice(f"A lesson's file sets up its views, so ignored in the link: {names}.")


def resume_lesson(lesson: Lesson) -> None:
    """Open `lesson` at the part where the student's progress resumes."""
    open_part(lesson, read_lesson_progress(lesson).resume_index)


def open_part(lesson: Lesson, part_index: int, reset: bool = False) -> None:
    """Set the URL parameters for a part of `lesson` and switch to its page.

    Call this from a widget callback.

    Parameters
    ----------
    lesson : Lesson
        The lesson to open.
    part_index : int
        Index into `lesson.parts`. A question uses the setup of the last step.
    reset : bool, default=False
        If True, open a finished step with its change undone. Otherwise the change is applied.
    """
    part = lesson.parts[part_index]
    setup_part = lesson.steps[-1] if isinstance(part, Question) else part
    is_change_applied = part is not setup_part or (
        read_lesson_progress(lesson).completion_flags[part_index] and not reset
    )
    setup = lesson.build_view_settings(setup_part, data=get_own_data_params(lesson))[
        AFTER if is_change_applied else BEFORE
    ]
    session.reset_params(Change.LESSON_PART)
    # Otherwise a switch of model family would restore hyperparameters from before the lesson.
    st.session_state.pop("shelved", None)
    if isinstance(part, Step):
        st.session_state.more = not _ADVANCED_MODEL_PARAMETERS.isdisjoint(part.change)
    navigation.switch_page(
        setup_part.page, {**setup, url.LESSON: lesson.name, url.STEP: part_index + 1}
    )


def close_lesson() -> None:
    """Close the lesson panel and show any hidden controls. Progress is kept."""
    session.reset_params(Change.LESSON_CLOSE)


def get_own_data_params(lesson: Lesson) -> dict[str, str]:
    """Return the URL parameters of the student's data, or {} unless `lesson.own_data` is set."""
    query_params = session.get_session_state().query_params
    if not lesson.own_data:
        return {}
    if query_params.get(url.LESSON) != lesson.name:
        upload_state = get_upload_state()
        if query_params.get(url.DATA) != UPLOAD or not upload_state.find_upload(
            query_params.get(url.FILE)
        ):
            query_params = (
                get_file_params(upload_state.current.fingerprint) if upload_state.current else {}
            )
    return {name: value for name, value in query_params.items() if name in DATA_PARAMS}


def read_lesson_progress(lesson: Lesson) -> Progress:
    """Return the student's progress in `lesson`, from the `progress` URL parameter."""
    return decode_progress(lesson, _read_progress_records())


def save_progress(progress: Progress) -> None:
    """Write `progress` to the `progress` URL parameter, keeping that of other lessons."""
    session.set_params(
        {
            url.PROGRESS: serialize_records(
                _read_progress_records() | {progress.lesson.name: str(progress)}
            )
        }
    )


def restart_lesson(lesson: Lesson) -> None:
    """Erase the student's progress in `lesson` and open its first part."""
    save_progress(decode_progress(lesson, {}))
    open_part(lesson, 0)


def _read_progress_records() -> dict[str, str]:
    return session.read_param(url.PROGRESS, parse_records, serialize_records)
