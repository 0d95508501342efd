"""The lesson panel and the Lessons page."""

import re

import numpy as np
import pytest

from ensemble_core.config import APP_DIR
from ensemble_core.lessons.grading import make_fact_evaluator
from ensemble_core.lessons.lesson import serialize_settings
from ensemble_core.lessons.library import load_bundled_lessons
from ensemble_core.lessons.progress import decode_progress, format_summary, parse_records
from pages.shell.lesson_state import make_lesson_context

LESSONS = load_bundled_lessons()
parametrize_by_lesson = pytest.mark.parametrize("lesson", LESSONS.values(), ids=LESSONS)
# Facts in a step's explanation whose values the page must also show.
FACTS_SHOWN_ON_PAGE = {
    "validation",
    "out_of_bag",
    "disagreement",
    "tree_disagreement",
    "average_error",
}
FACTS_SHOWN_ON_PAGE |= {"fit_error", "lowest_answer", "mean"}
PAGES_WITH_SCORES = {"boundary", "compare"}


def get_panel_text(dashboard):
    return dashboard.text.partition(" · ")[0] if dashboard.settings.get("lesson") else ""


def click_button(dashboard, label):
    next(button for button in dashboard.app.button if button.label == label).click()
    dashboard.run()
    return dashboard


def choose_option(dashboard, part, option):
    dashboard.app.button(key=f"option-{list(part.options).index(option)}").click()
    return dashboard.run()


def set_controls(dashboard, change):
    """Apply `change` through the widgets, which proves that the controls offer its values."""
    for name, text in serialize_settings(change).items():
        if name == "point":
            for field, level in re.findall(r"(\d+):(\d+)", text):
                dashboard.app.selectbox(key=f"field-{field}-True").set_value(int(level))
                dashboard.run()
        else:
            is_text = isinstance(dashboard.app.get_by_key(f"control-{name}").value, str)
            dashboard.set(name, text if is_text else change[name])


def read_progress(dashboard, lesson):
    return decode_progress(lesson, parse_records(dashboard.settings.get("progress", "")))


def iter_completed_steps(dashboard, lesson):
    for index, step in enumerate(lesson.steps):
        dashboard.page = step.page
        assert "Predict." in dashboard.text
        assert (dashboard.figures or step.page == "data") and not dashboard.alerts
        assert "Now try it." in choose_option(dashboard, step, step.answer or step.options[0]).text
        assert not read_progress(dashboard, lesson).completion_flags[index]
        set_controls(dashboard, step.change)
        assert read_progress(dashboard, lesson).completion_flags[index]
        assert not re.search("not so here|other settings too|[{}]", get_panel_text(dashboard))
        assert not dashboard.alerts
        yield step
        click_button(dashboard, "Next")


@parametrize_by_lesson
def test_lesson_can_be_completed_through_widgets(lesson, open_page):
    dashboard = open_page("lessons", start=lesson.name)
    for step in iter_completed_steps(dashboard, lesson):
        assert ("Right:" in dashboard.text) or step.answer_when
        facts, page_text = (
            make_fact_evaluator(lesson.build_view_settings(step), make_lesson_context),
            dashboard.text.partition(" · ")[2],
        )
        for placeholder, fact in re.findall(r"(\{after\.(\w+)[^}]*\})", step.explain):
            if fact in FACTS_SHOWN_ON_PAGE and (
                fact != "validation" or step.page in PAGES_WITH_SCORES
            ):
                value, page_content = (
                    facts.fill_placeholders(placeholder),
                    page_text + str(dashboard.figures),
                )
                page_numbers = [float(n) for n in re.findall(r"-?\d+\.\d+", page_content)]
                assert (
                    value in page_content or min(abs(np.array(page_numbers) - float(value))) < 6e-4
                )
    for question in lesson.questions:
        wrong_option = next(option for option in question.options if option != question.answer)
        choose_option(dashboard, question, wrong_option)
        assert question.options[wrong_option] in dashboard.text
        assert question.options[question.answer] in dashboard.text
        click_button(dashboard, "Next")
    dashboard.page = lesson.challenge.page
    for met_count, goal in enumerate(lesson.challenge.goals):
        assert "✗" in dashboard.text
        assert read_progress(dashboard, lesson).goals_met == met_count
        dashboard.put(**serialize_settings(goal.solution))
    assert "Challenge passed." in dashboard.text
    assert f"{lesson.minutes} minutes. Finished;" in click_button(dashboard, "Finish").text


def test_contest_step_shows_pinned_models(open_page):
    lesson = LESSONS["contest"]
    dashboard = open_page("compare", **lesson.build_view_settings(lesson.steps[3])["before"])
    assert all(f"Pin {number}" in str(dashboard.figures) for number in (1, 2, 3))


def test_challenge_rejects_other_data_and_out_of_order_goals(open_page):
    lesson = LESSONS["splits"]
    challenge_settings = {"lesson": "splits", "step": len(lesson.parts), "model": "decision_tree"}
    for data_settings in ({"data": "wine"}, {"data": "heart", "split_seed": 1}):
        assert "not the challenge's data" in open_page(**challenge_settings, **data_settings).text
    dashboard = open_page(**challenge_settings, data="heart", ccp_alpha=0.005)
    assert read_progress(dashboard, lesson).goals_met == 0


def test_progress_survives_reload_and_switching_data_or_lesson(open_page):
    first, second = LESSONS["splits"], LESSONS["votes"]
    dashboard = choose_option(open_page("tree", start="splits"), first.steps[0], "Face")
    click_button(dashboard, "Do it for me").set("data", "wine").visit("lessons")
    dashboard.app.button(key="open-votes").click()
    dashboard.run().page = "votes"
    choose_option(dashboard, second.steps[0], "Heart disease")
    reloaded = open_page("votes", **dashboard.settings)
    assert (reloaded.text, reloaded.alerts) == (dashboard.text, "")
    summary = format_summary(read_progress(reloaded, lesson) for lesson in LESSONS.values())
    assert "How a tree chooses: 1 of 8 done; 0 of 1 answers right" in summary
    assert summary.index("… stands for a value") < summary.index("there are … rules")
    assert 'Chose "Face": wrong. The answer: Whiskers' in summary
    assert 'Chose "Heart disease": not tried yet.' in summary
    reloaded.visit("lessons").app.button(key="open-splits").click()
    assert reloaded.run().settings["step"] == "2"


def test_unrelated_change_shows_warning_until_reset(open_page):
    lesson = LESSONS["variance"]
    dashboard = choose_option(open_page(start="variance"), lesson.steps[0], "Training")
    assert "other settings too" in dashboard.put(max_depth="none", min_samples_leaf=9).text
    assert "Now try it." in click_button(dashboard, "Reset").text
    assert "min_samples_leaf" not in dashboard.settings
    assert "This step is on the Tree page" in open_page("votes", lesson="splits").text
    assert "Now try it." not in click_button(dashboard, "Close").text


@pytest.mark.parametrize(
    "settings", [{"lesson": "gone"}, {"start": "gone"}, {"lesson": "splits", "step": 99}]
)
def test_invalid_lesson_parameter_shows_notice(open_page, settings):
    dashboard = open_page(n_estimators=3, **settings)
    assert str(list(settings.values())[-1]) in dashboard.alerts
    assert dashboard.figures


@pytest.mark.parametrize(
    ("name", "index", "other_settings"),
    [("forest", 1, {"tree": 4}), ("variance", 3, {"curve_degree": 15}), ("votes", 0, {"row": 1})],
)
def test_page_control_that_changes_referenced_fact_shows_warning(
    open_page, name, index, other_settings
):
    lesson = LESSONS[name]
    step = lesson.steps[index]
    dashboard = open_page(
        step.page, **lesson.build_view_settings(step)["after"], lesson=name, step=index + 1
    )
    assert "other settings too" not in choose_option(dashboard, step, step.answer).text
    assert "other settings too" not in dashboard.put(data_section="reading").text
    assert "other settings too" in dashboard.put(**other_settings).text


def test_finished_step_keeps_explanation_after_section_change(open_page):
    step = LESSONS["own-data"].steps[0]
    dashboard = choose_option(open_page("data", start="own-data"), step, "More")
    assert "Now try it." in dashboard.set("data_section", "columns").text
    dashboard.set("data_section", "one_hot")
    assert "The trees get" in dashboard.set("data_section", "reading").text


def test_start_link_lists_ignored_parameters(open_page):
    assert "ignored in the link: hide" in open_page("tree", start="splits", hide="data").alerts


@pytest.mark.parametrize("record", ["splits.f1xxxxxxxxxxxx0", "splits.a10", "splits.a", "%%"])
def test_invalid_progress_record_counts_as_not_started(open_page, record):
    assert open_page("lessons", progress=record).text.count("Not started") == len(LESSONS)


@pytest.mark.parametrize("target", ["{n}.5", "<b>kind</b> {parity}"])
def test_own_data_lesson_uses_upload_in_every_step(open_page, target):
    rows = [f"{n * 7 % 31},c{n % 3},{target.format(n=n * 7 % 31, parity=n % 2)}" for n in range(90)]
    content = "\n".join(["size,group,**outcome**", *rows]).encode()
    lesson = LESSONS["own-data"]
    dashboard = open_page("data", start=lesson.name).upload("mine.csv", content)
    assert "we predict **outcome** from 2 features" in dashboard.text
    for _ in iter_completed_steps(dashboard, lesson):
        assert dashboard.view.source.table.name == "mine.csv"
    assert "outcome" not in str(dashboard.settings)


def test_own_data_lesson_restores_earlier_upload_and_target(open_page):
    content = "\n".join(["a,b,c", *(f"{n % 2},{n % 7},{n % 3}" for n in range(40))]).encode()
    dashboard = open_page(n_estimators=3).upload("mine.csv", content).set("target", "1")
    dashboard.set("data", "wine").visit("lessons").app.button(key="open-own-data").click()
    assert "we predict a from 2 features" in dashboard.run().text


def test_documented_example_lesson_passes_audit(tmp_path, monkeypatch, open_page):
    documentation = (APP_DIR / "docs" / "teaching.md").read_text(encoding="utf-8")
    (tmp_path / "depth.toml").write_text(
        re.findall(r"```toml\n(format.*?)```", documentation, re.S)[0]
    )
    monkeypatch.setenv("ENSEMBLE_COURSE", str(tmp_path))
    dashboard = open_page("lessons").click("For teachers")
    assert not dashboard.alerts
    assert "0 faults." in dashboard.text
