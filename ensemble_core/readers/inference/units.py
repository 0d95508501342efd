"""Infer the notation of a numeric column: its currency, unit or scale."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ensemble_core.readers.inference.unique_values import UniqueValues, match_cells, may_contain
from ensemble_core.readers.patterns import CURRENCY, GROUP_SEPARATORS, SPACES, UNIT
from ensemble_core.tables.conversion_steps import RegexReplace

_SAMPLE_SIZE = 200  # distinct values
_CURRENCY = re.compile(CURRENCY)
_DIGITS = rf"[-+−(]?[.,]?\d[\d.,{GROUP_SEPARATORS}]*?"
_NUMBER_WITH_UNIT = re.compile(rf"{_DIGITS}[{SPACES}]?({UNIT})\)?")
_NON_UNITS = ("st", "nd", "rd", "th", "e", "E", "%")

# A scale is rewritten as an exponent: 57e-2 parses to exactly 0.57, which 57 * 0.01 is not.
_PERCENT_EDIT = RegexReplace(f"[{SPACES}]*%", "e-2")
OMITTED_PERCENT_EDIT = RegexReplace(r"^([-+−]?[0-9.,]+)$", r"\1e-2")
_FRACTION = r"[-+−]?(?:0?[.,]\d+|[01](?:[.,]0*)?)"
_MAGNITUDE_EXPONENTS = {"[kK]": 3, "[mM]n?": 6, "[bB]n?": 9}
_MAGNITUDE = "|".join(_MAGNITUDE_EXPONENTS)
_MAGNITUDE_EDITS = tuple(
    RegexReplace(rf"([0-9])[{SPACES}]?{suffix}\b", rf"\1e{exponent}")
    for suffix, exponent in _MAGNITUDE_EXPONENTS.items()
)


@dataclass(frozen=True)
class Notation:
    """The unit and scale of a column's numbers, and the edits that remove them from the text."""

    unit: str = ""  # dropped without rescaling
    scale: Literal["", "percent", "magnitude"] = ""
    edits: tuple[RegexReplace, ...] = ()


def is_currency(unit: str) -> bool:
    """Return whether `unit` is a currency symbol or code."""
    return bool(_CURRENCY.fullmatch(unit))


def infer_notation(
    unique_values: UniqueValues, is_plain: np.ndarray, has_magnitudes: bool | None = None
) -> Notation:
    """Infer the notation of `unique_values`.

    `is_plain` is a mask of the values that have only digits and separators. `has_magnitudes`
    decides whether suffixes such as M are magnitudes; None infers it.
    """
    if is_plain.all():
        return Notation()
    plain = unique_values.select(is_plain)
    decorated = unique_values.select(~is_plain)
    sample = decorated.to_list(int((~is_plain[:_SAMPLE_SIZE]).sum()))
    currencies = {sign[0] for text in sample if (sign := _CURRENCY.search(text))}
    currency = currencies.pop() if len(currencies) == 1 else ""
    edits: tuple[RegexReplace, ...] = ()
    if currency:
        edits = (RegexReplace(f"[{SPACES}]*{_escape(currency)}[{SPACES}]*", ""),)
    if has_magnitudes is None:
        has_magnitudes = _has_magnitudes(plain, decorated, currency)
    if has_magnitudes:
        return Notation(currency, "magnitude", (*edits, *_MAGNITUDE_EDITS))
    if currency:
        return Notation(currency, edits=edits)
    if unit := _find_majority_unit(sample, min(len(is_plain), _SAMPLE_SIZE)):
        # Anchored, so that "5 mm" is not parsed as a number in a column of "m".
        endings = ("", ")") if may_contain(decorated.values, ")") else ("",)
        pattern = f"[{SPACES}]*{_escape(unit)}"
        edits = tuple(RegexReplace(f"{pattern}{re.escape(end)}$", end) for end in endings)
        return Notation(unit, edits=edits)
    edits = _get_percent_edits(plain, decorated)
    return Notation(scale="percent" if edits else "", edits=edits)


def _escape(unit: str) -> str:
    """Escape `unit` for a regex. Unlike that of `re.escape`, the result is also valid in RE2."""
    return re.sub(r"[$.]", r"\\\g<0>", unit)


def _find_majority_unit(texts: list[str], value_count: int) -> str:
    """Return the only unit in `texts`, if over half of `value_count` values have it."""
    units = Counter(match[1] for text in texts if (match := _NUMBER_WITH_UNIT.fullmatch(text)))
    if len(units) != 1 or units.total() <= value_count / 2:
        return ""
    unit = next(iter(units))
    return "" if unit in _NON_UNITS else unit


def _has_magnitudes(plain: UniqueValues, decorated: UniqueValues, currency: str) -> bool:
    """Return whether the suffixes are magnitudes. Alone, `300 K`, `5m` and `12B` are ambiguous."""
    if not may_contain(decorated.values, "kKmMbB"):
        return False

    def has_suffix(values: UniqueValues, suffix: str) -> np.ndarray:
        sign = rf"(?:[{SPACES}]?(?:{CURRENCY})[{SPACES}]?)?"
        return match_cells(values.values, rf"[-−(]?{sign}{_DIGITS}(?:{suffix}){sign}\)?")

    suffixed = decorated.select(has_suffix(decorated, _MAGNITUDE))
    if not suffixed.cell_count:
        return False
    if currency or has_suffix(suffixed, "k|[mMbB]n").any():
        return True
    if match_cells(suffixed.values, r".*\dK\)?").any():
        return True
    if sum(has_suffix(suffixed, suffix).any() for suffix in "KMB") > 1:
        return True
    has_thousands = match_cells(plain.values, r"-?\d{1,3}(?:[.,]?\d{3})+").any()
    return bool(has_thousands and has_suffix(suffixed, "M").any())


def _get_percent_edits(plain: UniqueValues, decorated: UniqueValues) -> tuple[RegexReplace, ...]:
    """Return the edits that convert percentages to fractions, or () if they do not apply.

    Among percentages, a plain 70 is 70% with its sign omitted, and a plain 0.7 is a fraction.
    """
    if not may_contain(decorated.values, "%"):
        return ()
    percentages = decorated.select(match_cells(decorated.values, rf"{_DIGITS}%\)?"))
    if not percentages.cell_count:
        return ()
    are_fractions = match_cells(plain.values, _FRACTION).all()
    if percentages.cell_count < plain.cell_count:
        return (_PERCENT_EDIT,) if are_fractions else ()
    is_two_digit = match_cells(percentages.values, r"\D?\d\d.*")
    if are_fractions and percentages.select(is_two_digit).cell_count > percentages.cell_count / 2:
        return (_PERCENT_EDIT,)
    return OMITTED_PERCENT_EDIT, _PERCENT_EDIT
