"""Final steps for a numeric column: missing codes, dates stored as numbers and integer casts."""

import re

import numpy as np

from ensemble_core.formatting.text import format_exact
from ensemble_core.readers.inference.missing_codes import detect_missing_codes
from ensemble_core.readers.options import ReadOptions
from ensemble_core.tables.columns import (
    build_overflow_steps,
    is_integer_valued,
    is_likely_missing_code,
)
from ensemble_core.tables.conversion_steps import (
    ConversionStep,
    MaskValues,
    NumberToDate,
    ToNumber,
    apply_steps,
)
from ensemble_core.tables.notes import Notes
from ensemble_core.tables.roles import normalize_name_words
from ensemble_core.tables.table import Role

READ_AS_MISSING_NOTE = "Read {examples} as missing: {cells} in {columns}."
_SERIAL_DAY_RANGE = (10_000, 80_000)  # spreadsheet serial days, 1927 to 2119
_YYYYMMDD_RANGE = (1800_01_01, 2200_01_01)
_DATE_NAME = re.compile(r"(?!.*\bto date)(.* )?date|date of .*|datum|fecha")


def mask_detected_codes(
    name: str, numbers: np.ndarray, unit: str, options: ReadOptions, notes: Notes
) -> list[ConversionStep]:
    """Return a step for each detected missing code that `options` neither keeps nor declares."""
    steps: list[ConversionStep] = []
    for code in detect_missing_codes(name, numbers, unit):
        if code not in (*options.kept_codes, *options.numeric_missing_codes.values()):
            template = (
                f"Read {format_exact(code)} as a missing code, "
                f"since it lies far from every other value: "
                "{cells} in {columns}."
            )
            notes.add_column_note(name, template, cell_count=int(np.count_nonzero(numbers == code)))
            steps.append(MaskValues((code,), is_detected=True))
    return steps


def finalize_numbers(
    name: str, numbers: np.ndarray, options: ReadOptions, role: Role | None, notes: Notes
) -> tuple[np.ndarray, list[ConversionStep]]:
    """Mask out-of-range values and declared missing codes, then cast to dates or int64 if valid.

    Return the converted array and the steps that were applied.
    """
    mask_steps = [
        *build_overflow_steps(name, numbers, notes),
        *_mask_declared_codes(name, numbers, options, notes),
    ]
    numbers = apply_steps(mask_steps, numbers)
    minimum = float(np.fmin.reduce(numbers))
    if is_likely_missing_code(minimum, numbers) and minimum not in options.kept_codes:
        template = (
            "{examples} in {columns} may stand for a missing value ({cells}). "
            "If so, add it as a missing code."
        )
        notes.add_column_note(name, template, [f"{minimum:g}"], int((numbers == minimum).sum()))
    cast_steps: list[ConversionStep] = []
    if minimum > _SERIAL_DAY_RANGE[0] and (date_step := _infer_date_step(name, numbers, role)):
        notes.add_column_note(
            name, "Read numbers such as {examples} in {columns} as dates.", [f"{minimum:.0f}"]
        )
        cast_steps = [date_step]
    elif numbers.dtype.kind == "f" and is_integer_valued(numbers):
        cast_steps = [ToNumber("int64")]
    return apply_steps(cast_steps, numbers), [*mask_steps, *cast_steps]


def _mask_declared_codes(
    name: str, numbers: np.ndarray, options: ReadOptions, notes: Notes
) -> list[MaskValues]:
    """Return a step for each missing code in `options` that occurs in `numbers`."""
    steps = []
    for code, value in options.numeric_missing_codes.items():
        if count := int(np.count_nonzero(numbers == value)):
            notes.add_column_note(name, READ_AS_MISSING_NOTE, [code], count)
            steps.append(MaskValues((value,)))
    return steps


def _infer_date_step(name: str, numbers: np.ndarray, role: Role | None) -> NumberToDate | None:
    """Return the step that converts `numbers` to dates, or None if they are not dates.

    Only `name` or an explicit `role` can distinguish 45306 or 20240115 from an amount.
    """
    if role is not Role.DATE and (role or not _DATE_NAME.fullmatch(normalize_name_words(name))):
        return None
    present = numbers[~np.isnan(numbers)]
    for lower_bound, upper_bound in (_SERIAL_DAY_RANGE, _YYYYMMDD_RANGE):
        if lower_bound < present.min() and present.max() < upper_bound:
            step = NumberToDate(is_day_count=lower_bound == _SERIAL_DAY_RANGE[0])
            if not step.is_day_count and not is_integer_valued(present):
                return None
            return None if np.isnat(step.apply(present)).any() else step
    return None
