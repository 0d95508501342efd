"""Evaluate a lesson's answers, claims and challenge goals against the live model."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache

from ensemble_core.errors import InputError
from ensemble_core.lessons.fact import LessonContext
from ensemble_core.lessons.fact_expressions import FactEvaluator
from ensemble_core.lessons.lesson import AFTER, BEFORE, NOW, Challenge, Goal, Lesson, Settings, Step
from ensemble_core.lessons.validation import iter_named_parts

ContextFactory = Callable[[Mapping[str, str]], LessonContext]


def make_fact_evaluator(
    view_settings: Mapping[str, Mapping[str, str]], make_context: ContextFactory
) -> FactEvaluator:
    """Return an evaluator for the views in `view_settings`. A view is fitted on first reference."""
    return FactEvaluator(cache(lambda name: make_context(view_settings[name])))


def get_correct_answer(step: Step, facts: FactEvaluator) -> str:
    """Return the fixed answer of `step`, or the first option whose `answer_when` is true.

    Raises
    ------
    InputError
        If no comparison in `answer_when` is true.
    """
    if step.answer:
        return step.answer
    for option, comparison in zip(step.options, step.answer_when, strict=True):
        if facts.is_satisfied(comparison):
            return option
    raise InputError("On this data none of the options is correct. Go on to the next step.")


def find_false_claims(step: Step, facts: FactEvaluator) -> list[str]:
    """Return each claim of `step` that is false, with the actual value."""
    return [
        f"{claim} ({facts.describe_comparison(claim)})"
        for claim in step.claims
        if not facts.is_satisfied(claim)
    ]


def evaluate_goal(goal: Goal, facts: FactEvaluator) -> list[tuple[bool, str]]:
    """Return (passed, description) for each check of `goal`.

    If the student's data, target, split or metric differs from the challenge's, return a single
    failure instead.
    """
    expected, actual = (facts.get_context(name).problem for name in (BEFORE, NOW))
    data_keys = {
        (p.table.digest, p.target, p.task, p.plan, p.splitter.description, p.weight_column)
        for p in (expected, actual)
    }
    if len(data_keys) > 1:
        return [(False, "this is not the challenge's data, target and split: press Reset")]
    if (expected.metric, expected.positive_index) != (actual.metric, actual.positive_index):
        return [(False, "this is not the challenge's metric: press Reset")]
    return [_evaluate_check(check, facts) for check in goal.checks]


def audit_lesson(
    lesson: Lesson, make_context: ContextFactory, data: Settings | None = None
) -> Iterator[str]:
    """Yield a message for each defect of `lesson` when it is run against fitted models.

    A defect is a false claim, an InputError, or a goal that passes at the start or fails with its
    solution. `data` holds the settings that select the student's own data, if any.
    """
    for location, part in iter_named_parts(lesson):
        try:
            if isinstance(part, Step):
                yield from (
                    f"{location}: {message}"
                    for message in _audit_step(lesson, part, make_context, data)
                )
            elif isinstance(part, Challenge):
                yield from (
                    f"{location}: {message}"
                    for message in _audit_challenge(lesson, part, make_context, data)
                )
        except InputError as error:
            yield f"{location}: {error}"


def _evaluate_check(check: str, facts: FactEvaluator) -> tuple[bool, str]:
    """Return (passed, description) for `check`, or (False, message) on InputError."""
    try:
        return facts.is_satisfied(check), facts.describe_comparison(check)
    except InputError as error:
        return False, str(error)


def _audit_step(
    lesson: Lesson, step: Step, make_context: ContextFactory, data: Settings | None
) -> Iterator[str]:
    """Yield the false claims for `step.change` and for each end of its accepted ranges.

    Raise InputError if the answer or a placeholder cannot be evaluated.
    """
    for change in [step.change, *step.boundary_changes]:
        facts = make_fact_evaluator(lesson.build_view_settings(step, change, data), make_context)
        facts.fill_placeholders(
            " ".join([step.ask, step.task, step.explain, get_correct_answer(step, facts)])
        )
        change_text = ", ".join(f"{name} = {value}" for name, value in change.items())
        yield from (
            f"false with {change_text}: {claim}" for claim in find_false_claims(step, facts)
        )


def _audit_challenge(
    lesson: Lesson, challenge: Challenge, make_context: ContextFactory, data: Settings | None
) -> Iterator[str]:
    def make_evaluator(change: Settings) -> FactEvaluator:
        """Return an evaluator whose `NOW` and `AFTER` views both have `change` applied."""
        view_settings = lesson.build_view_settings(challenge, change, data)
        return make_fact_evaluator(view_settings | {NOW: view_settings[AFTER]}, make_context)

    start_settings: Settings = {}
    for number, goal in enumerate(challenge.goals, 1):
        if all(passed for passed, _ in evaluate_goal(goal, make_evaluator(start_settings))):
            yield f"goal {number} is met before the student does anything."
        solution_evaluator = make_evaluator(start_settings := goal.solution)
        solution_evaluator.fill_placeholders(" ".join([goal.task, goal.hint, challenge.explain]))
        for passed, description in evaluate_goal(goal, solution_evaluator):
            if not passed:
                yield f"the solution of goal {number} fails: {description}."
