"""Split delimited text into records, and detect its separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from ensemble_core.errors import InputError
from ensemble_core.readers.patterns import classify_cell
from ensemble_core.readers.structure.header import HEAD_ROW_COUNT
from ensemble_core.tables.recipe import WHITESPACE

# In order of preference: commas and spaces also occur inside values, the others seldom.
SEPARATOR_NAMES = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "pipes",
    ",": "commas",
    WHITESPACE: "spaces",
}
_UNSPLIT_CELL = re.compile(r"[\t;|]|,\S|\S {2,}\S|\d \d")

csv.field_size_limit(2**31 - 1)  # process-wide; the default of 128 kB rejects valid cells


def make_unclosed_quote_error(line_number: int | None) -> InputError:
    """Return the error for a quoted cell that opens near `line_number` and is never closed."""
    location = f" near line {line_number}" if line_number else ""
    return InputError(
        f'A quotation mark ("){location} opens a cell and is never closed, so the rows after it '
        "run together. Remove or close it."
    )


def make_csv_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """Return a `csv.reader` over `lines`. `separator` is one character or `WHITESPACE`."""
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        separator = " "
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def iter_records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield the records of a whole file. Raise InputError if it ends inside a quoted cell."""
    # The reader returns the appended empty line as an empty record, unless a quote is open.
    reader = make_csv_reader(chain(lines, ["\n"]), separator)
    record = next(reader)
    first_line = 1
    next_line = reader.line_num + 1
    for next_record in reader:
        yield record
        record = next_record
        first_line = next_line
        next_line = reader.line_num + 1
    if record:
        raise make_unclosed_quote_error(first_line)


def detect_separator(head: str) -> str:
    """Return the separator of a file that starts with the text `head`.

    A `sep=` line takes precedence. If no candidate splits the rows, the result is a comma.
    """
    if declared := re.match(r'"?sep=([^\w"\r\n])"?[,;\t]*[\r\n]', head, re.IGNORECASE):
        return declared[1] if declared[1].isascii() and declared[1] != " " else WHITESPACE
    lines = [line for line in io.StringIO(head, newline="") if line.strip()]
    lines = lines[:-1] if len(lines) > 5 else lines  # the last may be truncated
    lines = [line for line in lines if not line.startswith(("# ", "%", "@"))] or lines
    candidates = [
        separator for separator in SEPARATOR_NAMES if separator in head or separator == WHITESPACE
    ]
    scores = {separator: _score_separator(lines, separator) for separator in candidates}
    best = max(scores, key=lambda separator: scores[separator])
    return best if scores[best] else ","


def _score_separator(lines: list[str], separator: str) -> float:
    """Score `separator`: higher if it gives rows of equal width whose cells need no splitting."""
    rows = list(islice(make_csv_reader(lines, separator), HEAD_ROW_COUNT))
    split_rows = [row for row in rows if len(row) > 1]
    if not split_rows:
        return 0
    modal_width, modal_row_count = Counter(map(len, split_rows)).most_common(1)[0]
    cells = [cell.strip() for row in split_rows[-8:] for cell in row[:20]]
    penalty = 0.0
    if separator == WHITESPACE:
        is_numeric = [classify_cell(cell) == "number" for cell in cells]
        is_aligned = any("  " in line for line in lines[-8:])
        if (
            modal_row_count <= len(rows) / 2
            or len(rows[-2:][0]) < 2
            or not (any(is_numeric) or is_aligned)
        ):
            return 0
        penalty = 0.001 if all(is_numeric) else 0.2
    unsplit_count = sum(
        bool(_UNSPLIT_CELL.search(cell) or cell.endswith(",") or cell.count('"') % 2)
        and classify_cell(cell) == "word"
        for cell in cells
    )
    evenness = (modal_row_count + len(split_rows)) / 2 / len(rows)
    return max(
        0.01,
        evenness - 0.6 * unsplit_count / len(cells) - penalty + (0.05 if modal_width > 2 else 0),
    )
