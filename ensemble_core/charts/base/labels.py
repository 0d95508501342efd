"""Abbreviation of long column, class and category names that keeps them distinct."""

from collections import defaultdict

from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import abbreviate_uniquely
from ensemble_core.problems.problem import Problem


def abbreviate_names(problem: Problem, text: str, max_length: int = 28) -> str:
    """Shorten each column, class and category name in `text` to `max_length` characters."""
    if len(text) <= max_length:
        return text
    key = *problem.key, "abbreviations", max_length
    labels, lengths_by_prefix = get_or_compute(key, lambda: _index_long_names(problem, max_length))
    parts = []
    index = 0
    while index < len(text):
        lengths = lengths_by_prefix.get(text[index : index + max_length], ())
        candidates = (text[index : index + length] for length in lengths)
        part = next((name for name in candidates if name in labels), text[index])
        parts.append(labels.get(part, part))
        index += len(part)
    return "".join(parts)


def get_column_labels(problem: Problem, max_length: int) -> dict[str, str]:
    """Map the target and feature names to distinct labels of at most `max_length` characters.

    All columns are abbreviated together, because abbreviating only two could drop the words that
    both share.
    """
    return abbreviate_uniquely((problem.target, *problem.encoding.names), max_length)


def _index_long_names(
    problem: Problem, max_length: int
) -> tuple[dict[str, str], dict[str, list[int]]]:
    """Return the label of each long name, and the names' lengths by their prefix of `max_length`.

    With the index, `abbreviate_names` does not search its text once for each name. Lengths are
    in descending order, since one name may start with another.
    """
    name_groups = [problem.class_names, *(feature.levels for feature in problem.encoding.features)]
    label_groups = [get_column_labels(problem, max_length)]
    label_groups += [abbreviate_uniquely(names, max_length) for names in name_groups]
    labels: dict[str, str] = {}
    lengths: defaultdict[str, set[int]] = defaultdict(set)
    for group in label_groups:
        for name, label in group.items():
            if len(name) > max_length:
                labels.setdefault(name, label)
                lengths[name[:max_length]].add(len(name))
    return labels, {prefix: sorted(found, reverse=True) for prefix, found in lengths.items()}


def format_training_row(problem: Problem, sample_index: int, is_selected: bool) -> str:
    """Return the subject of a sentence about the training row `sample_index`.

    Unless `is_selected`, the text first says that the row substitutes for the selected point.
    """
    row_number = problem.rows[sample_index] + 1
    if is_selected:
        return f"Row {row_number}"
    return f"The selected point is not a training row. A similar one, row {row_number},"
