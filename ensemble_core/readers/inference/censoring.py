"""Censored values, such as the detection limit `<0.5`, and the numbers substituted for them."""

import numpy as np

from ensemble_core.readers.inference.format_details import FormatDetails
from ensemble_core.readers.inference.numbers import NumberFormat
from ensemble_core.readers.inference.unique_values import match_cells
from ensemble_core.tables.conversion_steps import RegexReplace
from ensemble_core.tables.notes import Notes

_SIGNS = {"below_limit": "<≤", "above_limit": ">≥"}
_NOTES = {
    "below_limit": "Read values below a detection limit in {columns} as the lowest: {examples}",
    "above_limit": "Read values above a limit in {columns} as the highest: {examples}",
}


def substitute_censored(
    name: str, number_format: NumberFormat, training_details: FormatDetails | None, notes: Notes
) -> dict[str, str]:
    """Return the substitute for each side on which the column is censored, as format details.

    The keys are "below_limit" and "above_limit". For new rows, `training_details` gives the
    substitutes; one that it lacks is computed from the limits alone.
    """
    censored = number_format.censored
    substitutes: dict[str, str] = {}
    if not censored.cell_count:
        return substitutes
    measured = (
        number_format.parse(number_format.numbers) if training_details is None else np.empty(0)
    )
    for side, signs in _SIGNS.items():
        side_values = censored.select(match_cells(censored.values, f"[{signs}].*"))
        if side_values.cell_count:
            substitute = _compute_substitute(side, number_format.parse(side_values), measured)
            substitutes[side] = (training_details or {}).get(side, f"{substitute:.12g}")
            examples = [f"{text} as {substitutes[side]}" for text in side_values.to_list(3)]
            template = _NOTES[side] + " ({cells}). To keep them, set the column type to category."
            notes.add_column_note(name, template, examples, side_values.cell_count)
    return substitutes


def build_censoring_edits(substitutes: FormatDetails) -> list[RegexReplace]:
    """Return the edits that replace each censored value with the substitute for its side."""
    return [RegexReplace(f"^.*[{_SIGNS[side]}].*$", number) for side, number in substitutes.items()]


def _compute_substitute(side: str, limits: np.ndarray, measured: np.ndarray) -> float:
    """Return a value beyond all `limits` and `measured` values on the given `side`.

    Below, it is half the minimum, by the usual convention. Above, it is the maximum plus 10%.
    """
    values = np.concatenate([limits, measured[np.isfinite(measured)]])
    if side == "above_limit":
        highest = float(values.max())
        return highest + (abs(highest) / 10 or 1)
    # A concentration must not turn negative because the column also has zeros or missing codes.
    lowest = float(values[values > 0].min() if limits.min() > 0 else values.min())
    return lowest - (abs(lowest) / 2 or 1)
