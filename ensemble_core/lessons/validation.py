"""Validate a lesson file without fitting a model."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from ensemble_core.datasets.catalog import RESERVED_NAMES, Dataset, get_datasets
from ensemble_core.errors import InputError
from ensemble_core.lessons.fact_expressions import parse_comparison, parse_placeholders
from ensemble_core.lessons.lesson import (
    AFTER,
    BEFORE,
    NOW,
    Challenge,
    Lesson,
    Question,
    Settings,
    Step,
)
from ensemble_core.training.families import FAMILIES, ModelFamily
from ensemble_core.validation.toml_files import validate_name

MAX_OPTIONS = 6
MAX_GOALS = 9
MAX_PARTS = 60


@dataclass(frozen=True)
class DashboardSchema:
    """The pages and URL parameters that a lesson can use."""

    pages: tuple[str, ...]
    settings: frozenset[str]
    validate_values: Callable[[Mapping[str, str]], None]  # raises InputError


def validate_lesson(lesson: Lesson, schema: DashboardSchema) -> None:
    """Raise `InputError`, naming the part, if `lesson` is inconsistent or violates `schema`."""
    _require(lesson.steps, "a lesson needs at least one step.")
    _require(
        len(lesson.parts) <= MAX_PARTS, f"a lesson holds at most {MAX_PARTS} parts. Split it up."
    )
    _require("data" in lesson.settings, 'settings must name a data set, such as data = "iris".')
    _require(not {BEFORE, AFTER, NOW} & {*lesson.views}, "a view cannot be before, after or now.")
    _validate_setting_names([lesson.settings, *lesson.views.values()], schema)
    for location, part in iter_named_parts(lesson):
        with _prefix_errors(location):
            if isinstance(part, Question):
                _validate_options(part)
                continue
            validate_name(part.page, schema.pages, "there is no page")
            if isinstance(part, Step):
                _validate_step(lesson, part, schema)
            else:
                _validate_challenge(lesson, part, schema)


def iter_named_parts(lesson: Lesson) -> Iterator[tuple[str, Step | Question | Challenge]]:
    """Yield (location, part) for each part of `lesson`, with a location such as "step 2"."""
    yield from ((f"step {number}", step) for number, step in enumerate(lesson.steps, 1))
    yield from (
        (f"question {number}", question) for number, question in enumerate(lesson.questions, 1)
    )
    if lesson.challenge:
        yield "challenge", lesson.challenge


def _validate_step(lesson: Lesson, step: Step, schema: DashboardSchema) -> None:
    _validate_options(step)
    _validate_setting_names([step.settings, step.change], schema)
    _require(step.change, "change must hold the setting that the student changes.")
    for name, bounds in step.accept.items():
        expected = step.change.get(name, "")
        is_valid = (
            not isinstance(expected, str)
            and len(bounds) == 2
            and bounds[0] <= expected <= bounds[1]
        )
        _require(is_valid, f"accept.{name} must be [lowest, highest], around its number in change.")
    view_settings = lesson.build_view_settings(step)
    _require(
        not step.match_change(view_settings[BEFORE]), "change is already made when the step opens."
    )
    texts = (step.ask, step.task, step.explain)
    comparisons = (*step.claims, *step.answer_when)
    for view in {BEFORE, AFTER} | _collect_referenced_views(texts, comparisons, view_settings):
        schema.validate_values(view_settings[view])


def _validate_challenge(lesson: Lesson, challenge: Challenge, schema: DashboardSchema) -> None:
    goals = challenge.goals
    view_settings = lesson.build_view_settings(challenge)
    _require(0 < len(goals) <= MAX_GOALS, f"it needs from 1 to {MAX_GOALS} goals.")
    _require(all(goal.checks for goal in goals), "every goal needs a check.")
    _validate_setting_names([challenge.settings, *(goal.solution for goal in goals)], schema)
    texts = [challenge.explain, *(text for goal in goals for text in (goal.task, goal.hint))]
    checks = [check for goal in goals for check in goal.checks]
    referenced = _collect_referenced_views(texts, checks, {*view_settings, NOW} - {AFTER})
    for view in {BEFORE} | (referenced - {NOW}):
        schema.validate_values(view_settings[view])
    for goal in goals:
        schema.validate_values(lesson.build_view_settings(challenge, goal.solution)[AFTER])


def _validate_options(part: Step | Question) -> None:
    options = list(part.options)
    is_usable = 2 <= len(set(options)) == len(options) <= MAX_OPTIONS
    _require(is_usable, f"it needs from 2 to {MAX_OPTIONS} different options.")
    static_texts = (
        [*options, part.ask, *part.options.values()] if isinstance(part, Question) else options
    )
    _require(
        not any(map(parse_placeholders, static_texts)),
        "options and questions cannot hold placeholders.",
    )
    if isinstance(part, Step) and part.answer_when:
        is_valid = not part.answer and len(part.answer_when) == len(options)
        _require(is_valid, "answer_when replaces answer, with a comparison for each option.")
    else:
        validate_name(part.answer, options, "answer: there is no option")


def _validate_setting_names(groups: Iterable[Settings], schema: DashboardSchema) -> None:
    for settings in groups:
        for name in settings:
            validate_name(name, sorted(schema.settings), "there is no setting")
        if settings.get("data") not in (None, *RESERVED_NAMES):
            _validate_choice("data", str(settings["data"]), get_datasets())
        if "model" in settings:
            _validate_choice("model", str(settings["model"]), FAMILIES)


def _validate_choice(
    setting: str, value: str, choices: Mapping[str, Dataset | ModelFamily]
) -> None:
    """Require a key of `choices`, and suggest the key if `value` is its menu label."""
    names = {choice.label.casefold(): name for name, choice in choices.items()}
    if value not in choices and (name := names.get(value.casefold())):
        raise InputError(f"'{value}' is a label. Write {setting} = \"{name}\".")
    validate_name(value, choices, f"there is no {setting}")


def _collect_referenced_views(
    texts: Iterable[str], comparisons: Iterable[str], known_views: Collection[str]
) -> set[str]:
    references = [reference for text in texts for reference in parse_placeholders(text)]
    references += [
        reference for text in comparisons for reference in parse_comparison(text).references
    ]
    for reference in references:
        validate_name(reference.view, sorted(known_views), "there is no view")
    return {reference.view for reference in references}


def _require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


@contextmanager
def _prefix_errors(location: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from None
