"""The definition of a fact, and the context in which it is evaluated.

A *fact* is a named value, such as a score, that a lesson reads from a live model.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import FAMILIES, ModelSpec
from ensemble_core.training.model import Model, fit_spec
from ensemble_core.trees.plane import FeaturePlane


@dataclass(frozen=True, eq=False)
class LessonContext:
    """The dashboard state of one lesson view: the problem, the model and the selected point."""

    problem: Problem
    spec: ModelSpec
    plane: FeaturePlane
    feature_values: np.ndarray  # of the selected point
    sample_index: int  # the row from which the selected point was derived
    settings: Mapping[str, str]  # URL parameters

    @cached_property
    def model(self) -> Model:
        """The model of `spec` fitted to `problem`."""
        return fit_spec(self.problem, self.spec)

    def get_setting[T](self, name: str, allowed: Sequence[T], default: T | None = None) -> T:
        """Return the URL parameter `name`, as an integer if it consists of digits.

        Raises
        ------
        InputError
            If the value is not in `allowed`, or if it is absent and there is no `default`.
        """
        text = self.settings.get(name, str(default))
        value: Any = int(text) if text.isdecimal() else text
        if value not in allowed:
            raise InputError(f"A referenced fact needs a valid value for the setting {name}.")
        return value


@dataclass(frozen=True)
class Fact:
    """How to compute, label and format one fact."""

    label: str
    compute: Callable[..., Any]  # takes a LessonContext, and an argument if `argument_kind` is set
    formatter: Callable[[Any], str]
    argument_kind: str = ""  # kind of the argument in square brackets, such as "feature"
    format_argument: Callable[[LessonContext, str], str] = lambda _, argument: argument

    @property
    def is_text(self) -> bool:
        """Whether the value is a string instead of a number."""
        return self.formatter in (str, get_family_label)

    def format_value(self, value: Any) -> str:
        """Return `value` as display text; a dash for NaN."""
        return "–" if isinstance(value, float) and math.isnan(value) else self.formatter(value)


def get_family_label(name: str) -> str:
    """Return the display label of the family `name`, or `name` itself if it is unknown."""
    return FAMILIES[name].label if name in FAMILIES else name


def format_integer(value: float) -> str:
    """Format `value` with thousands separators and no decimals."""
    return f"{value:,.0f}"


def format_percent(value: float) -> str:
    """Format the fraction `value` as a percentage with one decimal."""
    return f"{value:.1%}"
