"""The claims and goals of the bundled lessons hold for the fitted models."""

from dataclasses import replace

import numpy as np
import pytest

from ensemble_core.analysis.prediction.regions import rasterize_regions
from ensemble_core.lessons.grading import audit_lesson, find_false_claims, make_fact_evaluator
from ensemble_core.lessons.library import load_bundled_lessons
from ensemble_core.lessons.validation import validate_lesson
from pages.shell.lesson_reachability import iter_reachability_errors
from pages.shell.lesson_state import DASHBOARD, make_lesson_context

LESSONS = load_bundled_lessons()
parametrize_by_lesson = pytest.mark.parametrize("lesson", LESSONS.values(), ids=LESSONS)


@parametrize_by_lesson
def test_bundled_lesson_is_valid_and_its_claims_hold(lesson):
    validate_lesson(lesson, DASHBOARD)
    assert all(step.claims or step.answer_when for step in lesson.steps)
    assert [*iter_reachability_errors(lesson), *audit_lesson(lesson, make_lesson_context)] == []


@parametrize_by_lesson
def test_claims_hold_across_accepted_range(lesson):
    for step in lesson.steps:
        for name, (low, high) in step.accept.items():
            if isinstance(low, float):  # a threshold, whose slider moves in steps of 0.01
                values = [index / 100 for index in range(round(100 * low), round(100 * high) + 1)]
            else:
                values = range(high, low - 1, -1 if high - low < 110 else -7)
            for value in values:
                facts = make_fact_evaluator(
                    lesson.build_view_settings(step, {name: value}), make_lesson_context
                )
                assert find_false_claims(step, facts) == [], (name, value)


def test_contest_lesson_reproduces_published_heart_lab_scores():
    lesson = LESSONS["contest"]
    facts = make_fact_evaluator(lesson.build_view_settings(lesson.steps[0]), make_lesson_context)
    scores = [f"{{{view}.train}} {{{view}.validation}}" for view in ("tree", "forest", "xgboost")]
    assert facts.fill_placeholders(" ".join(scores)) == "0.8665 0.8696 0.9305 0.8913 0.9319 0.8533"
    assert facts.fill_placeholders("{xgboost.trees} of {xgboost.trees_grown}") == "18 of 28"


def test_bagging_and_boosting_steps_select_training_row():
    for lesson in LESSONS["bags"], LESSONS["boosting"]:
        for step in lesson.steps:
            if step.page == "bagging" or "round" in step.change:
                context = make_lesson_context(lesson.build_view_settings(step)["before"])
                assert context.sample_index < context.problem.n_train, step.ask


def test_first_challenge_initially_predicts_both_classes():
    lesson = LESSONS["splits"]
    context = make_lesson_context(lesson.build_view_settings(lesson.challenge)["before"])
    assert set(np.unique(rasterize_regions(context.model, context.plane).prediction)) == {0, 1}


def test_audit_reports_false_claims_and_trivial_or_impossible_goals():
    lesson = LESSONS["splits"]
    step = replace(lesson.steps[-1], claims=("after.leaves > before.leaves",))
    goal = lesson.challenge.goals[0]
    goals = replace(goal, checks=("now.train > 0",)), replace(goal, checks=("now.train > 1",))
    invalid_lesson = replace(
        lesson, steps=(step,), challenge=replace(lesson.challenge, goals=goals)
    )
    claim_error, trivial_goal_error, impossible_goal_error = audit_lesson(
        invalid_lesson, make_lesson_context
    )
    assert "(leaves 22, expected above 102)" in claim_error
    assert "goal 1 is met before" in trivial_goal_error
    assert "solution of goal 2 fails" in impossible_goal_error
