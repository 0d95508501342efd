"""Merge variants of a label that differ only in case, abbreviation, spacing or Unicode form."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

from ensemble_core.readers.inference.unique_values import UniqueValues
from ensemble_core.readers.patterns import MISSING_MARKERS

_MAX_LABELS = 5000
_MIN_CASE_SENSITIVE_LETTERS = 10  # this many letters in both cases are labels, not typos
_BINARY_LABELS = (("yes", "no"), ("true", "false"), ("male", "female"))
_NEUTRAL_LABELS = {"maybe", "other"}
_ELEMENTS = (
    "A[cglmrstu]|B[aehikr]?|C[adeflmnorsu]?|D[bsy]|E[rsu]|F[elmr]?|G[ade]|H[efgos]?|I[nr]?|Kr?"
    "|L[airuv]|M[cdgnot]|N[abdehiop]?|O[gs]?|P[abdmortu]?|R[abefghnu]|S[bcegimnr]?|T[abcehilms]"
    "|[UVW]|Xe|Yb?|Z[nr]"
)
_FORMULA = re.compile(rf"(?:(?:{_ELEMENTS})[0-9]*)+")
_MILLI_UNIT = re.compile("m[A-Z][a-z]?")  # mW is not MW
_WIDTH_VARIANTS = re.compile("[\uff01-\uffee]+")  # NFKC on all text would also turn 10² into 102
# A period after a digit is kept: it may mark an ordinal or a decimal.
_TRAILING_PERIOD = re.compile(r"(?<=[^\W\d_])\.$")


def map_label_variants(unique_values: UniqueValues) -> dict[str, str]:
    """Map each less frequent variant of a label to its most frequent variant.

    Case is significant in genotypes, chemical formulas, units such as mW, single-letter alphabets
    and code-like columns. A column with more than `_MAX_LABELS` unique values is not merged.
    """
    if len(unique_values.counts) > _MAX_LABELS:
        return {}
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    keys = [normalize_label(text).lower() for text in unique_values.to_list()]
    expansions = expand_initials(set(keys))
    for text, key, count in zip(
        unique_values.to_list(), keys, unique_values.counts.tolist(), strict=True
    ):
        groups[expansions.get(key, key)][text] += count
    mixed_case_letter_count = sum(len(key) == 1 and len(group) > 1 for key, group in groups.items())
    are_codes = len(groups) > max(20, unique_values.cell_count / 2)
    formula_counts = {key: sum(map(_is_formula, group)) for key, group in groups.items()}
    is_binary = bool(expansions) or groups.keys() - MISSING_MARKERS <= {"si", "no"}
    are_formulas = not is_binary and sum(map(bool, formula_counts.values())) > len(groups) / 2
    merged = {}
    for key, group in groups.items():
        is_genotype = len(key) == 2 and key[0] == key[1] and key.capitalize() in group
        are_symbols = (are_formulas and formula_counts[key] > 1) or any(
            map(_MILLI_UNIT.fullmatch, group)
        )
        is_letter = len(key) == 1 and mixed_case_letter_count >= _MIN_CASE_SENSITIVE_LETTERS
        is_case_sensitive = is_genotype or are_symbols or is_letter
        most_frequent: dict[str, str] = {}
        for text, _ in group.most_common():
            label = text if are_codes else normalize_label(text) if is_case_sensitive else key
            if (canonical := normalize_unicode(most_frequent.setdefault(label, text))) != text:
                merged[text] = canonical
    return merged


def _is_formula(text: str) -> bool:
    """Return whether `text` is a chemical formula, where letter case separates Co from CO."""
    return bool(_FORMULA.fullmatch(text))


def expand_initials(keys: set[str]) -> dict[str, str]:
    """Map initials to words, such as "y" to "yes", if the lowercase `keys` are a binary pair.

    Return {} if `keys` has any other label that an initial could abbreviate.
    """
    for words in _BINARY_LABELS:
        initials = {word[0]: word for word in words}
        if keys - MISSING_MARKERS - _NEUTRAL_LABELS <= {*initials, *words}:
            return initials
    return {}


def find_label_variants(labels: Iterable[str], unique_values: UniqueValues) -> list[str]:
    """Return the texts in `unique_values` that would be merged with any of `labels`."""
    merged = map_label_variants(unique_values)
    canonical_labels = {merged.get(label, label) for label in labels}
    return [text for text in unique_values.to_list() if merged.get(text, text) in canonical_labels]


def normalize_label(text: str) -> str:
    """Normalize Unicode form, whitespace and full-width characters, and drop a trailing period."""
    text = _WIDTH_VARIANTS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return _TRAILING_PERIOD.sub("", " ".join(normalize_unicode(text).split()))


def normalize_unicode(text: str) -> str:
    """Return `text` in Unicode normalization form NFC."""
    return unicodedata.normalize("NFC", text)
