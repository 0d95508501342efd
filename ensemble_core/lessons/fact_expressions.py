"""Parse and evaluate fact references: placeholders in text, and comparisons in claims and checks.

Both are matched by regular expressions and looked up in `FACTS`. Lesson content is never executed.
"""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_exact
from ensemble_core.lessons.fact import LessonContext
from ensemble_core.lessons.facts import FACTS
from ensemble_core.training.families import FAMILIES
from ensemble_core.validation.toml_files import validate_name

_NUMBER = r"-?\d*\.?\d+"
_REFERENCE = re.compile(r"(\w+)\.(\w+)(?:\[([^\]]+)\])?")
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_COMPARISON = re.compile(
    rf"\s*(?P<left>{_REFERENCE.pattern})\s*(?P<operator>[<>=!]=|[<>])\s*"
    rf"(?:(?P<number>{_NUMBER})|'(?P<string>[^']*)'"
    rf"|(?P<right>{_REFERENCE.pattern})(?:\s*(?P<margin>[+-]\s*\d*\.?\d+))?)\s*"
)
_OPERATORS: dict[str, tuple[Callable[[Any, Any], bool], str]] = {
    "<": (operator.lt, "below "),
    "<=": (operator.le, "at most "),
    ">": (operator.gt, "above "),
    ">=": (operator.ge, "at least "),
    "==": (operator.eq, ""),
    "!=": (operator.ne, "anything but "),
}
_DECIMALS = 9  # operands are rounded, so that 0.9 - 0.85 <= 0.05 is true


@dataclass(frozen=True)
class FactReference:
    """A reference to one fact of one view, such as `after.validation` or `before.gain[ears]`."""

    view: str
    fact: str
    argument: str | None


@dataclass(frozen=True)
class FactComparison:
    """A comparison of a fact with a number, a string or another fact."""

    left: FactReference
    operator_symbol: str
    right: FactReference | float | str
    margin: float = 0.0  # added to the right side

    @property
    def references(self) -> list[FactReference]:
        """The operands that are fact references."""
        return [side for side in (self.left, self.right) if isinstance(side, FactReference)]


def parse_reference(text: str) -> FactReference:
    """Parse `view.fact` or `view.fact[argument]`; raise `InputError` if it is invalid."""
    if not (match := _REFERENCE.fullmatch(text.strip())):
        raise InputError(f"{{{text}}} is not a placeholder. Write one like {{after.validation}}.")
    reference = FactReference(match[1], match[2], match[3])
    validate_name(reference.fact, FACTS, "there is no fact")
    if (argument_kind := FACTS[reference.fact].argument_kind) and not reference.argument:
        raise InputError(f"{text} needs a {argument_kind} in square brackets after it.")
    if reference.argument and not argument_kind:
        raise InputError(f"{reference.fact} takes nothing in square brackets.")
    return reference


def parse_comparison(text: str) -> FactComparison:
    """Parse a comparison such as `after.train > before.train`; raise `InputError` if invalid."""
    if not (match := _COMPARISON.fullmatch(text)):
        raise InputError(
            f"'{text}' is not a comparison. Write one like after.train > before.train."
        )
    left = parse_reference(match["left"])
    right = match["string"]
    if right is None:
        right = parse_reference(match["right"]) if match["right"] else float(match["number"])
    elif left.fact == "model":
        right = next(
            (name for name, family in FAMILIES.items() if family.label.lower() == right.lower()),
            right,
        )
    is_text = (
        FACTS[right.fact].is_text if isinstance(right, FactReference) else isinstance(right, str)
    )
    is_arithmetic = match["margin"] or match["operator"] not in ("==", "!=")
    if FACTS[left.fact].is_text != is_text or (is_text and is_arithmetic):
        raise InputError(f"'{text}' treats text as a number. Compare text with == or != only.")
    return FactComparison(
        left, match["operator"], right, float("".join((match["margin"] or "0").split()))
    )


def parse_placeholders(text: str) -> list[FactReference]:
    """Return the reference of each `{placeholder}` in `text`; raise `InputError` if invalid."""
    if re.search("[{}]", _PLACEHOLDER.sub("", text)):
        raise InputError("a curly bracket is unmatched.")
    return [parse_reference(placeholder) for placeholder in _PLACEHOLDER.findall(text)]


def mask_placeholders(text: str) -> str:
    """Return `text` with each placeholder replaced by an ellipsis."""
    return _PLACEHOLDER.sub("…", text)


@dataclass(frozen=True)
class FactEvaluator:
    """Evaluates fact references against the live models of a lesson's views."""

    get_context: Callable[[str], LessonContext]

    def evaluate_reference(self, reference: FactReference) -> Any:
        """Return the current value of the fact that `reference` names."""
        arguments = [reference.argument] if reference.argument else []
        return FACTS[reference.fact].compute(self.get_context(reference.view), *arguments)

    def fill_placeholders(self, text: str) -> str:
        """Return `text` with each placeholder replaced by its formatted value."""

        def format_match(match: re.Match[str]) -> str:
            reference = parse_reference(match[1])
            return FACTS[reference.fact].format_value(self.evaluate_reference(reference))

        return _PLACEHOLDER.sub(format_match, text)

    def is_satisfied(self, text: str) -> bool:
        """Return whether the comparison `text` is true; False if an operand is NaN."""
        comparison = parse_comparison(text)
        operands = self._evaluate_operands(comparison)
        if any(isinstance(operand, float) and math.isnan(operand) for operand in operands):
            return False
        return _OPERATORS[comparison.operator_symbol][0](*operands)

    def describe_comparison(self, text: str) -> str:
        """Return the actual value in the comparison `text`, and the expected value if it is false.

        For example, "validation score 0.8100, expected at least 0.85".
        """
        comparison = parse_comparison(text)
        fact = FACTS[comparison.left.fact]
        left, right = self._evaluate_operands(comparison)
        has_trailing_zero = isinstance(comparison.right, float) and fact.format_value(
            right
        ).endswith("0")
        expected = (
            format_exact(right) if has_trailing_zero else fact.format_value(right)
        )  # 0.85, not 0.8500
        label = fact.label
        if argument := comparison.left.argument:
            label += f" {fact.format_argument(self.get_context(comparison.left.view), argument)}"
        suffix = (
            ""
            if self.is_satisfied(text)
            else f", expected {_OPERATORS[comparison.operator_symbol][1]}{expected}"
        )
        return f"{label} {fact.format_value(left)}{suffix}"

    def _evaluate_operands(self, comparison: FactComparison) -> tuple[Any, Any]:
        left = self.evaluate_reference(comparison.left)
        right = comparison.right
        right_value: Any = (
            self.evaluate_reference(right) if isinstance(right, FactReference) else right
        )
        if isinstance(left, str):
            return left, right_value
        right_number = float(right_value + comparison.margin)
        return round(float(left), _DECIMALS), round(right_number, _DECIMALS)
