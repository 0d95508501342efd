"""Serialize a student's progress compactly enough for a URL parameter.

"splits~k7qzm1d2xab-_bags~…" holds each lesson's name, then six characters for each response and
each goal met. The first five are a *tag*: a hash of the question and the chosen option, which
identifies both after the lesson file is edited. The last is the status: 1 for correct, 0 for
incorrect or - for not yet graded. `Lesson.tag_migrations` translates the tags of earlier releases.

Format 1, "splits.a1xxc-2", has two characters for each step and question in order (the option's
letter and the status, or xx), followed by the number of goals met.
"""

import hashlib
import json
import re
from base64 import b32encode
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, takewhile

from ensemble_core.lessons.fact_expressions import mask_placeholders
from ensemble_core.lessons.lesson import Lesson, Question, Step
from ensemble_core.lessons.validation import iter_named_parts

_OPTION_LETTERS = "abcdef"
_TAG_LENGTH = 5  # characters
_SUMMARY_HEADER = "Ensemble Explorer: lesson summary\n… stands for a value that the page showed."
_STATUS_CODES = {"1": True, "0": False, "-": None}
_RECORD = re.compile(
    rf"((?:[^\W_]|-)+)(~(?:[a-z2-7]{{{_TAG_LENGTH}}}[10-])*"
    rf"|\.(?:[{_OPTION_LETTERS}][10-]|xx)*[0-9])"
)


@dataclass(frozen=True)
class Response:
    """The student's response to one step or question."""

    option_index: int
    is_correct: bool | None = None  # None until the student has made the step's change


@dataclass(frozen=True)
class Progress:
    """The student's progress in one lesson. `str()` returns its serialized record."""

    lesson: Lesson
    responses: tuple[Response | None, ...]  # for each step, then each question
    goals_met: int = 0
    # Entries whose tags match nothing, kept in case a lesson edit is reverted.
    unmatched_entries: str = ""

    @property
    def completion_flags(self) -> list[bool]:
        """Whether each part of the lesson is complete."""
        done = [
            response is not None and response.is_correct is not None for response in self.responses
        ]
        challenge = self.lesson.challenge
        return [*done, self.goals_met >= len(challenge.goals)] if challenge else done

    @property
    def is_started(self) -> bool:
        """Whether the student has given a response or met a goal."""
        return any(self.responses) or self.goals_met > 0

    @property
    def resume_index(self) -> int:
        """Index of the first incomplete part, or 0 if all are complete."""
        return next((index for index, done in enumerate(self.completion_flags) if not done), 0)

    @property
    def description(self) -> str:
        """The number of completed parts and of correct answers, as text."""
        if not self.is_started:
            return "Not started"
        done = self.completion_flags
        graded = [
            response for response in self.responses if response and response.is_correct is not None
        ]
        state = "Finished" if all(done) else f"{sum(done)} of {len(done)} done"
        correct_count = sum(bool(response.is_correct) for response in graded)
        return f"{state}; {correct_count} of {len(graded)} answers right"

    def with_response(self, index: int, response: Response) -> Progress:
        """Return a copy with `response` recorded for the step or question at `index`."""
        return replace(
            self, responses=(*self.responses[:index], response, *self.responses[index + 1 :])
        )

    def __str__(self) -> str:
        codes = {status: code for code, status in _STATUS_CODES.items()}
        pairs = zip(self.responses, _iter_option_tags(self.lesson), strict=True)
        responses = (
            tags[response.option_index] + codes[response.is_correct]
            for response, tags in pairs
            if response
        )
        goals = (f"{tag}1" for tag in _compute_goal_tags(self.lesson)[: self.goals_met])
        return "".join(["~", *responses, *goals, self.unmatched_entries])


def parse_records(text: str) -> dict[str, str]:
    """Split serialized progress into records by lesson name; raise `ValueError` if malformed."""
    matches = [_RECORD.fullmatch(record) for record in text.split("_") if record]
    if not all(matches):
        raise ValueError(text)
    return {match[1]: match[2] for match in matches if match}


def serialize_records(records: Mapping[str, str]) -> str:
    """Join `records` into one URL value; the inverse of `parse_records`."""
    return "_".join(name + record for name, record in records.items())


def decode_progress(lesson: Lesson, records: Mapping[str, str]) -> Progress:
    """Decode the record of `lesson` in `records`.

    A question, option or goal that was edited after the record was saved counts as unanswered,
    unless `lesson.tag_migrations` has its tag.
    """
    record = records.get(lesson.name, "~")
    if record.startswith("."):
        record = str(_decode_format_1(lesson, record))
    entries = re.findall(f"(.{{{_TAG_LENGTH}}})(.)", record[1:])
    codes_by_tag = {lesson.tag_migrations.get(tag, tag): code for tag, code in entries}
    option_tags = list(_iter_option_tags(lesson))
    goal_tags = _compute_goal_tags(lesson)
    responses = (
        _decode_response(part, tags, codes_by_tag)
        for part, tags in zip(lesson.answerable_parts, option_tags, strict=True)
    )
    met_tags = list(takewhile(codes_by_tag.__contains__, goal_tags))
    matched_tags = {*met_tags, *chain(*option_tags)}
    unmatched = "".join(tag + code for tag, code in codes_by_tag.items() if tag not in matched_tags)
    return Progress(lesson, tuple(responses), len(met_tags), unmatched)


def compute_tag_migrations(old_lesson: Lesson, new_lesson: Lesson) -> dict[str, str]:
    """Map each tag of `old_lesson` that `new_lesson` lacks to the tag at the same index.

    Both lessons must have the same parts, options and goals, in the same order.
    """
    old_tags, new_tags = (
        [*chain(*_iter_option_tags(lesson)), *_compute_goal_tags(lesson)]
        for lesson in (old_lesson, new_lesson)
    )
    return {old: new for old, new in zip(old_tags, new_tags, strict=True) if old not in new_tags}


def _decode_response(
    part: Step | Question, tags: list[str], codes_by_tag: Mapping[str, str]
) -> Response | None:
    for option_index, (option, tag) in enumerate(zip(part.options, tags, strict=True)):
        if tag in codes_by_tag:
            status = _STATUS_CODES[codes_by_tag[tag]]
            # Regrade against a fixed answer, since the author may have corrected it.
            should_regrade = part.answer and status is not None
            return Response(option_index, option == part.answer if should_regrade else status)
    return None


def _iter_option_tags(lesson: Lesson) -> Iterator[list[str]]:
    """Yield the tags of the options of each step and question.

    A step's settings are hashed too, since two steps can have the same text. Any change to the
    hashed text invalidates saved progress.
    """
    seen: Counter[str] = Counter()
    for part in lesson.answerable_parts:
        step_settings = [part.settings, part.change] if isinstance(part, Step) else []
        identity = json.dumps([part.ask.casefold().split(), step_settings], sort_keys=True)
        seen[identity] += 1
        yield [_compute_tag(f"{identity} {seen[identity]} {option}") for option in part.options]


def _compute_goal_tags(lesson: Lesson) -> list[str]:
    goals = lesson.challenge.goals if lesson.challenge else ()
    return [_compute_tag(f"{number} {goal.checks}") for number, goal in enumerate(goals)]


def _compute_tag(text: str) -> str:
    return b32encode(hashlib.sha256(text.encode()).digest()).decode()[:_TAG_LENGTH].lower()


def _decode_format_1(lesson: Lesson, record: str) -> Progress:
    """Decode a format 1 record; one that no longer matches `lesson` gives empty progress."""
    responses = [
        Response(_OPTION_LETTERS.index(letter), _STATUS_CODES[code])
        if letter in _OPTION_LETTERS
        else None
        for letter, code in zip(record[1:-1:2], record[2::2], strict=False)
    ]
    pairs = zip(responses, lesson.answerable_parts, strict=False)
    if len(responses) != len(lesson.answerable_parts) or any(
        response and response.option_index >= len(part.options) for response, part in pairs
    ):
        return Progress(lesson, (None,) * len(lesson.answerable_parts))
    return Progress(lesson, tuple(responses), int(record[-1]))


def format_summary(progress_by_lesson: Iterable[Progress]) -> str:
    """Return a plain-text summary of the responses in each lesson, for saving or submission."""
    blocks = ["\n".join(_iter_summary_lines(progress)) for progress in progress_by_lesson]
    return "\n\n".join([_SUMMARY_HEADER, *blocks]) + "\n"


def _iter_summary_lines(progress: Progress) -> Iterator[str]:
    lesson = progress.lesson
    yield f"{lesson.title}: {progress.description}"
    if not progress.is_started:
        return
    locations = [location.capitalize() for location, _ in iter_named_parts(lesson)]
    for location, part, response in zip(
        locations, lesson.answerable_parts, progress.responses, strict=False
    ):
        yield f"  {location}. {mask_placeholders(part.ask)}"
        if response is None:
            yield "    Not answered."
            continue
        answer = f" The answer: {part.answer}" if part.answer else ""
        status_texts = {True: "right.", False: f"wrong.{answer}", None: "not tried yet."}
        option = list(part.options)[response.option_index]
        yield f'    Chose "{option}": {status_texts[response.is_correct]}'
    if challenge := lesson.challenge:
        yield f"  Challenge: {progress.goals_met} of {len(challenge.goals)} goals met."
