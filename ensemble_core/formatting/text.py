"""Format numbers, counts, lists and long names for display."""

import itertools
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

_NEGATION = re.compile(r"\b(not|no|never|without)\b|n['’]t\b", re.IGNORECASE)
_WORD_END = re.compile(r"(?<=[^\W_])(?=[\W_])|(?<=[a-z])(?=[A-Z])|\Z")


def format_number(value: float, digits: int = 4) -> str:
    """Format `value` with `digits` significant digits, or as "missing" if it is NaN.

    Below 1e15, every digit before the decimal point is kept. Thousands are grouped from 10,000.
    """
    if math.isnan(value):
        return "missing"
    grouping = "," if abs(value) >= 10_000 else ""
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:{grouping}.0f}"
    return f"{value + 0.0:{grouping}.{digits}g}"


def format_exact(value: float) -> str:
    """Return the shortest text that parses back to `value`."""
    if 1e-4 <= abs(value) < 1e15:
        return np.format_float_positional(value, trim="-")
    return "0" if value == 0 else str(value)


def format_count(count: int | np.integer, noun: str, plural: str | None = None) -> str:
    """Format `count` with its noun: "1 row", "1,200 rows". `plural` defaults to `noun` + "s"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_list(items: Iterable[object], max_items: int = 5) -> str:
    """Join `items` as "a, b and c", or as "a, b and 7 more" if there are over `max_items`."""
    names = [str(item) for item in items]
    if len(names) > max_items:
        names = [*names[: max_items - 1], f"{len(names) - max_items + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def truncate_middle(text: str, max_length: int = 28) -> str:
    """Shorten `text` to `max_length` characters by replacing its middle with an ellipsis.

    Both ends are kept, since long names often differ only at one end. A decimal number is rounded
    to 6 significant digits instead.
    """
    if len(text) <= max_length:
        return text
    if re.fullmatch(r"-?\d+\.\d+", text):  # an ellipsis inside a number would change its value
        return format_number(float(text), 6)
    tail = text[len(text) - max_length // 3 :]
    if " " in text:  # whole words only: truncating "dissatisfied" could invert its meaning
        tail = text[-(max_length // 2) - 1 :].partition(" ")[2]
    head = text[: max_length - len(tail) - 1]
    if len(whole_words := text[: len(head) + 1].rpartition(" ")[0]) > len(head) // 2:
        head = whole_words
    # Dropping a negation from the middle would invert the meaning, so truncate the end instead.
    if _NEGATION.search(text[len(head) : len(text) - len(tail)]):
        return text[: max_length - 1].rsplit(" ", 1)[0] + "…"
    return f"{head.rstrip()}…{tail}"


def abbreviate_uniquely(names: Iterable[str], max_length: int = 28) -> dict[str, str]:
    """Map each name to a distinct label of at most `max_length` characters, in linear time.

    A long name gets a middle ellipsis. Names that then collide end at the first word in which
    they differ, and those that still collide get a numeric suffix.
    """
    full_labels = {name: name for name in names}
    if all(len(name) <= max_length for name in full_labels):
        return full_labels
    return dict(_abbreviate_uniquely_cached(tuple(full_labels), max_length))


@lru_cache(maxsize=128)  # called on every rerun, possibly with a thousand column names
def _abbreviate_uniquely_cached(names: tuple[str, ...], max_length: int) -> dict[str, str]:
    labels = {name: truncate_middle(name, max_length) for name in names}
    for group in _find_collisions(labels):
        labels.update(_truncate_after_difference(group, max_length))
    used_labels = set(labels.values())
    suffixes = (f" #{index}" for index in itertools.count(1))
    for name in itertools.chain.from_iterable(_find_collisions(labels)):
        if len(name) > max_length:
            candidates = (_append_suffix(name, suffix, max_length) for suffix in suffixes)
            labels[name] = next(label for label in candidates if label not in used_labels)
    return labels


def _truncate_after_difference(names: Sequence[str], max_length: int) -> Iterator[tuple[str, str]]:
    """Yield (name, label) for each long name that continues after the first differing word."""
    prefix_length = len(os.path.commonprefix(names))  # noqa: RUF071 (names, not paths)
    for name in names:
        word_end = _WORD_END.search(name, prefix_length + 1)
        if len(name) > max_length and word_end and word_end.start() < len(name):
            yield name, _append_suffix(name[: word_end.start()], "…", max_length)


def _append_suffix(name: str, suffix: str, max_length: int) -> str:
    stem_length = max(0, max_length - len(suffix))
    return (truncate_middle(name, stem_length)[:stem_length] + suffix).replace("……", "…")


def clear_abbreviation_cache() -> None:
    """Clear the cache of `abbreviate_uniquely`, so that a removed upload's names are released."""
    _abbreviate_uniquely_cached.cache_clear()


def make_option_labels[T](names: Mapping[T, str], visible_length: int = 16) -> dict[T, str]:
    """Return labels for a select box that shows only `visible_length` characters when closed.

    Names that share those characters are prefixed with a distinct abbreviation. The full name stays
    in the label, so that searching still finds it.
    """
    collisions = _find_collisions({name: name[:visible_length] for name in names.values()})
    prefixes = abbreviate_uniquely(
        (name for group in collisions for name in group if len(name) > visible_length),
        visible_length,
    )
    return {
        key: f"{prefixes[name]} · {name}" if name in prefixes else name
        for key, name in names.items()
    }


def _find_collisions(labels: Mapping[str, str]) -> list[list[str]]:
    """Return each group of two or more names that `labels` maps to the same label."""
    groups: dict[str, list[str]] = {}
    for name, label in labels.items():
        groups.setdefault(label, []).append(name)
    return [group for group in groups.values() if len(group) > 1]
