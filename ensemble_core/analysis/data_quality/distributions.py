"""Column distributions and previews, computed from training and validation rows only."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from ensemble_core.formatting.text import format_exact, format_number
from ensemble_core.problems.encoding import Feature, format_label
from ensemble_core.problems.problem import Problem
from ensemble_core.tables.label_order import sort_labels
from ensemble_core.tables.table import Role

_OTHER_LABEL = "(other)"
_BIN_COUNT = 16
_MAX_LABEL_COUNT = 26
_PREVIEW_ROW_COUNT = 40
_PREVIEW_COLUMN_COUNT = 40
_EXAMPLE_ROW_COUNT = 10


@dataclass(frozen=True, eq=False)
class Distribution:
    """The assignment of a column's values to histogram bins or categories."""

    labels: tuple[str, ...]  # one per bin
    bin_indices: np.ndarray  # the bin of each sample; -1 where the value is missing
    range_labels: tuple[str, str] | None = None  # (minimum, maximum), if the bins are intervals

    @property
    def missing_fraction(self) -> float:
        """The fraction of samples whose value is missing."""
        return float(np.mean(self.bin_indices < 0))

    def count_per_bin(self, subset: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the number of samples in each bin, among those that `subset` selects."""
        return np.bincount(self.bin_indices[subset] + 1, minlength=len(self.labels) + 1)[1:]


def compute_distribution(problem: Problem, column: str) -> Distribution:
    """Bin the training and validation values of `column`.

    A numeric or date column with many distinct values is divided into intervals. Any other column
    gets one bin per value; above `_MAX_LABEL_COUNT` values, the rare ones share a bin.
    """
    if column == problem.target and problem.is_classification:
        return Distribution(problem.class_names, problem.y)
    cells = problem.table.frame[column].iloc[problem.rows]
    is_continuous = cells.dtype.kind in "ifM" and problem.table.roles[column] is not Role.CATEGORY
    if is_continuous and cells.nunique() > _BIN_COUNT:
        return _bin_into_intervals(cells)
    codes, values = pd.factorize(cells)
    shown_values = values
    if len(values) > _MAX_LABEL_COUNT:
        shown_values = values[
            np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: _BIN_COUNT - 1]
        ]
    bin_by_value = {value: index for index, value in enumerate(sort_labels(shown_values.tolist()))}
    bin_indices = [bin_by_value.get(value, len(shown_values)) for value in values.tolist()]
    labels = tuple(map(format_cell, bin_by_value))
    if len(shown_values) < len(values):
        labels += (_OTHER_LABEL,)
    return Distribution(labels, np.array([*bin_indices, -1])[codes])  # a missing cell's code is -1


def compute_missing_fractions(problem: Problem) -> np.ndarray:
    """Return the fraction of missing values in each column of the table."""
    return problem.table.frame.isna().to_numpy()[problem.rows].mean(axis=0)


def make_preview(problem: Problem) -> pd.DataFrame:
    """Return the first training and validation rows as text, with the target column first."""
    sample_indices = np.argsort(problem.rows)[:_PREVIEW_ROW_COUNT]
    frame = problem.table.frame
    rows = problem.rows[sample_indices]
    names = list(dict.fromkeys([problem.target, *frame.columns[:_PREVIEW_COLUMN_COUNT]]))
    set_names = problem.get_set_names(sample_indices)
    cells = frame[names].iloc[rows].to_numpy(object)
    records = [
        [f"{row + 1} ({set_name})", *map(format_cell, row_cells)]
        for row, set_name, row_cells in zip(rows, set_names, cells, strict=True)
    ]
    return pd.DataFrame(records, columns=["Row", *names], dtype=object)


def select_one_hot_examples(problem: Problem, feature: Feature) -> np.ndarray:
    """Return indices of a few training samples that cover as many categories as possible."""
    feature_values = problem.feature_values[
        : problem.n_train, problem.encoding.features.index(feature)
    ]
    first_occurrences = np.unique(feature_values, return_index=True)[1][-_EXAMPLE_ROW_COUNT:]
    sample_indices = list(
        dict.fromkeys([*first_occurrences, *range(min(_EXAMPLE_ROW_COUNT, problem.n_train))])
    )
    return np.array(sorted(sample_indices[:_EXAMPLE_ROW_COUNT], key=problem.rows.__getitem__))


def format_cell(cell: object) -> str:
    """Return `cell` as text: empty if missing, and without the time for a date at midnight."""
    if pd.isna(cell):
        return ""
    if isinstance(cell, pd.Timestamp):
        return str(cell).removesuffix(" 00:00:00")
    return format_label(cell)


def _bin_into_intervals(cells: pd.Series) -> Distribution:
    is_known = cells.notna().to_numpy()
    is_date = cells.dtype.kind == "M"
    values = cells.to_numpy()[is_known]
    values = (values.astype(np.int64) if is_date else values).astype(np.float64)
    low = values.min()
    high = values.max()
    if cells.dtype.kind == "i":  # every bin spans the same number of integers
        width = np.ceil((high - low + 1) / _BIN_COUNT)
        edges = low + width * np.arange((high - low) // width + 2)
    else:
        edges = np.linspace(low, high, _BIN_COUNT + 1)
    bin_indices = np.full(len(cells), -1)
    bin_indices[is_known] = np.searchsorted(edges[1:-1], values, side="right")
    *edge_labels, minimum_label, maximum_label = _format_bounds(
        np.array([*edges, low, high]), is_date
    )
    labels = [f"{start} to under {end}" for start, end in pairwise(edge_labels[:-1])]
    return Distribution(
        (*labels, f"{edge_labels[-2]} to {maximum_label}"),
        bin_indices,
        (minimum_label, maximum_label),
    )


def _format_bounds(bounds: np.ndarray, is_date: bool) -> list[str]:
    """Format `bounds` (bin edges, minimum, maximum) briefly, unless two edges would be equal."""
    if is_date:
        dates = bounds.astype(np.int64).astype("datetime64[us]")
        short, full = (np.datetime_as_string(dates, unit).tolist() for unit in ("D", "s"))
    else:
        short = list(map(format_number, bounds))
        full = list(map(format_exact, bounds))
    return short if len(set(short[:-2])) == len(bounds) - 2 else full
