"""Steps that convert one column's cells. `export.conversion_code` writes each as pandas code."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

PADDING = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"
STRPTIME_LAST_YEAR = 2068  # %y reads 69 as 1969 and 68 as 2068

Cells = Any  # one column: a NumPy array of numbers or dates, or an Arrow array of text


@dataclass(frozen=True)
class Trim:
    """Strip leading and trailing characters from text cells."""

    characters: str = ""  # the characters to strip; empty means Unicode whitespace

    def apply(self, cells: Cells) -> Cells:
        """Return the stripped text."""
        if self.characters:
            return pc.utf8_trim(cells, self.characters)
        return pc.utf8_trim_whitespace(cells)


@dataclass(frozen=True)
class ReplaceValues:
    """Replace whole text cells by lookup. A replacement of None makes the cell missing."""

    replacements: Mapping[str, str | None]

    def apply(self, cells: Cells) -> Cells:
        """Return the text with the mapped values replaced and the others unchanged."""
        indices = pc.index_in(cells, pa.array(list(self.replacements), cells.type))
        replacements = pa.array(list(self.replacements.values()), cells.type).take(indices)
        return pc.if_else(indices.is_valid(), replacements, cells)


@dataclass(frozen=True)
class RegexReplace:
    """Replace regex matches in each cell. `pattern` must mean the same to RE2 and to `re`."""

    pattern: str
    replacement: str

    def apply(self, cells: Cells) -> Cells:
        """Return the text with every match of `pattern` replaced."""
        return pc.replace_substring_regex(cells, self.pattern, self.replacement)


@dataclass(frozen=True)
class ToNumber:
    """Cast text or numbers to a numeric dtype."""

    dtype: Literal["int64", "float64"]

    def apply(self, cells: Cells) -> Cells:
        """Return `cells` as a NumPy array of `dtype`."""
        if isinstance(cells, np.ndarray):
            return cells.astype(self.dtype)
        return cells.cast(self.dtype).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class ToDate:
    """Parse text as dates, using for each cell the first of the strptime `formats` that matches."""

    formats: tuple[str, ...]
    last_year: int = STRPTIME_LAST_YEAR  # a later two-digit year is shifted back by 100 years

    def shifts_century(self, date_format: str) -> bool:
        """Return whether `last_year` overrides strptime's century for `date_format`."""
        return "%y" in date_format and self.last_year < STRPTIME_LAST_YEAR

    def apply(self, cells: Cells) -> Cells:
        """Return a datetime64[us] array, with NaT where no format matches."""
        text = pd.Series(cells, dtype="str")
        dates = np.full(len(text), np.datetime64("NaT", "us"))
        for date_format in self.formats:
            is_unparsed = np.isnat(dates)
            parsed = pd.to_datetime(text[is_unparsed], format=date_format, errors="coerce")
            if self.shifts_century(date_format):
                is_after_last_year = parsed.dt.year > self.last_year
                parsed = parsed.mask(is_after_last_year, parsed - pd.DateOffset(years=100))
            dates[is_unparsed] = parsed
        return dates


@dataclass(frozen=True)
class NumberToDate:
    """Convert spreadsheet serial days, or integers such as 20240131, to dates."""

    is_day_count: bool  # True: spreadsheet serial days since 1899-12-30; False: YYYYMMDD

    @property
    def arguments(self) -> dict[str, Any]:
        """The keyword arguments for `pandas.to_datetime`."""
        return {"unit": "D", "origin": "1899-12-30"} if self.is_day_count else {"format": "%Y%m%d"}

    def apply(self, cells: Cells) -> Cells:
        """Return a datetime64[us] array, with NaT for invalid dates."""
        values = cells if self.is_day_count else pd.array(cells, dtype="Int64").astype("str")
        return pd.to_datetime(values, errors="coerce", **self.arguments).as_unit("us").to_numpy()


@dataclass(frozen=True)
class ToHours:
    """Convert times of day, already parsed as datetimes, to hours since midnight."""

    def apply(self, cells: Cells) -> Cells:
        """Return the hours as floats: 18:30 gives 18.5."""
        return (cells - cells.astype("datetime64[D]")) / np.timedelta64(1, "h")


@dataclass(frozen=True)
class ToSeconds:
    """Parse durations such as 56.79, 33:05, 1:02:10 or "1 day, 1:55:00".

    The rightmost field is always read as seconds.
    """

    pattern = r"^(?:(\d+) days?,? )?(?:(?:(\d+):)?(\d+):)?([0-5]\d(?:\.\d+)?)$"
    seconds = (86400, 3600, 60, 1)

    unit: int = 1  # seconds per unit of the result: 3600 gives hours

    def apply(self, cells: Cells) -> Cells:
        """Return the durations in multiples of `unit` seconds, with NaN where `pattern` fails."""
        parts = pd.Series(cells, dtype="str").str.extract(self.pattern).astype(float)
        return parts.mul([*self.seconds]).sum(axis=1, min_count=1).to_numpy() / self.unit


@dataclass(frozen=True)
class MaskValues:
    """Replace the values in `numbers` with NaN."""

    numbers: tuple[float, ...]
    is_detected: bool = False  # True for missing codes that were detected rather than declared

    def apply(self, cells: Cells) -> Cells:
        """Return a float copy of `cells` with NaN in place of `numbers`."""
        return np.where(np.isin(cells, self.numbers), np.nan, cells)


ConversionStep = (
    Trim
    | ReplaceValues
    | RegexReplace
    | ToNumber
    | ToDate
    | NumberToDate
    | ToHours
    | ToSeconds
    | MaskValues
)


def apply_steps(steps: Iterable[ConversionStep], cells: Cells) -> Cells:
    """Apply `steps` to `cells` in order and return the result."""
    for step in steps:
        cells = step.apply(cells)
    return cells
