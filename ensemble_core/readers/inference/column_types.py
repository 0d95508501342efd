"""Infer each column's type, convert its cells and add a note for every change of value."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ensemble_core.errors import InputError
from ensemble_core.readers.inference.censoring import build_censoring_edits, substitute_censored
from ensemble_core.readers.inference.centuries import infer_last_year
from ensemble_core.readers.inference.dates import (
    DateFormat,
    build_duration_steps,
    build_overflow_hour_steps,
    build_time_of_day_step,
    compute_time_mask,
    infer_date_format,
)
from ensemble_core.readers.inference.format_details import (
    FormatDetails,
    append_details,
    parse_details,
)
from ensemble_core.readers.inference.labels import (
    find_label_variants,
    map_label_variants,
    normalize_unicode,
)
from ensemble_core.readers.inference.locale import ColumnProfile, FileLocale
from ensemble_core.readers.inference.number_notes import (
    DECIMAL_COMMA_NOTE,
    DECIMAL_CONFLICT_NOTE,
    add_missing_percent_note,
    add_number_format_notes,
)
from ensemble_core.readers.inference.numbers import (
    MAX_INVALID_FRACTION,
    NumberFormat,
    find_number_candidates,
    infer_number_format,
)
from ensemble_core.readers.inference.numeric_cleanup import (
    READ_AS_MISSING_NOTE,
    finalize_numbers,
    mask_detected_codes,
)
from ensemble_core.readers.inference.unique_values import UniqueValues, match_cells
from ensemble_core.readers.inference.units import is_currency
from ensemble_core.readers.options import ReadOptions
from ensemble_core.readers.patterns import ALWAYS_MISSING, MAYBE_MISSING
from ensemble_core.tables.columns import compute_missing_mask, is_integer_valued, is_number
from ensemble_core.tables.conversion_steps import (
    Cells,
    ConversionStep,
    ReplaceValues,
    ToHours,
    ToNumber,
    apply_steps,
)
from ensemble_core.tables.notes import Notes, quote_text
from ensemble_core.tables.recipe import Recipe
from ensemble_core.tables.table import Role

_INVALID_VALUES_NOTE = (
    "Read {cells} in {columns} as missing, as the rest are numbers or dates: {examples}. "
    "To keep them, set the column type to category."
)
_CALENDAR_NAMES = {"year", "month", "week", "day", "hour", "minute", "second"}
_TIME_OF_DAY_FORMAT = "time of day, in hours"
_DURATION_FORMAT = "duration"
_MAX_TIME_CATEGORIES = 24  # up to this many distinct times stay text, one category each


@dataclass(frozen=True)
class ColumnConversion:
    """The inferred format of a column, the steps that convert it and its decimal mark, if any."""

    format: str
    steps: list[ConversionStep]
    decimal: str | None = None


@dataclass(frozen=True)
class TypeInferrer:
    """Infer the type of each column of one file and convert its cells.

    Attributes
    ----------
    options : ReadOptions
        The user's read options.
    roles : mapping of str to Role
        Column types that are set explicitly rather than inferred.
    file_locale : FileLocale
        Decimal mark and date order for ambiguous columns.
    recipe : Recipe
        How the file was parsed.
    notes : Notes
        Receives a note for each assumption.
    formats : mapping of str to str, optional
        Column formats of the training table. Set only when reading new rows.
    """

    options: ReadOptions
    roles: Mapping[str, Role]
    file_locale: FileLocale
    recipe: Recipe
    notes: Notes
    formats: Mapping[str, str] | None = None

    def convert_column(
        self, name: str, cells: Cells, profile: ColumnProfile | None
    ) -> tuple[Cells, ColumnConversion]:
        """Return the converted cells of the column `name` and the conversion that produced them.

        `profile` is None if `cells` are already numbers or dates. Text is tried as dates, times and
        numbers, in that order, and otherwise stays text.
        """
        if profile is None:
            conversion = self._infer_typed_format(name, cells)
        else:
            inferred = (
                self._infer_dates(name, profile)
                or self._infer_times(name, profile)
                or self._infer_numbers(name, profile)
                or self._infer_labels(name, profile)
            )
            cells = profile.column.convert(inferred.steps)
            conversion = replace(inferred, steps=profile.column.trim_steps + inferred.steps)
        if not is_number(cells):
            return cells, conversion
        role = self.roles.get(name)
        training_details = self._get_training_details(name)
        details = parse_details(conversion.format)
        steps: list[ConversionStep] = []
        if training_details is not None:  # new rows reuse the missing codes detected in training
            if training_details.get("scale") == "percent" and "scale" not in details:
                add_missing_percent_note(name, cells, self.notes)
        elif role in (None, Role.NUMBER) and conversion.format.startswith("number"):
            unit = details.get("unit", "")
            steps = mask_detected_codes(name, cells, unit, self.options, self.notes)
        cells, final_steps = finalize_numbers(
            name, apply_steps(steps, cells), self.options, role, self.notes
        )
        column_format = conversion.format if is_number(cells) else "date"
        return cells, replace(
            conversion, format=column_format, steps=conversion.steps + steps + final_steps
        )

    def _get_training_details(self, name: str) -> FormatDetails | None:
        """Return the details of the column's format in training; None for the training table."""
        return None if self.formats is None else parse_details(self.formats.get(name, ""))

    def _infer_typed_format(self, name: str, cells: Cells) -> ColumnConversion:
        """Return the format of a column that the file parser already read as numbers or dates."""
        if not is_number(cells):
            return ColumnConversion("date", [])
        marker = self.recipe.parsed_marker
        if marker and (count := int(compute_missing_mask(cells).sum())):
            template = "Read {examples}, like a blank, as missing: {cells} in {columns}."
            self.notes.add_column_note(name, template, [marker], count)
        if is_integer_valued(cells) or self.recipe.format != "text":
            return ColumnConversion("number", [])
        if self.recipe.parsed_decimal == ",":
            self.notes.add_column_note(name, DECIMAL_COMMA_NOTE)
            return ColumnConversion("number, decimal comma", [], ",")
        if self.options.decimal == ",":
            self.notes.add_column_note(name, DECIMAL_CONFLICT_NOTE)
        return ColumnConversion("number", [], ".")

    def _map_to_missing(
        self, name: str, template: str, values: UniqueValues
    ) -> dict[str, str | None]:
        """Return a mapping of each of `values` to None, and add a note on the non-empty ones."""
        non_empty = values.select(~match_cells(values.values, "")) if values.cell_count else values
        if non_empty.cell_count:
            self.notes.add_column_note(name, template, non_empty.to_list(20), non_empty.cell_count)
        return dict.fromkeys(values.to_list())

    def _map_unparsed_to_missing(
        self, name: str, profile: ColumnProfile, invalid_values: UniqueValues
    ) -> dict[str, str | None]:
        """Return a mapping of the missing-value markers and `invalid_values` to None."""
        markers = self._map_to_missing(name, READ_AS_MISSING_NOTE, profile.missing_markers)
        return markers | self._map_to_missing(name, _INVALID_VALUES_NOTE, invalid_values)

    def _infer_dates(self, name: str, profile: ColumnProfile) -> ColumnConversion | None:
        """Return the conversion to dates, or None if the column does not contain dates."""
        role = self.roles.get(name)
        date_order = profile.date_order
        if role not in (None, Role.DATE) or not (profile.has_dates or role):
            return None
        if (
            date_order
            and date_order.day_first
            and date_order.month_first
            and self.options.day_first is None
        ):
            template = (
                "Kept {columns} as text: dates such as {examples} put day and month in different "
                "orders. Make them agree, or choose the order."
            )
            self.notes.add_column_note(
                name, template, [date_order.day_first, date_order.month_first]
            )
            return None
        day_first = self.file_locale.resolve_day_first(date_order)
        inferred_format = infer_date_format(profile.values, day_first)
        if not inferred_format.formats or not (
            role or _is_within_tolerance(inferred_format.invalid_values, profile.values)
        ):
            return None
        if date_order and date_order.proven_day_first is None and self.options.day_first is None:
            template = (
                f"Dates such as {{examples}} in {{columns}} are ambiguous. Read them "
                f"{'day' if day_first else 'month'} first; choose the other order if that is wrong."
            )
            self.notes.add_column_note(name, template, [date_order.example])
        elif date_order:
            self.notes.add_column_note(
                name, f"Read the dates in {{columns}} {'day' if day_first else 'month'} first."
            )
        last_year = self._choose_last_year(name, inferred_format)
        if inferred_format.drops_zone:
            self.notes.add_column_note(
                name, "Kept the clock times in {columns} without their time zone."
            )
        replacements = self._map_unparsed_to_missing(name, profile, inferred_format.invalid_values)
        steps = _build_replace_steps(replacements) + inferred_format.build_steps(last_year)
        column_format = f"date, {' or '.join(inferred_format.formats)}"
        return ColumnConversion(
            append_details(column_format, last_year=str(last_year or "")), steps
        )

    def _choose_last_year(self, name: str, inferred_format: DateFormat) -> int | None:
        """Return the end of the 100-year window of the two-digit years, if there are any."""
        if not len(years := inferred_format.two_digit_years):
            return None
        training_details = self._get_training_details(name) or {}
        last_year = int(training_details.get("last_year") or infer_last_year(name, years % 100))
        years = np.where(years > last_year, years - 100, years)
        span = " to ".join(map(str, np.unique([years.min(), years.max()])))
        template = (
            f"Read the two-digit years in {{columns}} as {span}. "
            "If the century is wrong, save the years with four digits."
        )
        self.notes.add_column_note(name, template)
        return last_year

    def _infer_numbers(self, name: str, profile: ColumnProfile) -> ColumnConversion | None:
        """Return the conversion to numbers, or None if the column does not contain numbers."""
        role = self.roles.get(name)
        training_details = self._get_training_details(name)
        if (
            profile.numbers
            and training_details
            and ("scale" in training_details or "unit" in training_details)
        ):
            profile = self._apply_training_notation(name, profile, training_details)
        if profile.numbers is None:
            return None
        notation = profile.numbers.notation
        decimal = self.file_locale.resolve_decimal(profile)
        inferred_format = infer_number_format(profile.numbers, decimal)
        if not inferred_format.numbers.cell_count and not inferred_format.censored.cell_count:
            return None
        if role is not Role.NUMBER and not self._is_numeric_column(name, profile, inferred_format):
            return None
        add_number_format_notes(name, profile, inferred_format, self.file_locale, self.notes)
        substitutes = substitute_censored(name, inferred_format, training_details, self.notes)
        replacements = inferred_format.replacements | self._map_unparsed_to_missing(
            name, profile, inferred_format.invalid_values
        )
        is_int64 = not replacements and not profile.column.has_missing
        is_int64 = is_int64 and bool(match_cells(profile.values.values, r"-?\d{1,18}").all())
        edits = [*inferred_format.edits, *build_censoring_edits(substitutes)]
        steps = [
            *_build_replace_steps(replacements),
            *edits,
            ToNumber("int64" if is_int64 else "float64"),
        ]
        column_format = "number, decimal comma" if decimal == "," else "number"
        column_format = append_details(
            column_format, unit=notation.unit, scale=notation.scale, **substitutes
        )
        return ColumnConversion(column_format, steps, decimal)

    def _apply_training_notation(
        self, name: str, profile: ColumnProfile, training_details: FormatDetails
    ) -> ColumnProfile:
        """Parse suffixes as in training. Raise InputError if the unit differs from training's."""
        expected_unit = training_details.get("unit", "")
        has_magnitudes = training_details.get("scale") == "magnitude" or is_currency(expected_unit)
        candidates = find_number_candidates(profile.values, has_magnitudes)
        if expected_unit and (unit := candidates.notation.unit) not in ("", expected_unit):
            raise InputError(
                f"{quote_text(name)} was in {quote_text(expected_unit)} "
                f"in training, but here it is in "
                f"{quote_text(unit)}. Convert the column to {quote_text(expected_unit)}."
            )
        return replace(profile, numbers=candidates)

    def _is_numeric_column(
        self, name: str, profile: ColumnProfile, inferred_format: NumberFormat
    ) -> bool:
        """Return whether the column is numeric, rather than codes, bins or mixed text."""
        assert profile.numbers
        numbers = inferred_format.numbers
        censored = inferred_format.censored
        invalid_values = inferred_format.invalid_values
        if name in self.roles and (
            censored.cell_count or profile.numbers.notation.scale == "magnitude"
        ):
            return False
        if censored.cell_count and _are_bins(numbers, censored):
            return False
        if match_cells(numbers.values, r"\d+").all():
            zero_padded = numbers.select(match_cells(numbers.values, r"0\d+"))
            long_integers = numbers.select(match_cells(numbers.values, r"\d{16,}"))
            is_int64 = not (
                profile.missing_markers.cell_count
                or profile.column.has_missing
                or invalid_values.cell_count
            )
            is_int64 = is_int64 and not match_cells(long_integers.values, r"\d{19,}").any()
            if (zero_padded.cell_count and name.lower() not in _CALENDAR_NAMES) or (
                long_integers.cell_count > numbers.cell_count / 2 and not is_int64
            ):
                template = "Kept codes such as {examples} in {columns} as text, digit for digit."
                self.notes.add_column_note(
                    name,
                    template,
                    (zero_padded if zero_padded.cell_count else long_integers).to_list(1),
                )
                return False
            is_ordinal_scale = len(numbers.counts) <= 10  # 0, 1, 2, "3+" or "None"
            has_none = any(text.lower() == "none" for text in profile.missing_markers.to_list())
            if is_ordinal_scale and (
                has_none or invalid_values.cell_count > max(1, numbers.cell_count / 100)
            ):
                return False
        if not invalid_values.cell_count:
            return True
        if name not in self.roles and _is_within_tolerance(invalid_values, profile.values):
            return True
        if (
            name not in self.roles
            and numbers.cell_count + censored.cell_count > invalid_values.cell_count
        ):
            template = (
                "Kept {columns} as text, because numbers are mixed with values such as {examples}. "
                "To read those as missing, set the column type to number."
            )
            self.notes.add_column_note(name, template, invalid_values.to_list(1))
        return False

    def _infer_times(self, name: str, profile: ColumnProfile) -> ColumnConversion | None:
        """Return the conversion of times of day or durations, or None if it does not apply."""
        role = self.roles.get(name)
        should_convert = role is Role.NUMBER or (
            role is None and len(profile.values.counts) > _MAX_TIME_CATEGORIES
        )
        if not should_convert or not (is_time := compute_time_mask(profile.values)).any():
            return None
        times = profile.values.select(is_time)
        invalid_values = profile.values.select(~is_time)
        if not (role or _is_within_tolerance(invalid_values, profile.values)):
            return None
        training_format = (self.formats or {}).get(name)
        steps: list[ConversionStep] | None
        if training_format != _DURATION_FORMAT and (
            steps := _build_hour_steps(times, allow_overflow=training_format == _TIME_OF_DAY_FORMAT)
        ):
            self.notes.add_column_note(name, "Read the times in {columns} as hours: 18:30 is 18.5.")
            column_format = _TIME_OF_DAY_FORMAT
        elif training_format != _TIME_OF_DAY_FORMAT and (steps := build_duration_steps(times)):
            template = (
                "Read the durations in {columns} in their last unit: 33:05 is 1985. "
                "If they are scores or codes, set the column type to category."
            )
            self.notes.add_column_note(name, template)
            column_format = _DURATION_FORMAT
        else:
            return None
        replacements = self._map_unparsed_to_missing(name, profile, invalid_values)
        return ColumnConversion(column_format, [*_build_replace_steps(replacements), *steps])

    def _infer_labels(self, name: str, profile: ColumnProfile) -> ColumnConversion:
        """Return the conversion of a text column: mask missing markers and merge label variants."""
        unique_values = profile.column.unique_values
        markers = profile.missing_markers.to_list()
        missing_texts = ALWAYS_MISSING.union(self.options.missing_codes)
        if (
            not profile.values.cell_count
            and len(set(markers) - missing_texts) == 1
            and not profile.column.has_missing
        ):
            missing_texts = missing_texts.union(text for text in markers if text.lower() != "none")
        if self.options.merge_labels and self.options.missing_codes:
            variants = find_label_variants(self.options.missing_codes, unique_values)
            markers = list(dict.fromkeys([*markers, *variants]))
            missing_texts = missing_texts.union(variants)
        replacements: dict[str, str | None] = {}
        if missing_markers := [text for text in markers if text in missing_texts]:
            is_missing = unique_values.is_in(pa.array(missing_markers, pa.large_string()))
            replacements = self._map_to_missing(
                name, READ_AS_MISSING_NOTE, unique_values.select(is_missing)
            )
            unique_values = unique_values.select(~is_missing)
        if kept_markers := [
            text for text in markers if text not in missing_texts and text.lower() in MAYBE_MISSING
        ]:
            template = (
                "Kept {examples} as a category in {columns}. If it means missing, "
                "add it as a missing code."
            )
            self.notes.add_column_note(name, template, kept_markers)
        if self.options.merge_labels and (merged := map_label_variants(unique_values)):
            template = "Merged spellings of one label in {columns}: {examples}."
            if examples := [
                f"{variant} into {label}"
                for variant, label in merged.items()
                if normalize_unicode(variant) != label
            ]:
                self.notes.add_column_note(name, template, examples)
            replacements |= merged
        if profile.column.trim_steps:
            self.notes.add_column_note(name, "Trimmed the spaces around values in {columns}.")
        return ColumnConversion("text", _build_replace_steps(replacements))


def _build_hour_steps(times: UniqueValues, allow_overflow: bool) -> list[ConversionStep] | None:
    """Return the steps that convert `times` to hours, or None if they cannot be parsed.

    `allow_overflow` accepts 24:00 and later: race times that were all valid times of day in
    training may exceed that in new rows.
    """
    if step := build_time_of_day_step(times):
        return [step, ToHours()]
    return build_overflow_hour_steps(times) if allow_overflow else None


def _build_replace_steps(replacements: Mapping[str, str | None]) -> list[ConversionStep]:
    return [ReplaceValues(replacements)] if replacements else []


def _are_bins(numbers: UniqueValues, censored: UniqueValues) -> bool:
    """Return whether `censored` are bin labels, as in `<=50K, >50K` or the scale `1, 2, 3, >3`."""
    if len(numbers.counts) < 2:
        return True
    return censored.cell_count > 1 and bool(match_cells(numbers.values, r"\d").all())


def _is_within_tolerance(invalid_values: UniqueValues, values: UniqueValues) -> bool:
    """Return whether `invalid_values` are rare enough among `values` to be data entry errors.

    More of them indicate that the column has another type.
    """
    max_count = max(MAX_INVALID_FRACTION * values.cell_count, 1 if values.cell_count > 2 else 0)
    max_unique_count = max(20, values.cell_count / 500)
    return invalid_values.cell_count <= max_count and len(invalid_values.counts) <= max_unique_count
