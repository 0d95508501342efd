"""The panel above the page while a lesson is open. The page itself illustrates the lesson."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from html import escape

import streamlit as st

from ensemble_core.charts.base.chart import Chart
from ensemble_core.errors import InputError
from ensemble_core.lessons.fact_expressions import FactEvaluator
from ensemble_core.lessons.grading import (
    evaluate_goal,
    find_false_claims,
    get_correct_answer,
    make_fact_evaluator,
)
from ensemble_core.lessons.lesson import (
    AFTER,
    BEFORE,
    NOW,
    Challenge,
    Lesson,
    Question,
    Step,
)
from ensemble_core.lessons.progress import Progress, Response
from pages.shell import lesson_state
from pages.sidebar.view import get_current_view
from pages.state import session
from pages.state import url_parameters as url
from pages.state.url_parameters import LESSON_PARAMS
from pages.widgets import controls, navigation, text

_HIGHLIGHT_CSS = "outline: 2px solid #e69f00; outline-offset: 3px; border-radius: 0.3rem;"
_PANEL_HEIGHT = 78  # pixels, with three lines of text


def render_lesson_panel(page: str) -> None:
    """Render the current part of the open lesson, if any. `page` is the current page's name."""
    if url.LESSON not in session.get_session_state().query_params:
        return
    library = lesson_state.get_available_lessons()
    if session.get_session_state().query_params[url.LESSON] in library.invalid_names:
        with st.container(key="lesson", horizontal=True):
            text.render_notes([lesson_state.INVALID_LESSON_MESSAGE])
            st.button("Try again")
            st.button("Close", on_click=lesson_state.close_lesson, type="tertiary")
        return
    lesson = session.read_param(url.LESSON, library.lessons.__getitem__, _serialize_lesson)
    if lesson is None:
        return
    part_index = session.read_param(url.STEP.resolve(high=len(lesson.parts))) - 1
    progress = lesson_state.read_lesson_progress(lesson)
    part = lesson.parts[part_index]
    panel = st.container(key="lesson", horizontal=True)
    with panel.container():
        try:
            if isinstance(part, Step):
                _render_step(progress, part_index, part)
            elif isinstance(part, Question):
                _render_question(progress, part_index, part)
            else:
                _render_challenge(progress, part)
        except InputError as error:
            text.render_notes([str(error)])
        if (
            isinstance(part, Step)
            and part.page != page
            and not progress.completion_flags[part_index]
        ):
            text.render_notes(
                [f"This step is on the {part.page.capitalize()} page. Reset goes there."]
            )
    with panel.container(width=215):
        _render_navigation(lesson, part_index)


def get_lesson_panel_height() -> int:
    """Return the height of the lesson panel in pixels, or 0 if no lesson is open."""
    return _PANEL_HEIGHT if url.LESSON in session.get_session_state().query_params else 0


def shrink_for_lesson_panel(chart: Chart, fraction: float = 1) -> Chart:
    """Return a copy of `chart` that is shorter by `fraction` of the lesson panel's height.

    This keeps the page within the screen while a lesson is open.
    """
    layout = chart.figure["layout"]
    shrunk_layout = layout | {
        "height": layout["height"] - round(fraction * get_lesson_panel_height())
    }
    return replace(chart, figure=chart.figure | {"layout": shrunk_layout})


def _render_step(progress: Progress, part_index: int, step: Step) -> None:
    """Render a step in its current phase: prediction, task or explanation."""
    lesson = progress.lesson
    response = progress.responses[part_index]
    query_params = session.get_session_state().query_params
    data_params = lesson_state.get_own_data_params(lesson)
    applied_change = step.match_change(query_params)
    setups = lesson.build_view_settings(step, applied_change, data_params)
    # A finished step keeps its explanation while its parameters vary. Reset shows the task again.
    has_changed = any(query_params.get(name) != setups[BEFORE].get(name) for name in step.change)
    is_explained = applied_change is not None or (
        progress.completion_flags[part_index] and has_changed
    )
    facts = make_fact_evaluator(setups, lesson_state.make_lesson_context)
    if response is None:
        _render_message("Predict.", facts.fill_placeholders(step.ask))
        return _render_option_buttons(
            step.options,
            lambda option_index: lesson_state.save_progress(
                progress.with_response(part_index, Response(option_index))
            ),
        )
    chosen_option = step.options[response.option_index]
    if not is_explained:
        _render_message("Now try it.", facts.fill_placeholders(step.task))
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Do it for me", on_click=session.set_params, args=(step.change,))
            text.render_caption(f"Your prediction: {chosen_option}")
        return _highlight_controls(step.change)
    correct_option = get_correct_answer(step, facts)
    if applied_change is not None:
        lesson_state.save_progress(
            progress.with_response(
                part_index, replace(response, is_correct=chosen_option == correct_option)
            )
        )
    _render_message(
        _format_feedback(chosen_option == correct_option, correct_option),
        facts.fill_placeholders(step.explain),
    )
    warnings = [f"This is not so here: {claim}." for claim in find_false_claims(step, facts)]
    if _has_diverged_from_step(step, setups, facts):
        warnings.append("You changed other settings too. These numbers are for the step's own.")
    return text.render_notes(warnings)


def _has_diverged_from_step(
    step: Step, setups: dict[str, dict[str, str]], facts: FactEvaluator
) -> bool:
    """Return whether other parameter changes make the page differ from the step's explanation."""
    step_context = facts.get_context(AFTER)
    view = get_current_view()
    step_params = setups[AFTER]
    if (step_context.problem.key, step_context.spec.key) != (view.problem.key, view.spec.key):
        return True
    changed_params = {
        name: value
        for name, value in session.get_session_state().query_params.items()
        if name not in LESSON_PARAMS and value != step_params.get(name)
    }
    # Recomputing the facts for another `compare_repeats` takes many fits, so assume they differ.
    if not changed_params or url.COMPARE_REPEATS in changed_params:
        return bool(changed_params)
    changed_setups = {name: setups[name] | changed_params for name in (BEFORE, AFTER)}
    current_facts = make_fact_evaluator(setups | changed_setups, lesson_state.make_lesson_context)
    try:
        return current_facts.fill_placeholders(step.explain) != facts.fill_placeholders(
            step.explain
        )
    except InputError:
        return True


def _render_question(progress: Progress, part_index: int, question: Question) -> None:
    options = list(question.options)
    response = progress.responses[part_index]

    def save_response(option_index: int) -> None:
        lesson_state.save_progress(
            progress.with_response(
                part_index, Response(option_index, options[option_index] == question.answer)
            )
        )

    if response is None:
        _render_message("Question.", question.ask)
        return _render_option_buttons(options, save_response)
    chosen_option = options[response.option_index]
    text.render_caption(question.ask)
    if chosen_option == question.answer:
        return _render_message(
            _format_feedback(True, chosen_option), question.options[chosen_option]
        )
    _render_message(f"Not “{chosen_option}”.", question.options[chosen_option])
    return _render_message(f"The answer is “{question.answer}”.", question.options[question.answer])


def _render_challenge(progress: Progress, challenge: Challenge) -> None:
    """Record the goals that are now met, and render the first unmet goal or the explanation."""
    lesson = progress.lesson
    goals = challenge.goals
    setups = lesson.build_view_settings(challenge, data=lesson_state.get_own_data_params(lesson))
    facts = make_fact_evaluator(
        setups | {NOW: dict(session.get_session_state().query_params)},
        lesson_state.make_lesson_context,
    )
    for goal_index, goal in list(enumerate(goals))[progress.goals_met :]:
        check_results = evaluate_goal(goal, facts)
        if all(passed for passed, _ in check_results):
            lesson_state.save_progress(replace(progress, goals_met=goal_index + 1))
            continue
        _render_message(
            "Goal met. Next:" if goal_index else "Challenge.", facts.fill_placeholders(goal.task)
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            text.render_caption(
                " · ".join(
                    f"{'✓' if passed else '✗'} {description}"
                    for passed, description in check_results
                )
            )
            if goal.hint:
                with st.popover("Hint"):
                    text.render_sentence(facts.fill_placeholders(goal.hint))
        return
    _render_message("Challenge passed.", facts.fill_placeholders(challenge.explain))


def _render_navigation(lesson: Lesson, part_index: int) -> None:
    def finish_lesson() -> None:
        lesson_state.close_lesson()
        navigation.switch_page("lessons")

    def render_part_button(label: str, target_index: int, **widget_kwargs: bool | str) -> None:
        args = lesson, target_index, target_index == part_index
        st.button(label, on_click=lesson_state.open_part, args=args, **widget_kwargs)  # type: ignore[arg-type]

    text.render_caption(f"{lesson.title} · {part_index + 1}/{len(lesson.parts)}")
    button_type = (
        "primary"
        if lesson_state.read_lesson_progress(lesson).completion_flags[part_index]
        else "secondary"
    )
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        render_part_button("Back", part_index - 1, disabled=part_index == 0)
        if part_index + 1 < len(lesson.parts):
            render_part_button("Next", part_index + 1, type=button_type)
        else:
            st.button("Finish", on_click=finish_lesson, type=button_type)  # type: ignore[arg-type]
        render_part_button("Reset", part_index, type="tertiary")
        st.button("Close", on_click=lesson_state.close_lesson, type="tertiary")


def _render_option_buttons(options: Iterable[str], on_select: Callable[[int], None]) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        for index, option in enumerate(options):
            st.button(
                text.escape_markdown(option), f"option-{index}", on_click=on_select, args=(index,)
            )


def _render_message(bold_prefix: str, message: str) -> None:
    st.html(
        f'<p class="ee-lesson" role="status"><b>{escape(bold_prefix)}</b> {escape(message)}</p>'
    )


def _format_feedback(is_correct: bool, correct_option: str) -> str:
    return (
        f"Right: “{correct_option}”."
        if is_correct
        else f"Not quite. The answer is “{correct_option}”."
    )


def _highlight_controls(parameter_names: Iterable[str]) -> None:
    """Outline the widgets of the URL parameters in `parameter_names`."""
    selector = ", ".join(f".st-key-{controls.get_widget_key(name)}" for name in parameter_names)
    st.html(f"<style>{selector} {{ {_HIGHLIGHT_CSS} }}</style>")


def _serialize_lesson(lesson: Lesson | None) -> str:
    return lesson.name if lesson else ""
