"""Match the category labels of new rows to those of the training table."""

import numpy as np
import pandas as pd

from ensemble_core.problems.encoding import format_label
from ensemble_core.readers import ReadOptions
from ensemble_core.readers.inference.labels import (
    expand_initials,
    normalize_label,
    normalize_unicode,
)
from ensemble_core.readers.patterns import ALWAYS_MISSING, MAYBE_MISSING
from ensemble_core.tables.columns import make_frame
from ensemble_core.tables.conversion_steps import PADDING, Cells, ReplaceValues
from ensemble_core.tables.notes import Notes
from ensemble_core.tables.table import Table


def match_training_labels(
    table: Table, name: str, cells: Cells, options: ReadOptions, notes: Notes
) -> Cells:
    """Replace each of `cells` with the training label that differs from it only in formatting.

    `name` is the column of `table` that holds the training labels. Missing-value codes, including
    those in `options`, become None. Matches are reported in `notes`.
    """
    counts = table.frame[name].value_counts()
    training_labels = {format_label(label): label for label in counts.index.tolist()}
    labels_by_key: dict[str, list[str]] = {}
    for label in training_labels:
        labels_by_key.setdefault(make_match_key(label), []).append(label)
    for initial, word in expand_initials(set(labels_by_key)).items():
        equivalents = labels_by_key.get(word) or labels_by_key.get(initial, [])
        labels_by_key = {initial: equivalents, word: equivalents} | labels_by_key
    replacements: dict[str, str | None] = dict.fromkeys([*ALWAYS_MISSING, *options.missing_codes])
    for step in table.recipe.columns[name].steps if table.recipe else ():
        replacements |= step.replacements if isinstance(step, ReplaceValues) else {}

    def match_label(cell: object) -> str | None:
        text = normalize_unicode(format_label(cell).strip(PADDING))
        if text in training_labels or text in replacements:
            return text if text in training_labels else replacements[text]
        if len(matches := labels_by_key.get(make_match_key(text), [])) != 1:
            return text
        template = "Matched labels in {columns} to their spelling in training: {examples}."
        notes.add_column_note(name, template, [f"{text} as {matches[0]}"])
        return matches[0]

    codes, distinct = pd.factorize(make_frame({name: cells})[name])
    matched = list(map(match_label, distinct.tolist()))
    blank_label = None
    if (codes < 0).any() and (
        blank_label := _find_blank_label(counts, len(table.frame), set(matched))
    ):
        notes.add_column_note(
            name, "Matched blanks in {columns} to {examples}, as in training.", [blank_label]
        )
    return np.array(
        [training_labels.get(text or "", text) for text in (*matched, blank_label)], object
    )[codes]


def _find_blank_label(counts: pd.Series, row_count: int, new_labels: set[str | None]) -> str | None:
    """Return the training label that blank cells represent, if training had no blank cell.

    pandas reads the labels NA and None as missing, and saves them as blanks. The most frequent such
    label is chosen, but one that is absent from `new_labels` takes precedence.
    """
    if counts.sum() != row_count:
        return None
    labels = [label for label in map(format_label, counts.index) if label.lower() in MAYBE_MISSING]
    return min(labels, key=new_labels.__contains__, default=None)


def make_match_key(text: str) -> str:
    """Normalize `text` for matching: ignore case, spacing, leading zeros and a trailing ".0".

    Spreadsheets drop a code's leading zeros, and append ".0" in a column with missing values.
    """
    normalized = normalize_label(text).casefold()
    integer_text = normalized.removesuffix(".0")
    return integer_text.lstrip("0") or "0" if integer_text.isdecimal() else normalized
