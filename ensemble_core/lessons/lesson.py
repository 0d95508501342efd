"""The lesson data model. Fields are TOML keys, documented in docs/lessons.md."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from ensemble_core.formatting.url_values import serialize_value

FORMAT_VERSION = 1
# Built-in views, which a lesson does not declare.
BEFORE = "before"
AFTER = "after"
NOW = "now"
_NO_LIMIT = "none"

Settings = Mapping[str, str | int | float | bool]


@dataclass(frozen=True)
class Step:
    """A step in which the student predicts an effect, changes a setting and sees the result."""

    page: str
    ask: str
    options: tuple[str, ...]
    task: str
    change: Settings
    explain: str
    answer: str = ""
    answer_when: tuple[str, ...] = ()  # one comparison per option, if the answer depends on data
    settings: Settings = field(default_factory=dict)
    accept: Mapping[str, tuple[int | float, ...]] = field(default_factory=dict)  # (min, max)
    claims: tuple[str, ...] = ()

    @property
    def boundary_changes(self) -> list[Settings]:
        """Copies of `change` with one setting at each bound of its `accept` range."""
        return [
            {**self.change, name: _NO_LIMIT if bound == math.inf else bound}
            for name, bounds in self.accept.items()
            for bound in bounds
        ]

    def match_change(self, settings: Mapping[str, str]) -> dict[str, str] | None:
        """Return the `settings` named in `change`, or None unless all are accepted."""
        values = {name: settings.get(name, "") for name in self.change}
        return values if all(self.is_accepted(*item) for item in values.items()) else None

    def is_accepted(self, name: str, text: str) -> bool:
        """Return whether `text` is an accepted URL value for the changed setting `name`."""
        expected = self.change[name]
        if isinstance(expected, str | bool):
            return text == serialize_settings(self.change)[name]
        low, high = self.accept.get(name, (expected, expected))
        try:
            return low <= (math.inf if text == _NO_LIMIT else float(text)) <= high
        except ValueError:
            return False


@dataclass(frozen=True)
class Question:
    """A multiple-choice question with a fixed answer."""

    ask: str
    options: Mapping[str, str]  # maps each option to its explanation
    answer: str


@dataclass(frozen=True)
class Goal:
    """One goal of a challenge, which is met when all of its `checks` are true."""

    task: str
    checks: tuple[str, ...]
    solution: Settings  # settings that pass `checks`, which proves that the goal is achievable
    hint: str = ""


@dataclass(frozen=True)
class Challenge:
    """A sequence of goals for which the student chooses the settings."""

    page: str
    goals: tuple[Goal, ...]
    explain: str
    settings: Settings = field(default_factory=dict)


@dataclass(frozen=True)
class Lesson:
    """The parsed contents of a lesson file. `name` and `tag_migrations` are not TOML keys."""

    name: str  # derived from the file name
    format: int
    title: str
    steps: tuple[Step, ...]
    summary: str = ""
    minutes: int = 10
    own_data: bool = False  # whether the student's data replaces the lesson's
    settings: Settings = field(default_factory=dict)
    views: Mapping[str, Settings] = field(default_factory=dict)
    questions: tuple[Question, ...] = ()
    challenge: Challenge | None = None
    # Maps the progress tags that earlier releases saved to the current tags.
    tag_migrations: Mapping[str, str] = field(default_factory=dict)

    @property
    def answerable_parts(self) -> tuple[Step | Question, ...]:
        """The steps, followed by the questions."""
        return *self.steps, *self.questions

    @property
    def parts(self) -> tuple[Step | Question | Challenge, ...]:
        """The steps, the questions and the challenge, in order."""
        return (*self.answerable_parts, self.challenge) if self.challenge else self.answerable_parts

    def build_view_settings(
        self, part: Step | Challenge, change: Settings | None = None, data: Settings | None = None
    ) -> dict[str, dict[str, str]]:
        """Return the URL parameters of each view that `part` can reference, by view name.

        Parameters
        ----------
        part : Step or Challenge
        change : Settings, optional
            Applied to the view "after". Defaults to the change of a step, or to no change.
        data : Settings, optional
            Settings that select the student's own data.
        """
        shared = serialize_settings({**self.settings, **(data or {})})
        before = shared | serialize_settings(part.settings)
        if change is None:
            change = part.change if isinstance(part, Step) else {}
        declared_views = {
            name: shared | serialize_settings(settings) for name, settings in self.views.items()
        }
        return declared_views | {BEFORE: before, AFTER: before | serialize_settings(change)}


def serialize_settings(settings: Settings) -> dict[str, str]:
    """Return `settings` with each value serialized as in a URL."""
    return {name: serialize_value(value) for name, value in settings.items()}
