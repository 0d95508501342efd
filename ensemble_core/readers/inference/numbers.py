"""Infer the format of numbers in text. A column has one decimal mark and one currency or unit."""

import re
import unicodedata
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.readers.inference.unique_values import UniqueValues, match_cells, may_contain
from ensemble_core.readers.inference.units import Notation, infer_notation, is_currency
from ensemble_core.readers.patterns import GROUP_SEPARATORS, SPACES
from ensemble_core.tables.conversion_steps import (
    Cells,
    RegexReplace,
    ReplaceValues,
    ToNumber,
    apply_steps,
)

MAX_INVALID_FRACTION = 0.1  # of a column's cells; more invalid cells indicate another type

_PLAIN_NUMBER = r"[-+]?[\d.,]+"
_CENSOR_SIGNS = "<>≤≥"
_STRIP_CENSOR_SIGN = RegexReplace(f"^[{_CENSOR_SIGNS}]=?[{SPACES}]*", "")
_MAX_SCALE_RATIO = 3  # maximum ratio between a number without the unit and those with it
_SIGN_EDITS = (
    RegexReplace("[−–]", "-"),
    RegexReplace(r"^\( *(.*?) *\)$", r"-\1"),
    RegexReplace(r"^(.*\d)-$", r"-\1"),
)


def _build_number_pattern(decimal: str) -> str:
    """Return the regex for a number with the mark `decimal` and optional digit grouping."""
    point, group = (r"\.", ",") if decimal == "." else (",", ".")
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}{GROUP_SEPARATORS}]\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    digits = rf"(?:\d+|{grouped}{lakhs})(?:{point}\d*)?|{point}\d+"
    return rf"[-+]?(?:(?:{digits})(?:[eE][-+]?\d+)?|(?i:inf|infinity))"


_GRAMMARS = {decimal: _build_number_pattern(decimal) for decimal in ".,"}
_PATTERNS = {decimal: re.compile(grammar, re.ASCII) for decimal, grammar in _GRAMMARS.items()}
_GROUPING = {".": re.compile(f"[,{GROUP_SEPARATORS}]"), ",": re.compile(f"[.{GROUP_SEPARATORS}]")}
_WIDE_DIGIT = re.compile("[０-９]")


@dataclass(frozen=True)
class NumberCandidates:
    """A column's values with units removed and signs normalized, before choosing a decimal mark."""

    unique_values: UniqueValues
    notation: Notation
    edits: tuple[RegexReplace, ...]
    stripped: Cells  # the values without a censoring sign, after `edits`
    matches_by_decimal: dict[
        str, np.ndarray
    ]  # for "." and ",", a mask of the values that parse with it
    is_plain: np.ndarray  # only digits and separators, with an optional sign
    is_censored: np.ndarray  # such as <0.5

    def count_exclusive_matches(self, decimal: str) -> int:
        """Count the cells that parse with the mark `decimal` and not with the other mark."""
        is_exclusive = (
            self.matches_by_decimal[decimal] & ~self.matches_by_decimal[_get_other_decimal(decimal)]
        )
        return int(self.unique_values.counts[is_exclusive].sum())

    def rules_out(self, decimal: str) -> bool:
        """Return whether no cell requires the mark `decimal` and many require the other mark."""
        return (
            not self.count_exclusive_matches(decimal)
            and self.count_exclusive_matches(_get_other_decimal(decimal))
            > MAX_INVALID_FRACTION * self.unique_values.cell_count
        )

    @property
    def proven_decimal(self) -> str | None:
        """The decimal mark that more cells require ("." in a tie); None if no cell requires one."""
        point_count, comma_count = (
            self.count_exclusive_matches("."),
            self.count_exclusive_matches(","),
        )
        return (
            None if point_count == comma_count == 0 else "." if point_count >= comma_count else ","
        )

    @property
    def is_mostly_numeric(self) -> bool:
        """Whether more than half of the cells parse with either decimal mark."""
        numeric_counts = self.unique_values.counts[
            self.matches_by_decimal["."] | self.matches_by_decimal[","]
        ]
        return bool(numeric_counts.sum() > self.unique_values.cell_count / 2)

    def find_example_with(self, mark: str) -> str | None:
        """Return the first value that contains `mark` and parses with a decimal point, or None."""
        if not may_contain(self.stripped, mark):
            return None
        has_mark = pc.match_substring(self.stripped, mark).to_numpy(zero_copy_only=False)
        return next(
            iter(self.unique_values.select(has_mark & self.matches_by_decimal["."]).to_list(1)),
            None,
        )


@dataclass(frozen=True)
class NumberFormat:
    """The edits that make a column parsable, and its numeric, censored and invalid values."""

    edits: tuple[RegexReplace, ...]
    replacements: dict[str, str]  # numbers in another format, mapped to the column's format
    numbers: UniqueValues
    censored: UniqueValues
    invalid_values: UniqueValues

    def parse(self, unique_values: UniqueValues) -> np.ndarray:
        """Return each of `unique_values` as a float. A censored value gives its limit."""
        cells = apply_steps(
            [ReplaceValues(self.replacements), _STRIP_CENSOR_SIGN], unique_values.values
        )
        return ToNumber("float64").apply(apply_steps(self.edits, cells))


def find_number_candidates(
    unique_values: UniqueValues, has_magnitudes: bool | None = None
) -> NumberCandidates:
    """Strip the notation from `unique_values` and test them against both decimal marks.

    `has_magnitudes` decides whether suffixes such as M are magnitudes; None infers it.
    """
    stripped = unique_values.values
    is_censored = np.zeros(len(unique_values.counts), bool)
    if may_contain(stripped, _CENSOR_SIGNS):
        is_censored = match_cells(stripped, f"[{_CENSOR_SIGNS}].*")
        stripped = _STRIP_CENSOR_SIGN.apply(stripped)
    is_plain = match_cells(stripped, _PLAIN_NUMBER)
    notation = infer_notation(
        UniqueValues(stripped, unique_values.counts), is_plain, has_magnitudes
    )
    stripped, edits = _apply_effective_edits([*notation.edits], stripped)
    notation = replace(notation, edits=tuple(edits))
    is_irregular = ~match_cells(stripped, _PLAIN_NUMBER) if edits else ~is_plain
    if is_irregular.any() and may_contain(irregular := stripped.filter(is_irregular), "−–(-"):
        signed, sign_edits = _apply_effective_edits([*_SIGN_EDITS], irregular)
        stripped = pc.replace_with_mask(stripped, is_irregular, signed)
        edits = edits + sign_edits
    matches_by_decimal = {
        decimal: match_cells(stripped, grammar) for decimal, grammar in _GRAMMARS.items()
    }
    return NumberCandidates(
        unique_values, notation, tuple(edits), stripped, matches_by_decimal, is_plain, is_censored
    )


def infer_number_format(candidates: NumberCandidates, decimal: str) -> NumberFormat:
    """Return the format of a column of `candidates` whose decimal mark is `decimal`."""
    unique_values = candidates.unique_values
    is_match = candidates.matches_by_decimal[decimal]
    edits: list[RegexReplace] = []
    if may_contain(candidates.stripped, GROUP_SEPARATORS + (",." if decimal == "," else ",")):
        _, edits = _apply_effective_edits(
            _build_separator_edits(decimal), candidates.stripped.filter(pa.array(is_match))
        )
    replacements: dict[str, str] = {}
    is_number = is_match.copy()
    unmatched_indices = np.flatnonzero(~is_match)
    if len(unmatched_indices) <= max(1000, len(is_match) / 2):
        texts, stripped_texts = (
            cells.take(unmatched_indices).to_pylist()
            for cells in (unique_values.values, candidates.stripped)
        )
        for index, text, stripped in zip(
            unmatched_indices.tolist(), texts, stripped_texts, strict=True
        ):
            if number := _reformat_number(stripped, decimal, candidates.notation.unit):
                replacements[text] = text[0] + number if candidates.is_censored[index] else number
                is_number[index] = True
    if any("," in number for number in replacements.values()):
        edits = _build_separator_edits(decimal)

    def build_format(is_valid: np.ndarray) -> NumberFormat:
        is_censored = candidates.is_censored
        parts = map(
            unique_values.select, (is_valid & ~is_censored, is_valid & is_censored, ~is_valid)
        )
        return NumberFormat((*candidates.edits, *edits), replacements, *parts)

    inferred_format = build_format(is_number)
    if candidates.notation.unit and not is_currency(candidates.notation.unit):
        is_plain = candidates.is_plain[is_number]
        if is_plain.any() and not is_plain.all():
            values = inferred_format.parse(unique_values.select(is_number))
            is_number[is_number.copy()] = _is_in_scale(values, values[~is_plain])
            return build_format(is_number)
    return inferred_format


def _is_in_scale(values: np.ndarray, values_with_unit: np.ndarray) -> np.ndarray:
    """Return a mask of the `values` that may share the unit: beside `70 kg`, 65 but not 900."""
    magnitudes, known_magnitudes = np.abs(values), np.abs(values_with_unit)
    low, high = known_magnitudes.min() / _MAX_SCALE_RATIO, known_magnitudes.max() * _MAX_SCALE_RATIO
    return (magnitudes == 0) | ((low <= magnitudes) & (magnitudes <= high))


def _get_other_decimal(decimal: str) -> str:
    return "," if decimal == "." else "."


def _build_separator_edits(decimal: str) -> list[RegexReplace]:
    """Return the edits that remove digit grouping and change the mark `decimal` to a point."""
    grouping = [
        RegexReplace(f"[{GROUP_SEPARATORS}]", ""),
        RegexReplace("," if decimal == "." else r"\.", ""),
    ]
    return grouping if decimal == "." else [*grouping, RegexReplace(",", ".")]


def _apply_effective_edits(
    edits: list[RegexReplace], cells: Cells
) -> tuple[Cells, list[RegexReplace]]:
    """Apply `edits` to `cells`. Return the result and the edits that changed at least one cell."""
    effective_edits = []
    for edit in edits:
        if not (edited := apply_steps([edit], cells)).equals(cells):
            cells = edited
            effective_edits.append(edit)
    return cells, effective_edits


def _reformat_number(stripped: str, decimal: str, unit: str) -> str | None:
    """Rewrite `stripped` with the mark `decimal`, or return None if it is not a number."""
    if stripped == "-" and unit:
        return "0"  # accounting formats write zero as a dash
    text = unicodedata.normalize("NFKC", stripped) if _WIDE_DIGIT.search(stripped) else stripped
    for mark in (decimal, _get_other_decimal(decimal)):
        if _PATTERNS[mark].fullmatch(text):
            return _GROUPING[mark].sub("", text).replace(mark, decimal)
    return None
