"""Distinguish prose from delimited text."""

import re
from collections import Counter

from ensemble_core.errors import InputError

# Sequences that separate cells but are rare in sentences.
_CELL_BOUNDARY = re.compile(r"\S[\t|]|[,;](?!\d{3}\b|[\"”’'] )\S|[^\s.!?] {2,}\S|\d \d")
_SENTENCE_END = re.compile(r"[^\W\d][.!?][\"”’']?(?:\s|$)|。")


def validate_not_prose(text: str) -> None:
    """Raise InputError if `text` consists of sentences that no separator splits evenly."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(_SENTENCE_END.findall(text)) < len(lines) / 4:
        return
    has_cells = [_CELL_BOUNDARY.search(line) is not None for line in lines]
    if sum(has_cells) > len(lines) / 4 or all(has_cells[-2:]):
        return
    for separator in ",;":
        separator_counts = Counter(line.count(separator) for line in lines)
        separator_count, line_count = separator_counts.most_common(1)[0]
        if separator_count and line_count > max(1, 0.8 * len(lines)):
            return
    raise InputError(
        "This file holds sentences, not a table. Choose a file with one row for each example and "
        "one column for each variable, such as a spreadsheet saved as CSV."
    )
