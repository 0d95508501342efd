"""Patterns for numbers, dates and missing values, valid in both `re` and RE2."""

import re
from typing import Literal

SPREADSHEET_ERRORS = frozenset(
    {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#WERT!"}
)
# Never a real label, so missing in any column.
ALWAYS_MISSING = SPREADSHEET_ERRORS | {"", "?", "NaN", "nan", "<NA>", "NaT", "\\N"}
# Missing among numbers or dates, but possibly a real label among labels. In lower case.
MAYBE_MISSING = frozenset({"na", "n/a", "n.a.", "n.a", "none", "null", "nil", "missing"})
MISSING_MARKERS = (
    MAYBE_MISSING
    | {"-", "--", "---", "–", "—", ".", "..", "...", "…", ":", "*", "??", "n.d.", "unknown"}
    | {marker.lower() for marker in ALWAYS_MISSING}
)

SPACES = " \xa0\u2009\u202f"
GROUP_SEPARATORS = SPACES + "'’"  # may separate thousands under either decimal mark
CURRENCY = r"(?:US|[RACS]|NZ|HK)?\$|[€£¥₹₩₽₺₪₫฿₱₦]|USD|EUR|GBP|CHF|INR|Rs\.?"
UNIT = r"[%‰°℃µμΩa-zA-Zł元円원][%°²³/a-zA-Zčł]{0,7}[23.]?"
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}"
TIME_OF_DAY = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?"
TIME_ZONE = r" ?(?:Z|[A-Z]{2,4}T|MESZ|MEZ|MSK|UTC|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)"
DATE = (
    r"(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d\d)"
    rf"|(?:19|20)\d\d[-/]\d\d|\d\d?/(?:19|20)\d\d|(?:\d\d?[-/ ])?{MONTH}[-/ ](?:\d{{4}}|\d\d)"
    rf"|\d\d?{MONTH}\d{{4}}|{MONTH} \d\d?,? \d{{4}})(?:(?:T|,? ){TIME_OF_DAY}(?:{TIME_ZONE})?)?"
)

_DATE = re.compile(f"{DATE}|{TIME_OF_DAY}")
_NUMBER = re.compile(
    rf"(?:[<≤](?!.*[kKM]))?"  # a detection limit, unlike the labels <50K and >65
    rf"[-+−–(]?(?:{CURRENCY})?\s*[-−(]?(?:[.,]?\d+(?:[.,'’]\d+|[{SPACES}]\d{{3}})*\.?)"
    rf"(?:[eE][-+]?\d+|[kKM])?[-)]?(?:\s?(?:%|{CURRENCY})|\s{UNIT})?\)?|[-+]?(?i:inf|infinity)"
)

CellKind = Literal["missing", "number", "date", "word"]


def is_missing(cell: str) -> bool:
    """Return True if the stripped `cell` is a missing-value marker, ignoring case."""
    return cell.lower() in MISSING_MARKERS


def classify_cell(cell: str) -> CellKind:
    """Classify a stripped `cell` as "missing", "number", "date" or "word" (any other text).

    The result is approximate, but sufficient to detect the header and the separator.
    """
    if is_missing(cell):
        return "missing"
    if _DATE.fullmatch(cell):
        return "date"
    return "number" if _NUMBER.fullmatch(cell) else "word"
