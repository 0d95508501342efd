"""Join a two-row header, such as the groups Before and After above the names Score and Time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, zip_longest

from ensemble_core.readers.structure.head_rows import HeadRows
from ensemble_core.tables.conversion_steps import PADDING


def join_header_rows(
    head: HeadRows, records: Sequence[Sequence[str]], header_index: int, upper_row: int
) -> list[str]:
    """Return column names such as "Before Score", joined from `upper_row` and the row below it.

    `header_index` is whichever of the two rows was detected as the header. The result is empty
    if they are not group titles above names, if that row alone names every column uniquely, or
    if the joined names have duplicates.
    """
    if upper_row < 0 or upper_row + 2 >= len(records) or not _is_two_row_header(head, upper_row):
        return []
    pairs = zip_longest(records[upper_row], records[upper_row + 1], fillvalue="")
    groups, subnames = zip(*((a.strip(PADDING), b.strip(PADDING)) for a, b in pairs), strict=True)
    header_cells, other_cells = (
        (groups, subnames) if header_index == upper_row else (subnames, groups)
    )
    is_grouped = _has_duplicates(groups) or _fills_gaps(subnames, groups)
    if not is_grouped or not (
        _has_duplicates(header_cells) or _fills_gaps(other_cells, header_cells)
    ):
        return []
    # Where every column has a lower name, nothing shows where the last group ends.
    grouped_subnames = {
        subname for subname, count in Counter(subnames).items() if count > 1 or not all(subnames)
    }
    filled_groups: Iterator[str] = accumulate(groups, lambda previous, group: group or previous)
    names = [
        f"{filled_group if subname and subname in grouped_subnames else group} {subname}".strip()
        for group, filled_group, subname in zip(groups, filled_groups, subnames, strict=True)
    ]
    return [] if _has_duplicates(names) else names


def _is_two_row_header(head: HeadRows, upper_row: int) -> bool:
    if (
        not head.column_kinds
        or head.filled_counts[upper_row] < 2
        or head.is_data_with_placeholders(upper_row + 1)
    ):
        return False
    pairs = enumerate(zip(head.cells[upper_row], head.cells[upper_row + 1], strict=True))
    text_column_subnames = [
        subname for index, (group, subname) in pairs if group and index not in head.column_kinds
    ]
    # Names may be years or numbers, but a row of data would have labels beside them.
    return not head.count_kind_matches(upper_row + 1)[0] or bool(
        text_column_subnames and not any(text_column_subnames)
    )


def _fills_gaps(filler_row: Sequence[str], sparse_row: Sequence[str]) -> bool:
    """Return True if `filler_row` has a value where `sparse_row` is empty.

    The first column is ignored, because it often has no name.
    """
    return any(
        cell and not sparse_cell
        for cell, sparse_cell in zip(filler_row[1:], sparse_row[1:], strict=True)
    )


def _has_duplicates(names: Sequence[str]) -> bool:
    nonempty_names = list(filter(None, names))
    return len(set(nonempty_names)) < len(nonempty_names)
