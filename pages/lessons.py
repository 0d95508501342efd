"""Lessons page: each lesson with the student's progress, and errors in the course directory."""

from functools import partial

import streamlit as st

from ensemble_core.datasets.catalog import get_catalog
from ensemble_core.datasets.course_directory import get_course_directory_errors
from ensemble_core.formatting.text import format_count
from ensemble_core.lessons.grading import audit_lesson
from ensemble_core.lessons.library import load_bundled_lessons
from ensemble_core.lessons.progress import format_summary
from pages.shell import lesson_state
from pages.shell.lesson_reachability import iter_reachability_errors
from pages.state import url_parameters as url
from pages.widgets import text
from pages.widgets.downloads import render_download_button

CARDS_PER_ROW = 2

library = lesson_state.get_available_lessons()
dataset_catalog = get_catalog()
all_progress = [lesson_state.read_lesson_progress(lesson) for lesson in library.lessons.values()]

with st.container(horizontal=True, vertical_alignment="center"):
    text.render_sentence(
        "Predict, change one thing on the live page, and read why. "
        "To go on another day, bookmark this page: its address holds your progress."
    )
    render_download_button(
        "Download summary", "lesson-summary.txt", partial(format_summary, all_progress)
    )

for error_message in (
    *get_course_directory_errors(),
    *dataset_catalog.errors,
    *library.error_messages,
):
    st.warning(text.escape_markdown(f"Course directory, not loaded: {error_message}"))
for note in dataset_catalog.notes:
    st.warning(text.escape_markdown(f"Course directory: {note}"))

for row_start in range(0, len(all_progress), CARDS_PER_ROW):
    cards = zip(st.columns(CARDS_PER_ROW), all_progress[row_start:], strict=False)
    for lesson_number, (card, progress) in enumerate(cards, row_start + 1):
        lesson = progress.lesson
        is_finished = all(progress.completion_flags)
        with card.container(border=True, height="stretch"):
            text.render_heading(f"{lesson_number}. {lesson.title}")
            text.render_caption(lesson.summary)
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button(
                    "Review" if is_finished else "Continue" if progress.is_started else "Start",
                    f"open-{lesson.name}",
                    on_click=lesson_state.resume_lesson,
                    args=(lesson,),
                    type="secondary" if is_finished else "primary",
                )
                text.render_caption(
                    f"{format_count(lesson.minutes, 'minute')}. {progress.description}."
                )
                if progress.is_started:
                    with st.popover("Start again", type="tertiary"):
                        text.render_sentence(
                            "This erases your answers in this lesson, with no undo."
                        )
                        st.button(
                            "Erase my answers",
                            f"restart-{lesson.name}",
                            on_click=lesson_state.restart_lesson,
                            args=(lesson,),
                        )

course_lessons = [
    lesson for name, lesson in library.lessons.items() if name not in load_bundled_lessons()
]
if course_lessons and st.button("For teachers: check the course's claims and challenges"):
    for lesson in course_lessons:
        findings = [
            *iter_reachability_errors(lesson),
            *audit_lesson(lesson, lesson_state.make_lesson_context),
        ]
        text.render_sentence(f"{lesson.title}: {format_count(len(findings), 'fault')}.")
        text.render_caption(f"Its link ends in /?{url.START}={lesson.name}")
        text.render_notes(findings)
