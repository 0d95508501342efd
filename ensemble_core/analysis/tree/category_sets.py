"""The text of an imported model's splits on sets of categories."""

from collections.abc import Collection, Sequence

from ensemble_core.formatting.text import format_count

_MAX_LISTED_LEVELS = 4


def format_level_set(levels: Sequence[str]) -> str:
    """Return `levels` as the value of one condition, with a count in place of a long tail."""
    if len(levels) <= _MAX_LISTED_LEVELS:
        return " or ".join(levels) or "unseen"
    listed = levels[: _MAX_LISTED_LEVELS - 1]
    return f"{', '.join(listed)} or {format_count(len(levels) - len(listed), 'other')}"


def format_level_clause(name: str, levels: Sequence[str], allowed: Collection[str]) -> str:
    """Return a rule's clause that says in full which `levels` of the feature are `allowed`."""
    included = [level for level in levels if level in allowed]
    excluded = [level for level in levels if level not in allowed]
    if len(included) > 1 and 0 < len(excluded) < len(included):
        return f"{name} is not {' or '.join(excluded)}"
    clause = f"{name} is {' or '.join(included) or 'unseen'}"
    return f"({clause})" if len(included) > 1 else clause
