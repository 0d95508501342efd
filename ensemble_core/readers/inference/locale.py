"""Profile text columns and infer the file's decimal mark and date order for ambiguous ones."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.readers.inference.dates import (
    DateOrderEvidence,
    infer_date_order,
    is_mostly_dates,
)
from ensemble_core.readers.inference.numbers import NumberCandidates, find_number_candidates
from ensemble_core.readers.inference.unique_values import TextColumn, UniqueValues
from ensemble_core.readers.options import ReadOptions
from ensemble_core.readers.patterns import MISSING_MARKERS, classify_cell
from ensemble_core.tables.conversion_steps import Cells
from ensemble_core.tables.recipe import Recipe


@dataclass(frozen=True)
class ColumnProfile:
    """The evidence on one text column's type, independent of the other columns."""

    column: TextColumn
    missing_markers: UniqueValues  # values that count as missing if the column is numbers or dates
    values: UniqueValues  # all other values
    numbers: NumberCandidates | None  # None if the column has dates, or no digits in the sample
    has_dates: bool
    date_order: DateOrderEvidence | None
    has_native_numbers: bool  # the file stored typed numbers, so their text has a decimal point


def profile_column(
    cells: Cells, missing_codes: Collection[str], has_native_numbers: bool
) -> ColumnProfile:
    """Collect the evidence on whether the text `cells` are numbers or dates.

    `missing_codes` are the user's markers, in addition to the built-in ones. `has_native_numbers`
    is True if the file stored typed numbers in the column, so the decimal mark is a point.
    """
    column = TextColumn(cells)
    unique_values = column.unique_values
    code_variants = [code.lower() for code in missing_codes]
    integer_codes = [code for code in missing_codes if code.removeprefix("-").isdecimal()]
    code_variants += [
        code + zeros for code in integer_codes for zeros in (".0", ",0", ".00", ",00")
    ]
    markers = pa.array([*MISSING_MARKERS, *code_variants], pa.large_string())
    is_marker = pc.is_in(pc.utf8_lower(unique_values.values), markers).to_numpy(
        zero_copy_only=False
    )
    values = unique_values.select(~is_marker)
    sample = values.to_list(20)
    has_dates = any(classify_cell(text) == "date" for text in sample) and is_mostly_dates(values)
    has_digits = any(character.isdigit() for text in sample for character in text[:6])
    numbers = find_number_candidates(values) if has_digits and not has_dates else None
    date_order = infer_date_order(values) if has_dates else None
    return ColumnProfile(
        column,
        unique_values.select(is_marker),
        values,
        numbers,
        has_dates,
        date_order,
        has_native_numbers,
    )


@dataclass(frozen=True)
class FileLocale:
    """The decimal mark and date order of a file, used for columns that are ambiguous alone."""

    options: ReadOptions
    decimal: str | None  # the decimal mark that most columns prove, if any
    day_first: bool | None  # None unless the columns that prove an order all agree
    has_semicolons: bool  # the delimiter is ";", which suggests a decimal comma and day first

    @classmethod
    def from_profiles(
        cls,
        profiles: Collection[ColumnProfile],
        options: ReadOptions,
        recipe: Recipe,
        point_column_count: int = 0,
    ) -> FileLocale:
        """Infer the locale from the `profiles` of the text columns and the file's `recipe`.

        `point_column_count` is the number of other columns that prove a decimal point.
        """
        decimal_votes = Counter(
            profile.numbers.proven_decimal
            for profile in profiles
            if profile.numbers and profile.numbers.is_mostly_numeric
        )
        decimal_votes["."] += point_column_count
        if recipe.parsed_decimal == ",":
            decimal_votes[","] += recipe.width
        decimal = (
            "," if decimal_votes[","] > decimal_votes["."] else "." if decimal_votes["."] else None
        )
        orders = {
            profile.date_order.proven_day_first for profile in profiles if profile.date_order
        } - {None}
        return cls(
            options, decimal, orders.pop() if len(orders) == 1 else None, recipe.separator == ";"
        )

    def resolve_decimal(self, profile: ColumnProfile) -> str:
        """Return the column's decimal mark.

        In order of precedence: the user's option unless the column rules it out, the column's own
        evidence, the file's, and finally the delimiter.
        """
        if profile.has_native_numbers or profile.numbers is None:
            return "."
        if (requested := self.options.decimal) and not profile.numbers.rules_out(requested):
            return requested
        inferred = profile.numbers.proven_decimal or self.decimal
        return inferred or (
            "," if self.has_semicolons and profile.numbers.find_example_with(",") else "."
        )

    def find_ambiguous_number(self, profile: ColumnProfile) -> str | None:
        """Return a value such as 1,234 whose decimal mark is undetermined, or None."""
        numbers = profile.numbers
        if numbers is None or profile.has_native_numbers or self.options.decimal:
            return None
        if numbers.proven_decimal or self.decimal:
            return None
        return numbers.find_example_with(",") or (
            numbers.find_example_with(".") if self.has_semicolons else None
        )

    def resolve_day_first(self, date_order: DateOrderEvidence | None) -> bool:
        """Return whether to read a column's dates day first.

        In order of precedence: the user's option, the column's proven order, the file's, the
        column's likely order, and finally the delimiter and decimal mark.
        """
        evidence = (
            (date_order.proven_day_first, self.day_first, date_order.likely_day_first)
            if date_order
            else ()
        )
        candidates = (self.options.day_first, *evidence, self.has_semicolons or self.decimal == ",")
        return next(candidate for candidate in candidates if candidate is not None)
