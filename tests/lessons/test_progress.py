"""Progress saved by release 7abffdc decodes to the same responses and goals.

That release encoded or decoded every record in `released_progress.json`. Do not regenerate it.
"""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from ensemble_core.lessons.library import load_bundled_lessons, read_lesson
from ensemble_core.lessons.progress import (
    Progress,
    Response,
    compute_tag_migrations,
    decode_progress,
    parse_records,
)

LESSONS = load_bundled_lessons()
RELEASED_CASES = json.loads(Path(__file__).with_name("released_progress.json").read_text())
COURSE_LESSON_PATH = Path(__file__).with_name("released_course_lesson.toml")
RELEASED_COURSE_RECORD = "metrics~5attz0ksood1nmai61gyhuq1"


def decode_record(lesson, record):
    return decode_progress(lesson, parse_records(record))


@pytest.mark.parametrize("format_name", ["format_1", "format_2"])
@pytest.mark.parametrize("case", RELEASED_CASES, ids=lambda case: case["format_1"])
def test_released_record_decodes_to_same_responses_and_goals(case, format_name):
    lesson = LESSONS[case["lesson"]]
    responses = tuple(Response(*fields) if fields else None for fields in case["responses"])
    expected = Progress(lesson, responses, case["goals_met"])
    progress = decode_record(lesson, case[format_name])
    assert progress == expected
    assert decode_record(lesson, f"{lesson.name}{progress}") == expected


@pytest.mark.parametrize("name", [name for name in LESSONS if name != "honest-scores"])
def test_released_records_cover_every_option_and_goal(name):
    lesson = LESSONS[name]
    cases = [case for case in RELEASED_CASES if case["lesson"] == name]
    for index, part in enumerate(lesson.answerable_parts):
        option_indices = {case["responses"][index][0] for case in cases if case["responses"][index]}
        assert option_indices == set(range(len(part.options)))
    assert {case["goals_met"] for case in cases} == set(range(len(lesson.challenge.goals) + 1))


@pytest.mark.parametrize("lesson", LESSONS.values(), ids=LESSONS)
def test_tag_migrations_map_obsolete_tags_to_current_tags(lesson):
    unmigrated_lesson = replace(lesson, tag_migrations={})
    for old_tag, new_tag in lesson.tag_migrations.items():
        assert not decode_record(unmigrated_lesson, f"{lesson.name}~{old_tag}1").is_started
        assert decode_record(unmigrated_lesson, f"{lesson.name}~{new_tag}1").is_started


@pytest.mark.parametrize(
    "record",
    [
        "splits~rsrje0kg3ue0dje6c0oogro0dnb420nsw5f0vouwb0je3om1ajhq31",
        "variance~i26ln0ez77z0bzrr50mac7v0c7mow0hffmi0mjjpe0x2gjx1",
        "bags~kqcpz0eejbu047jax0akuha0y76nn07a4dg0vhzjo1",
        "votes~znuvq0vt3d40vrkwm0upoib07t5cs0ast7404ljcb1k7iu41",
        "forest~ibqw20z5bmo0vezmy0epcc50hnhjs0a4agg0etoaz17c5oc1",
        "boosting~vtdgy0wdn7m0zfetc0hptcv0xabmn0nxbn30lqour1",
        "contest~qux5l0yxs6p0mpv2e02bb3z0qgy7x0gmhna06i5yu0c2wzt0tyvst1",
        "own-data~cxbbk0gxhvw075bcy0n3lmx0trfem07kxe20zlkhx1",
    ],
)
def test_finished_record_of_bundled_lesson_stays_finished(record):
    lesson = LESSONS[record.partition("~")[0]]
    assert all(decode_record(lesson, record).completion_flags)


def test_format_1_record_decodes_and_round_trips_through_format_2():
    lesson = LESSONS["splits"]
    progress = decode_record(lesson, "votes.xx0_splits.b1a1b-xxxxa1c01")
    responses = [
        (response.option_index, response.is_correct) if response else None
        for response in progress.responses
    ]
    assert responses == [(1, True), (0, True), (1, None), None, None, (0, True), (2, False)]
    assert progress.goals_met == 1
    assert decode_record(lesson, f"splits{progress}") == progress


def test_course_lesson_progress_survives_renamed_parameters():
    lesson = read_lesson(COURSE_LESSON_PATH, "metrics")
    expected = Progress(lesson, (Response(1, False), Response(1, True), Response(0, True)), 1)
    assert decode_record(lesson, RELEASED_COURSE_RECORD) == expected
    assert decode_record(lesson, f"metrics{expected}") == expected


def test_read_lesson_renames_parameters_but_not_options():
    lesson = read_lesson(COURSE_LESSON_PATH, "metrics")
    sweep_step, threshold_step = lesson.steps
    assert (sweep_step.settings, sweep_step.change) == ({"metric": "accuracy"}, {"metric": "f1"})
    assert threshold_step.settings == {
        "compare_section": "thresholds",
        "metric": "f1",
        "positive_class": 1,
        "hide": "metric",
    }
    assert threshold_step.accept == {"threshold": (0.1, 0.3)}
    assert lesson.challenge.settings == {"metric": "f1"}
    assert lesson.challenge.goals[0].solution == {"max_depth": 5, "metric": "f1"}
    assert list(lesson.questions[0].options) == ["sweep_metric", "compare_metric"]


def test_edited_course_step_is_unanswered_despite_tag_migrations(tmp_path):
    path = tmp_path / "metrics.toml"
    path.write_text(COURSE_LESSON_PATH.read_text().replace("the best depth", "the best tree"))
    progress = decode_record(read_lesson(path, "metrics"), RELEASED_COURSE_RECORD)
    assert progress.responses == (None, Response(1, True), Response(0, True))


def test_compute_tag_migrations_omits_tags_that_are_still_current():
    lesson = LESSONS["splits"]
    assert compute_tag_migrations(lesson, lesson) == {}
    assert compute_tag_migrations(lesson, replace(lesson, steps=lesson.steps[::-1])) == {}
