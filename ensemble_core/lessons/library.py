"""Load the available lessons: those in `data/lessons`, then those in the course directory."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ensemble_core.config import DATA_DIR
from ensemble_core.datasets.catalog import get_catalog
from ensemble_core.datasets.course_directory import CourseFile, list_course_files
from ensemble_core.errors import InputError
from ensemble_core.lessons.lesson import FORMAT_VERSION, Challenge, Goal, Lesson, Step
from ensemble_core.lessons.progress import compute_tag_migrations
from ensemble_core.lessons.validation import DashboardSchema, validate_lesson
from ensemble_core.parameter_migration import migrate_parameters
from ensemble_core.validation.toml_files import parse_dataclass, read_toml

_ORDER_PREFIX = re.compile(r"^\d+[\W_]+(?=\w)")


@dataclass(frozen=True)
class LessonLibrary:
    """The valid lessons by name, and the errors of the course files that failed to load."""

    lessons: Mapping[str, Lesson]
    error_messages: tuple[str, ...] = ()  # each names a course file and the cause
    invalid_names: frozenset[str] = frozenset()  # the lesson names of those files


def load_library(schema: DashboardSchema) -> LessonLibrary:
    """Return the bundled lessons and the course lessons, which are validated against `schema`."""
    pending_names = frozenset(get_catalog().pending_checks)
    return _load_with_course_files(list_course_files(), schema, pending_names)


@cache
def load_bundled_lessons() -> dict[str, Lesson]:
    """Return the lessons in `data/lessons` by name.

    The test suite validates them, so no session waits for validation at run time.
    `tag_migrations.json` maps the progress tags of their earlier wording to the current tags.
    """
    directory = DATA_DIR / "lessons"
    migrations = json.loads((directory / "tag_migrations.json").read_text(encoding="utf-8"))
    paths = sorted(directory.glob("*.toml"))
    lessons = (read_lesson(path, make_lesson_name(path.stem)) for path in paths)
    return {
        lesson.name: replace(lesson, tag_migrations=migrations.get(lesson.name, {}))
        for lesson in lessons
    }


def make_lesson_name(stem: str) -> str:
    """Return the URL slug of the file stem `stem`, without its leading ordering number."""
    return "-".join(re.findall(r"[^\W_]+", _ORDER_PREFIX.sub("", stem).casefold())) or "lesson"


def read_lesson(path: Path, name: str) -> Lesson:
    """Parse the TOML file at `path` as the lesson `name`; raise `InputError` if it is malformed."""
    table = read_toml(path)
    if table.get("format") != FORMAT_VERSION:
        raise InputError(
            f"This version reads lessons whose first line is format = {FORMAT_VERSION}."
        )
    original = parse_dataclass(Lesson, table, name=name, tag_migrations={})
    migrated = _migrate_lesson(original)
    # A step's tags hash its parameter names, so renaming a parameter changes them.
    return replace(migrated, tag_migrations=compute_tag_migrations(original, migrated))


def _migrate_lesson(lesson: Lesson) -> Lesson:
    """Return `lesson` with the URL parameters of earlier releases renamed."""
    if challenge := lesson.challenge:
        goals = tuple(_migrate_fields(goal, "solution") for goal in challenge.goals)
        challenge = replace(_migrate_fields(challenge, "settings"), goals=goals)
    return replace(
        _migrate_fields(lesson, "settings"),
        views={name: migrate_parameters(settings) for name, settings in lesson.views.items()},
        steps=tuple(_migrate_fields(step, "settings", "change", "accept") for step in lesson.steps),
        challenge=challenge,
    )


def _migrate_fields[T: (Lesson, Step, Challenge, Goal)](instance: T, *field_names: str) -> T:
    """Return a copy of `instance` with `migrate_parameters` applied to each of `field_names`."""
    changes: dict[str, Any] = {
        name: migrate_parameters(getattr(instance, name)) for name in field_names
    }
    return replace(instance, **changes)


@lru_cache(maxsize=1)
def _load_with_course_files(
    files: tuple[CourseFile, ...], schema: DashboardSchema, _pending_names: frozenset[str]
) -> LessonLibrary:
    """Load the lessons. `_pending_names` makes each finished dataset check a cache miss."""
    lessons = dict(load_bundled_lessons())
    error_messages = []
    invalid_names = set()
    for file in sorted(files, key=_parse_leading_number):
        if file.normalized_path.suffix.lower() != ".toml" or file.is_catalog:
            continue
        name = make_lesson_name(file.normalized_path.stem)
        try:
            lesson = read_lesson(file.path, name)
            validate_lesson(lesson, schema)
            if name in lessons:
                raise InputError(f"Another lesson is named {name}. Rename this file.")
            lessons[name] = lesson
        except InputError as error:
            error_messages.append(f"{file.path.name}: {error}")
            invalid_names.add(name)
    return LessonLibrary(lessons, tuple(error_messages), frozenset(invalid_names - lessons.keys()))


def _parse_leading_number(file: CourseFile) -> float:
    return float(match[0]) if (match := re.match(r"\d+", file.path.name)) else float("inf")
