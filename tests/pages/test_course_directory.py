"""Datasets and lessons in the course directory, which `ENSEMBLE_COURSE` names."""

from dataclasses import replace

import pytest

from ensemble_core.config import APP_DIR
from ensemble_core.datasets.catalog import get_catalog, get_datasets
from ensemble_core.lessons.lesson import Challenge, Goal
from ensemble_core.lessons.progress import (
    Progress,
    Response,
    decode_progress,
    format_summary,
    parse_records,
)
from pages.shell.lesson_state import get_available_lessons

PLANTS_CSV = "height;leaves;kind\n" + "".join(
    f"{n % 9},5;{n % 4};{'tall' if n % 9 > 4 else 'short'}\n" for n in range(50)
)
LESSON_TOML = """format = 1
title = "Plants *and* <b>trees</b>"
[settings]
data = "plants"
model = "decision_tree"
max_depth = 1
[[steps]]
page = "boundary"
ask = "It scores {before.train}. And deeper?"
options = ["Better", "The same"]
answer = "The same"
task = "Set Max depth to 3."
change = { max_depth = 3 }
explain = "Still {after.train}."
claims = ["after.train == before.train"]
"""


@pytest.fixture
def course_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("ENSEMBLE_COURSE", str(tmp_path))
    (tmp_path / "plants.csv").write_text(PLANTS_CSV)
    return tmp_path


def test_course_files_reload_without_restart(course_directory, open_page):
    dashboard = open_page(data="plants", n_estimators=3)
    assert dashboard.view.problem.classes == ("short", "tall")
    (course_directory / "plants.csv").write_text(PLANTS_CSV.replace("tall", "towering"))
    (course_directory / "more").mkdir()
    (course_directory / "more" / "heart.csv").write_text(PLANTS_CSV)
    (course_directory / "README.txt").write_text("Notes for the teacher")
    assert dashboard.run().view.problem.classes == ("short", "towering")
    assert dashboard.set("data", "heart.csv").view.problem.target == "kind"
    assert get_datasets()["heart"].target == "HeartDisease"
    assert get_catalog().errors == ()


def test_catalog_entry_sets_dataset_defaults(course_directory, open_page):
    entry = '[plants]\nlabel = "Our plants"\ntarget = "height"\ntrain_size = 0.5\nseed = 3'
    (course_directory / "catalog.toml").write_text(entry, encoding="utf-8-sig")
    problem = open_page(data="plants", n_estimators=3).view.problem
    assert (problem.target, problem.n_train, problem.plan.seed) == ("height", 25, 3)
    assert [dataset.label for dataset in get_datasets().values() if dataset.version] == [
        "Our plants"
    ]


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("empty.csv", "", "empty.csv: "),
        ("same.csv", "a,b\n1,x\n1,x\n", "same.csv: No column can be predicted"),
        ("catalog.toml", "[plants", "catalog.toml: It is not valid TOML"),
        ("catalog.toml", '[plants]\ntaget = "kind"', "no key 'taget'. Did you mean target?"),
        ("catalog.toml", '[plants]\nseed = "one"', "[plants]: seed must be a whole number."),
        ("catalog.toml", '[plants]\ntarget = "age"', "[plants]: plants.csv: The table has no"),
        ("catalog.toml", '[plants]\naxes = ["age"]', "there is no feature 'age'"),
        ("catalog.toml", '[x]\nfile = "../plants.csv"', "there is no file '../plants.csv'"),
    ],
)
def test_invalid_data_file_is_reported_and_others_load(
    course_directory, name, content, expected_message
):
    (course_directory / "good.csv").write_text(PLANTS_CSV)
    (course_directory / name).write_text(content)
    (error_message,) = get_catalog().errors
    assert expected_message in error_message
    assert {"good", "iris"} <= set(get_datasets())


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("format = 1", "format = 2", "format = 1"),
        ("[settings]", "[settings", "not valid TOML"),
        ("title =", "tag_migrations = {}\ntitle =", "no key 'tag_migrations'"),
        ("title", "titel", "no key 'titel'. Did you mean title?"),
        ('task = "Set Max depth to 3."', "", "steps 1: task is missing."),
        ('["Better", "The same"]', '"Better"', "options must be a list"),
        ('"boundary"', '"boundry"', "step 1: there is no page 'boundry'. Did you mean boundary?"),
        ("{ max_depth = 3 }", "{ max_dept = 3 }", "no setting 'max_dept'"),
        ("{ max_depth = 3 }", "{ max_depth = -3 }", "max_depth = -3 does not fit"),
        ("{ max_depth = 3 }", "{ max_depth = 1 }", "already made"),
        ("{ max_depth = 3 }", "{ learning_rate = 1 }", "Not for this model"),
        ('"plants"', '"trees"', "there is no data 'trees'. Choose from"),
        ('"plants"', '"Iris flowers"', 'is a label. Write data = "iris"'),
        ('"decision_tree"', '"decision tree"', 'Write model = "decision_tree"'),
        ('"Set Max depth to 3."', "“Set Max depth to 3.”", "not curly ones"),
        ('"plants"', '"upload"', "own_data = true"),
        ("{after.train}", "{after.trian}", "no fact 'trian'. Did you mean train?"),
        ("{after.train}", "{later.train}", "no view 'later'"),
        ("{after.train}", "{after.train.__class__}", "is not a placeholder"),
        ("{after.train}", "{after.train", "is unmatched"),
        ("== before.train", "== len('x')", "is not a comparison"),
        ("== before.train", "== before.model", "treats text as a number"),
        ('answer = "The same"', 'answer = "Worse"', "no option 'Worse'"),
    ],
)
def test_invalid_lesson_is_reported_and_others_load(course_directory, old, new, expected_message):
    (course_directory / "good.toml").write_text(LESSON_TOML)
    (course_directory / "bad.toml").write_text(LESSON_TOML.replace(old, new), encoding="utf-8")
    (error_message,) = get_available_lessons().error_messages
    assert error_message.startswith("bad.toml: ")
    assert expected_message in error_message
    assert "bad" not in get_available_lessons().lessons
    assert {"good", "splits"} <= set(get_available_lessons().lessons)


def test_course_lesson_runs_and_reports_false_claim(course_directory, open_page):
    (course_directory / "10 My plants.toml").write_text(LESSON_TOML.replace("==", ">"))
    (course_directory / "broken.toml").write_bytes(LESSON_TOML.encode("utf-16"))
    dashboard = open_page("lessons")
    assert "broken.toml: It is not UTF-8" in dashboard.alerts
    assert "Plants *and* <b>trees</b>: 1 fault." in dashboard.click("For teachers").text
    dashboard = open_page(start="my-plants").click("The same").set("max_depth", "3")
    assert "Still 1.0000. This is not so here: after.train > before.train" in dashboard.text


def test_missing_course_directory_is_reported(course_directory, monkeypatch, open_page):
    monkeypatch.setenv("ENSEMBLE_COURSE", str(course_directory / "elsewhere"))
    assert "the directory does not exist" in open_page("lessons").alerts


def test_file_names_with_spaces_prefixes_and_txt_suffix_load(course_directory, open_page):
    (course_directory / "Licence 3.csv").write_text(PLANTS_CSV)
    (course_directory / "LICENSE-data.txt").write_text("CC BY 4.0")
    (course_directory / "1 Licence Arbres.toml.txt").write_text(LESSON_TOML)
    (course_directory / "catalog.toml.txt").write_text('[plants]\ntarget = "height"')
    assert (get_catalog().errors, get_available_lessons().error_messages) == ((), ())
    assert "Licence 3" in get_datasets() and get_datasets()["plants"].target == "height"
    assert open_page(start="1 Licence Arbres").settings["lesson"] == "licence-arbres"
    assert "/?start=licence-arbres" in open_page("lessons").click("For teachers").text


def test_catalog_entry_with_bundled_name_shows_warning(course_directory, open_page):
    (course_directory / "catalog.toml").write_text('[heart]\nfile = "plants.csv"')
    assert "[heart]: that name is taken" in open_page("lessons").alerts
    assert "plants.csv" in get_datasets()


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ('tree_section = "Rules"', "no section 'Rules'. Did you mean rules?"),
        ("max_depth = 30", "cannot set max_depth = 30. The control offers 1, 2"),
    ],
)
def test_audit_reports_value_that_controls_do_not_offer(
    course_directory, open_page, change, expected_message
):
    (course_directory / "mine.toml").write_text(LESSON_TOML.replace("max_depth = 3", change))
    assert expected_message in open_page("lessons").click("For teachers").text


def test_unbounded_accept_range_includes_no_limit(course_directory, open_page):
    (course_directory / "mine.toml").write_text(LESSON_TOML + "accept = { max_depth = [3, inf] }")
    dashboard = open_page(start="mine").click("The same")
    assert "Now try it." in dashboard.set("max_depth", "2").text
    assert "Still 1.0000." in dashboard.set("max_depth", "none").text


def test_responses_survive_reordering_and_are_regraded(course_directory, open_page):
    def summarize_after_edit(lesson):
        (course_directory / "mine.toml").write_text(lesson)
        return format_summary([decode_progress(get_available_lessons().lessons["mine"], records)])

    (course_directory / "mine.toml").write_text(LESSON_TOML)
    dashboard = open_page(start="mine").click("The same").set("max_depth", "3")
    records = parse_records(dashboard.settings["progress"])
    swapped = LESSON_TOML.replace('"Better", "The same"', '"The same", "Better"')
    assert 'Chose "The same": right.' in summarize_after_edit(swapped)
    header, step = LESSON_TOML.split("[[steps]]")
    first = step.replace("And deeper?", "Is it enough?")
    summary = summarize_after_edit(f"{header}[[steps]]{first}[[steps]]{step}")
    assert summary.index("Not answered") < summary.index('Chose "The same": right.')
    corrected = LESSON_TOML.replace('answer = "The same"', 'answer = "Better"')
    assert 'Chose "The same": wrong.' in summarize_after_edit(corrected)
    assert "Not started" in summarize_after_edit(LESSON_TOML.replace("The same", "Worse"))


def test_invalid_edit_pauses_open_lesson_until_fixed(course_directory, open_page):
    (course_directory / "mine.toml").write_text(LESSON_TOML)
    dashboard = open_page(start="mine").click("The same")
    (course_directory / "mine.toml").write_text(LESSON_TOML.replace("title", "titel"))
    assert "file has a fault" in dashboard.run().text
    reloaded = open_page(**dashboard.settings)
    assert "file has a fault" in open_page(start="mine").alerts
    (course_directory / "mine.toml").write_text(LESSON_TOML)
    assert "Your prediction: The same" in reloaded.click("Try again").text


def test_progress_handles_duplicate_steps_edited_goals_and_reverted_edits(course_directory):
    (course_directory / "mine.toml").write_text(LESSON_TOML)
    base_lesson = get_available_lessons().lessons["mine"]
    first = base_lesson.steps[0]
    same_text_step = replace(first, settings={"data": "iris"}, answer="Better")
    goal = Goal("Prune it.", ("now.leaves <= 4",), {"max_depth": 2})
    lesson = replace(
        base_lesson, steps=(first, same_text_step), challenge=Challenge("tree", (goal,), "Done.")
    )
    progress = Progress(lesson, (Response(1, True), Response(0, True)), goals_met=1)

    def decode_after_edit(saved_progress, **edits):
        return decode_progress(replace(lesson, **edits), parse_records(f"mine{saved_progress}"))

    assert (
        decode_after_edit(progress, steps=(same_text_step, first)).responses
        == progress.responses[::-1]
    )
    edited_challenge = replace(
        lesson.challenge, goals=(replace(goal, checks=("now.leaves > 50",)), goal)
    )
    assert decode_after_edit(progress, challenge=edited_challenge).goals_met == 0
    mistyped = decode_after_edit(progress, steps=(replace(first, ask="It scroes?"), same_text_step))
    assert mistyped.responses[0] is None
    assert decode_after_edit(mistyped) == progress


def test_lesson_with_renamed_parameters_keeps_released_progress(course_directory, open_page):
    path = APP_DIR / "tests" / "lessons" / "released_course_lesson.toml"
    (course_directory / "metrics.toml").write_bytes(path.read_bytes())
    dashboard = open_page("lessons", progress="metrics~5attz0ksood1nmai61gyhuq1")
    assert not dashboard.alerts
    assert "Finished; 2 of 3 answers right" in dashboard.text
