"""Infer the formats of dates, times of day and durations.

A column may mix date formats, but has a single order of day and month.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ensemble_core.readers.inference.numbers import MAX_INVALID_FRACTION
from ensemble_core.readers.inference.unique_values import UniqueValues, match_cells, may_contain
from ensemble_core.readers.patterns import DATE, TIME_OF_DAY, TIME_ZONE
from ensemble_core.tables.conversion_steps import (
    ConversionStep,
    RegexReplace,
    ToDate,
    ToSeconds,
    apply_steps,
)

_TIME_OF_DAY = rf"{TIME_OF_DAY}|\d\d\.\d\d\.\d\d"
_DROP_ZONE = RegexReplace(rf"(:\d\d(?:\.\d+)?(?: ?[AaPp][Mm])?){TIME_ZONE}$", r"\1")
_STRIP_ZERO_SECONDS = RegexReplace(r"^((?:2[4-9]|[3-9]\d|\d{3}):\d\d):00$", r"\1")
_TIME_FORMATS = (
    *("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%H.%M.%S"),
    *("%I:%M %p", "%I:%M:%S %p", "%I:%M%p", "%I:%M:%S%p"),
)
_MAX_FORMAT_ATTEMPTS = 12


@dataclass(frozen=True)
class DateFormat:
    """The inferred date formats of one column."""

    edits: list[ConversionStep]  # applied before parsing
    formats: tuple[str, ...]  # strptime patterns, in the order to try
    invalid_values: UniqueValues  # values that match none of `formats`
    two_digit_years: np.ndarray  # expanded to four digits by strptime's rule

    @property
    def drops_zone(self) -> bool:
        """Whether `edits` removes a time zone suffix."""
        return _DROP_ZONE in self.edits

    def build_steps(self, last_year: int | None) -> list[ConversionStep]:
        """Return the conversion steps. `last_year` ends the 100-year window of two-digit years."""
        if last_year is None or (self.two_digit_years <= last_year).all():
            return [*self.edits, ToDate(self.formats)]
        return [*self.edits, ToDate(self.formats, last_year)]


@dataclass(frozen=True)
class DateOrderEvidence:
    """The evidence on the order of day and month in dates such as 03/04/2024."""

    example: str
    day_first: str | None  # a date that is valid only if the day is first
    month_first: str | None  # a date that is valid only if the month is first
    likely_day_first: bool | None  # a heuristic, used if neither order is proven

    @property
    def proven_day_first(self) -> bool | None:
        """Whether the day is first; None if there is no evidence or it conflicts."""
        return None if bool(self.day_first) == bool(self.month_first) else bool(self.day_first)


def is_mostly_dates(unique_values: UniqueValues) -> bool:
    """Return whether more than half of the cells match the date pattern."""
    return bool(
        unique_values.counts[match_cells(unique_values.values, DATE)].sum()
        > unique_values.cell_count / 2
    )


def infer_date_order(unique_values: UniqueValues) -> DateOrderEvidence | None:
    """Return the evidence on day/month order, or None if no date starts with those two fields."""
    numeric_dates = unique_values.select(
        match_cells(unique_values.values, r"\d\d?[-/.]\d\d?[-/.]\d\d.*")
    ).values
    if not len(numeric_dates):
        return None
    parts = pc.extract_regex(numeric_dates, r"^(?P<first>\d+).(?P<second>\d+)")
    first, second = (part.cast("int64").to_numpy() for part in parts.flatten())

    def find_unambiguous_date(day: np.ndarray, month: np.ndarray) -> str | None:
        indices = np.flatnonzero((day > 12) & (day <= 31) & (month <= 12))
        return numeric_dates[indices[0]].as_py() if len(indices) else None

    example = numeric_dates[int(np.argmax(first != second))].as_py()
    likely_day_first = True if "." in example[:3] else None
    if (first == 1).all() != (second == 1).all():  # monthly data, dated the first of the month
        likely_day_first = bool((first == 1).all())
    return DateOrderEvidence(
        example,
        find_unambiguous_date(first, second),
        find_unambiguous_date(second, first),
        likely_day_first,
    )


def infer_date_format(unique_values: UniqueValues, day_first: bool) -> DateFormat:
    """Infer the strptime formats of `unique_values`, reading ambiguous dates by `day_first`."""
    values = _DROP_ZONE.apply(unique_values.values)
    edits: list[ConversionStep] = [] if values.equals(unique_values.values) else [_DROP_ZONE]
    formats: list[str] = []
    years = np.empty(0, int)
    is_unparsed = np.ones(len(values), dtype=bool)
    is_untried = match_cells(values, rf"{DATE}|\d{{8}}")
    for _ in range(_MAX_FORMAT_ATTEMPTS):
        if not is_untried.any():
            break
        index = int(np.argmax(is_untried))
        is_untried[index] = False
        if strptime_format := _infer_datetime_format(values[index].as_py(), day_first):
            formats.append(strptime_format)
            dates = ToDate((strptime_format,)).apply(values.filter(is_unparsed))
            if "%y" in strptime_format:
                years = np.union1d(years, pd.DatetimeIndex(dates).dropna().year)
            is_unparsed[is_unparsed] = np.isnat(dates)
            is_untried &= is_unparsed
    unique_formats = tuple(dict.fromkeys(formats))
    return DateFormat(edits, unique_formats, unique_values.select(is_unparsed), years)


def build_time_of_day_step(unique_values: UniqueValues) -> ToDate | None:
    """Return the step that parses times of day, or None unless every value is one."""
    if not match_cells(unique_values.values, _TIME_OF_DAY).all():
        return None
    texts = unique_values.to_list(50)
    step = ToDate(
        tuple(
            time_format
            for time_format in _TIME_FORMATS
            if any(_matches_format(text, time_format) for text in texts)
        )
    )
    return None if np.isnat(apply_steps([step], unique_values.values)).any() else step


def compute_time_mask(unique_values: UniqueValues) -> np.ndarray:
    """Return a mask of the values that are times of day or durations.

    The mask is all False unless more than `MAX_INVALID_FRACTION` of the cells are times with a
    separator, since a plain number such as 56.79 also matches the duration pattern.
    """
    if (
        not may_contain(unique_values.values, ":")
        and not match_cells(unique_values.values[:1], _TIME_OF_DAY).any()
    ):
        return np.zeros(len(unique_values.counts), bool)
    is_time = match_cells(unique_values.values, f"{_TIME_OF_DAY}|{ToSeconds.pattern}")
    has_separator = is_time & ~match_cells(unique_values.values, r"\d+(\.\d+)?")
    return is_time & (
        unique_values.counts[has_separator].sum() > MAX_INVALID_FRACTION * unique_values.cell_count
    )


def build_duration_steps(unique_values: UniqueValues) -> list[ConversionStep] | None:
    """Return the steps that parse durations, or None unless every value is one."""
    if not match_cells(unique_values.values, ToSeconds.pattern).all():
        return None
    # A spreadsheet keeps 23:11 as entered, but saves 25:51 as 25:51:00.
    has_three_fields = match_cells(unique_values.values, r"\d+:\d\d:.*")
    is_padded = match_cells(unique_values.values, _STRIP_ZERO_SECONDS.pattern)
    is_rewritten = (
        has_three_fields.any()
        and not has_three_fields.all()
        and (has_three_fields == is_padded).all()
    )
    return [_STRIP_ZERO_SECONDS, ToSeconds()] if is_rewritten else [ToSeconds()]


def build_overflow_hour_steps(unique_values: UniqueValues) -> list[ConversionStep] | None:
    """Return the steps that parse times past 24:00 as hours (25:30 is 25.5), or None on failure."""
    if not match_cells(unique_values.values, r"\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?").all():
        return None
    return [RegexReplace(r"^(\d+:\d\d)$", r"\1:00"), ToSeconds(unit=3600)]


def _infer_datetime_format(text: str, day_first: bool) -> str | None:
    """Return the strptime format of `text`, a date with an optional time, or None."""
    date_text, *time_parts = re.split(rf"(T|,? )(?={TIME_OF_DAY}$)", text, maxsplit=1)
    date_pattern = _find_matching_format(date_text, _iter_date_formats(date_text, day_first))
    if date_pattern is None or not time_parts:
        return date_pattern
    time_text = re.sub(r"(\.\d{6})\d+", r"\1", time_parts[1])
    time_pattern = _find_matching_format(time_text, _TIME_FORMATS)
    return None if time_pattern is None else date_pattern + time_parts[0] + time_pattern


def _iter_date_formats(date_text: str, day_first: bool) -> Iterator[str]:
    """Yield the candidate strptime formats that have the separators of `date_text`."""
    separators = [*re.findall(r"[-/., ]+", date_text), "", ""]
    order = "dm" if day_first else "md"
    for fields in (
        *("Ymd", f"{order}Y", f"{order}y", "Ym", "mY"),
        *("dbY", "dBY", "dby", "dBy", "bdY", "BdY", "bY", "BY", "by"),
    ):
        if len(fields) == len(separators) - 1 or (
            len(separators) == 2 and fields in ("Ymd", "dbY")
        ):
            yield "".join(
                f"%{field}{separator}"
                for field, separator in zip(fields, [*separators, ""], strict=False)
            )


def _find_matching_format(text: str, formats: Iterable[str]) -> str | None:
    return next((pattern for pattern in formats if _matches_format(text, pattern)), None)


def _matches_format(text: str, strptime_format: str) -> bool:
    try:
        datetime.strptime(text, strptime_format)
    except ValueError:
        return False
    return True
