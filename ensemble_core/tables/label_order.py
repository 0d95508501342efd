"""The natural order of category labels: quantities, word scales and numbered labels."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ensemble_core.tables.label_scales import rank_on_word_scale

_LOWER_THAN = r"<=?|≤|\b(?:under|below|up to|at most|(?:less|fewer|younger|lower) than)\b"
_HIGHER_THAN = r">=?|≥|\b(?:over|above|at least|(?:more|greater|older|higher) than)\b"
_QUALIFIER = re.compile(rf"{_LOWER_THAN}|{_HIGHER_THAN}|\b(?:between|from)\b|[\W_]")
_IS_UPPER_BOUND = re.compile(rf"{_LOWER_THAN}|\b(?:or|and) (?:less|fewer|younger|lower)\b")
_IS_LOWER_BOUND = re.compile(_HIGHER_THAN)
_INTERVAL = re.compile(r"[(\[]([^,]+),([^,]+)[)\]]")  # as pandas.cut and R's cut write them
_NUMBER = re.compile(
    r"(?P<minus>(?<!\w)[-−])?"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e\+\d+)?|(?<=-)inf\b)"
    r" ?(?P<unit>[a-z]*)"
)
_HOUR_SECONDS = 3600
_DAY_SECONDS = 24 * _HOUR_SECONDS
_MULTIPLIERS = {"k": 1e3, "m": 1e6, "million": 1e6}
_DURATION_SECONDS = {
    "min": 60,
    "minute": 60,
    "hr": _HOUR_SECONDS,
    "hour": _HOUR_SECONDS,
    "day": _DAY_SECONDS,
    "week": 7 * _DAY_SECONDS,
    "month": 365 * _DAY_SECONDS / 12,
    "yr": 365 * _DAY_SECONDS,
    "year": 365 * _DAY_SECONDS,
}
_ZERO_LABELS = ("none", "never", "no", "zero")
_MAX_ORDERED_LENGTH = 100  # longer labels are prose, whose numbers imply no order


def sort_labels(labels: Sequence[Any]) -> list[Any]:
    """Return distinct `labels` in their natural order, or in `sorted` order if they have none.

    Recognizes quantities and ranges (`<5`, `5-9`, `15+`), word scales (`low`, `medium`, `high`,
    weekdays, months) and numbered labels (`room 2`, `room 10`). Labels outside a recognized
    scale, such as `Unknown`, come last. The result does not depend on the order of `labels`.
    """
    if not all(isinstance(label, str) for label in labels):
        return sorted(labels)
    ordered = sorted(sorted(labels), key=_pad_numbers)
    texts = {label: label.casefold() for label in ordered if len(label) <= _MAX_ORDERED_LENGTH}
    for rank_labels in (rank_on_word_scale, _rank_quantities):
        ranks = rank_labels(texts)
        if len(ranks) > len(labels) / 2:
            unranked = [label for label in ordered if label not in ranks]
            return [*sorted(ranks, key=ranks.__getitem__), *unranked]
    return ordered


def _pad_numbers(label: str) -> str:
    """Return a sort key in which each run of digits compares by value."""

    def prepend_length(match: re.Match[str]) -> str:
        digits = match[0].lstrip("0")
        return f"{len(digits):03}{digits}"

    return re.sub(r"[0-9]+", prepend_length, label)


def _rank_quantities(texts: Mapping[str, str]) -> dict[str, tuple[float, float]]:
    """Return (first number, tie-breaker) by label, or {} unless all measure the same thing."""
    ranks: dict[str, tuple[float, float]] = {}
    prefixes = set()
    factors = _find_unit_factors(texts.values())
    for label, text in texts.items():
        if interval := _INTERVAL.fullmatch(text):
            text = f"{interval[1]} to {interval[2]}"
        if numbers := list(_NUMBER.finditer(text)):
            prefixes.add(_QUALIFIER.sub("", text[: numbers[0].start()]))
            bound_direction = (
                -1 if _IS_UPPER_BOUND.search(text) else 1 if _IS_LOWER_BOUND.search(text) else 0
            )
            ranks[label] = _parse_first_quantity(numbers, factors), bound_direction
        elif text in _ZERO_LABELS:
            ranks[label] = 0, -2
    return ranks if len(prefixes) == 1 else {}


def _find_unit_factors(texts: Iterable[str]) -> Mapping[str, float]:
    """Return the unit factors that apply: durations only if `texts` mix units of time."""
    units = {_get_unit(number) for text in texts for number in _NUMBER.finditer(text)}
    if len({_DURATION_SECONDS[unit] for unit in units & _DURATION_SECONDS.keys()}) > 1:
        return _DURATION_SECONDS
    return _MULTIPLIERS if "k" in units else {}  # without `k`, `m` is as likely meters


def _parse_first_quantity(numbers: Sequence[re.Match[str]], factors: Mapping[str, float]) -> float:
    """Return the first number in base units. In `10-20k` it takes the unit of the second."""
    first = numbers[0]
    value = -_parse_digits(first) if first["minus"] else _parse_digits(first)
    unit = _get_unit(first)
    if unit not in factors and len(numbers) > 1 and value <= _parse_digits(numbers[1]):
        unit = _get_unit(numbers[1])
    return value * factors.get(unit, 1)


def _parse_digits(number: re.Match[str]) -> float:
    return float(number["digits"].replace(",", ""))


def _get_unit(number: re.Match[str]) -> str:
    return number["unit"].removesuffix("s")
