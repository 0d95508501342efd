"""User-facing notes on how a numeric column was parsed."""

import numpy as np

from ensemble_core.formatting.text import format_exact
from ensemble_core.readers.inference.locale import ColumnProfile, FileLocale
from ensemble_core.readers.inference.numbers import NumberFormat
from ensemble_core.readers.inference.units import OMITTED_PERCENT_EDIT
from ensemble_core.tables.notes import Notes

DECIMAL_COMMA_NOTE = "Read {columns} with a decimal comma: 1.234,5 is 1234.5."
DECIMAL_CONFLICT_NOTE = (
    "The numbers in {columns} cannot have the chosen decimal mark, so they keep their own."
)
_SCALE_NOTES = {
    "percent": "Read the percentages in {columns} as fractions: 66% is 0.66.",
    "magnitude": "Read k, M and B in {columns} as thousands, millions and billions: 1.5k is 1500.",
}


def add_number_format_notes(
    name: str,
    profile: ColumnProfile,
    inferred_format: NumberFormat,
    file_locale: FileLocale,
    notes: Notes,
) -> None:
    """Add notes on the decimal mark, scale, unit and reformatted values of the column `name`."""
    candidates = profile.numbers
    assert candidates is not None
    notation = candidates.notation
    decimal = file_locale.resolve_decimal(profile)
    if file_locale.options.decimal not in (None, decimal) and not profile.has_native_numbers:
        notes.add_column_note(name, DECIMAL_CONFLICT_NOTE)
    if example := file_locale.find_ambiguous_number(profile):
        meaning = "a decimal mark" if decimal in example else "a thousands mark"
        template = (
            f"Numbers such as {{examples}} in {{columns}} are ambiguous. Read the mark as "
            f"{meaning}; choose the decimal mark if that is wrong."
        )
        notes.add_column_note(name, template, [example])
    elif inferred_format.edits and decimal == ",":
        notes.add_column_note(name, DECIMAL_COMMA_NOTE)
    elif len(inferred_format.edits) > len(notation.edits):
        notes.add_column_note(name, "Read {columns} as numbers: 1,234.5 is 1234.5 and (5) is -5.")
    if notation.scale and len(notation.edits) > bool(notation.unit):
        notes.add_column_note(name, _SCALE_NOTES[notation.scale])
    if OMITTED_PERCENT_EDIT in notation.edits:
        template = "Read numbers without a % sign in {columns} as percentages too: {examples}."
        notes.add_column_note(name, template, profile.values.select(candidates.is_plain).to_list(3))
    if notation.unit:
        template = "Dropped {examples} from the numbers in {columns}, without rescaling them."
        notes.add_column_note(name, template, [notation.unit])
    for text, number in list(inferred_format.replacements.items())[:3]:
        template = "Read oddly written numbers in {columns}: {examples}."
        notes.add_column_note(name, template, [f"{text} as {number}"])


def add_missing_percent_note(name: str, numbers: np.ndarray, notes: Notes) -> None:
    """Add a note if new `numbers` exceed 1 in a column that held percentages in training."""
    if (maximum := np.fmax.reduce(numbers)) > 1:
        template = (
            "In training, {columns} held percentages, and 66% was 0.66. Here, numbers such as "
            "{examples} have no % sign and are not rescaled. Add it if they are percentages."
        )
        notes.add_column_note(name, template, [format_exact(maximum)])
