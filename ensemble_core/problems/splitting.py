"""Assign table rows to the training, validation and test sets, and to cross-validation folds.

All row arguments and results are indices into the table's frame. `labels` holds the class of every
table row to stratify by, or is None.
"""

import warnings
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedKFold,
    TimeSeriesSplit,
    train_test_split,
)
from sklearn.utils import shuffle

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_count

type Strategy = Literal["random", "time", "group"]
type RowPair = tuple[np.ndarray, np.ndarray]

MAX_SEED = 2**32 - 1
TEST_SPLIT_SEED = 0
FITTED_FRACTION = 0.8  # of the training rows, under early stopping
_TIME_BLOCK_COUNT = 10
_MIN_TIME_BLOCK_COUNT = 4


@dataclass(frozen=True)
class SplitPlan:
    """The validated options that determine a split."""

    seed: int = 0
    train_size: float = 0.8  # fraction of the rows outside the test set
    stratify: bool = True
    test_size: float = 0.0
    sample: int | None = None  # train and validate on at most this many rows

    def __post_init__(self) -> None:
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(
                f"seed must be a whole number from 0 to {MAX_SEED}; got {self.seed!r}."
            )
        if not 0 < self.train_size <= 1:
            raise InputError(
                f"train_size must be a fraction above 0 and at most 1; got {self.train_size}."
            )
        if not 0 <= self.test_size < 1:
            raise InputError(
                f"test_size must be a fraction from 0 to below 1; got {self.test_size}."
            )
        if self.sample is not None and self.sample < 2:
            raise InputError(f"sample must be at least 2 rows; got {self.sample}.")


@dataclass(frozen=True, eq=False)
class Split:
    """Row indices of each set. Validation rows are shuffled, so any prefix is a random sample."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


class Splitter:
    """Split independent rows at random. The subclasses keep dependent rows on one side."""

    strategy: ClassVar[Strategy] = "random"
    column: str | None = None

    @property
    def description(self) -> str:
        """The phrase that follows "split" in a message, such as "at random"."""
        return "at random"

    @property
    def nbytes(self) -> int:
        """The memory use in bytes."""
        return 0

    def split(
        self, rows: np.ndarray, labels: np.ndarray | None, fraction: float, seed: int
    ) -> RowPair:
        """Return about `fraction` of `rows` to train on, and the rest to hold out."""
        return split_at_random(rows, labels, fraction, seed)

    def repeat_split(
        self, rows: np.ndarray, labels: np.ndarray | None, fraction: float, seeds: list[int]
    ) -> list[RowPair]:
        """Return a different split of `rows` for each seed, or as many as `rows` allow."""
        return [self.split(rows, labels, fraction, seed) for seed in seeds]

    def count_possible_folds(self, rows: np.ndarray) -> int:
        """Return the largest `fold_count` that `make_folds` accepts for `rows`."""
        return len(rows)

    def make_folds(
        self, rows: np.ndarray, labels: np.ndarray | None, fold_count: int
    ) -> list[RowPair]:
        """Return the (training, validation) rows of each cross-validation fold."""
        y = None if labels is None else labels[rows]
        can_stratify = y is not None and np.bincount(y).max() >= fold_count
        folds = (StratifiedKFold if can_stratify else KFold)(fold_count)
        with warnings.catch_warnings(action="ignore"):  # a class may have fewer rows than folds
            return [(rows[train], rows[held_out]) for train, held_out in folds.split(rows, y)]

    def take_training_rows(self, rows: np.ndarray, count: int) -> np.ndarray:
        """Return `count` of the training `rows`, for a preview or a learning curve."""
        return rows[:count]

    def count_fitted_rows(self, rows: np.ndarray) -> int:
        """Return how many leading training `rows` are fitted; the rest decide early stopping."""
        return max(1, int(len(rows) * FITTED_FRACTION))

    def get_resampling_units(self, rows: np.ndarray) -> np.ndarray | None:
        """Return each row's bootstrap unit, numbered from 0, or None if rows are independent."""
        return None


@dataclass(frozen=True, eq=False)
class _KeyedSplitter(Splitter):
    """Never separates rows with equal keys. Training rows with equal keys are adjacent."""

    keys: np.ndarray  # (table rows,)
    column: str | None = None

    @property
    def nbytes(self) -> int:
        """The memory use in bytes."""
        return self.keys.nbytes

    def count_fitted_rows(self, rows: np.ndarray) -> int:
        """Return how many leading training `rows` are fitted, ending at a change of key."""
        return self._find_boundary(rows, FITTED_FRACTION)

    def _find_boundary(self, rows: np.ndarray, fraction: float) -> int:
        """Return the index nearest `fraction` at which the key changes; `len(rows)` if none."""
        boundaries = np.flatnonzero(np.diff(self.keys[rows])) + 1
        if not len(boundaries):
            return len(rows)
        return int(boundaries[np.abs(boundaries - int(fraction * len(rows))).argmin()])


@dataclass(frozen=True, eq=False)
class GroupSplitter(_KeyedSplitter):
    """Split whole groups at random: the values of `column`, the copies of a record, or both."""

    strategy: ClassVar[Strategy] = "group"
    duplicate_columns: tuple[str, ...] = ()  # rows that are equal in these share a group

    @property
    def description(self) -> str:
        """The phrase that follows "split" in a message, naming the group column if there is one."""
        if self.column is None:
            return "by record, with copies kept together"
        return f"by group ({self.column})"

    def split(
        self, rows: np.ndarray, labels: np.ndarray | None, fraction: float, seed: int
    ) -> RowPair:
        """Return the rows of about `fraction` of the groups to train on, and the remaining rows."""
        first_rows = self.get_first_rows(rows)
        train, held_out = split_at_random(first_rows, self.get_strata(rows, labels), fraction, seed)
        if fraction < 1 and not len(held_out):
            raise InputError(
                f"The rows cannot be split {self.description}: "
                f"{format_count(len(first_rows), 'group')} cannot fill both sides of the split. "
                "Choose another split column, or a random split."
            )
        return self._expand_groups(train, rows), self._expand_groups(held_out, rows)

    def count_possible_folds(self, rows: np.ndarray) -> int:
        """Return the number of groups in `rows`."""
        return len(pd.unique(self.keys[rows]))

    def make_folds(
        self, rows: np.ndarray, labels: np.ndarray | None, fold_count: int
    ) -> list[RowPair]:
        """Return the (training, validation) rows of each fold, keeping groups together."""
        if (strata := self.get_strata(rows, labels)) is None:
            folds = GroupKFold(fold_count).split(rows, groups=self.keys[rows])
            return [(rows[train], rows[held_out]) for train, held_out in folds]
        folds = super().make_folds(self.get_first_rows(rows), strata, fold_count)
        return [
            (self._expand_groups(train, rows), self._expand_groups(rest, rows))
            for train, rest in folds
        ]

    def get_resampling_units(self, rows: np.ndarray) -> np.ndarray:
        """Return the group of each of `rows`, numbered from 0."""
        return pd.factorize(self.keys[rows])[0]

    def get_first_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return the first of `rows` in each group, which represents the group in a split."""
        return rows[~pd.Index(self.keys[rows]).duplicated()]

    def get_strata(self, rows: np.ndarray, labels: np.ndarray | None) -> np.ndarray | None:
        """Return `labels` if each group has one class and there are two groups a class."""
        if labels is None:
            return None
        group_labels = labels[self.get_first_rows(rows)]
        is_pure = (group_labels[self.get_resampling_units(rows)] == labels[rows]).all()
        return labels if is_pure and len(group_labels) >= 2 * len(pd.unique(group_labels)) else None

    def _expand_groups(self, first_rows: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return all of `rows` in the groups of `first_rows`, group by group in that order."""
        ranks = pd.Index(self.keys[first_rows]).get_indexer(self.keys[rows])
        return rows[ranks >= 0][np.argsort(ranks[ranks >= 0], kind="stable")]


@dataclass(frozen=True, eq=False)
class TimeSplitter(_KeyedSplitter):
    """Train on earlier rows and hold out later ones. `keys` rank the values of `column`."""

    strategy: ClassVar[Strategy] = "time"

    @property
    def description(self) -> str:
        """The phrase that follows "split" in a message, naming the time column."""
        return f"by time ({self.column})"

    def split(
        self, rows: np.ndarray, labels: np.ndarray | None, fraction: float, seed: int
    ) -> RowPair:
        """Return about the earliest `fraction` of `rows` to train on, and the later rows."""
        rows = self._sort_by_time(rows)
        if fraction == 1:
            return rows, rows[:0]
        if (boundary := self._find_boundary(rows, fraction)) == len(rows):
            raise InputError(
                f"The rows cannot be split {self.description}: no later rows are left to hold "
                f"out, since the {format_count(len(rows), 'row')} to split share one value of "
                f"{self.column}. Choose another split column, or a random split."
            )
        return rows[:boundary], rows[boundary:]

    def repeat_split(
        self, rows: np.ndarray, labels: np.ndarray | None, fraction: float, seeds: list[int]
    ) -> list[RowPair]:
        """Return consecutive windows that cover the later half, each trained on all before it."""
        period_count = self.count_possible_folds(rows) + 1
        if period_count < 3:
            return [self.split(rows, labels, fraction, 0)]
        window_count = min(len(seeds), max(2, period_count // 2))
        window_size = max(1, period_count // (2 * window_count))
        return self._split_periods(rows, TimeSeriesSplit(window_count, test_size=window_size))

    def count_possible_folds(self, rows: np.ndarray) -> int:
        """Return the number of distinct times in `rows`, minus one."""
        return len(pd.unique(self.keys[rows])) - 1

    def make_folds(
        self, rows: np.ndarray, labels: np.ndarray | None, fold_count: int
    ) -> list[RowPair]:
        """Return the (training, validation) rows of `fold_count` expanding-window folds."""
        return self._split_periods(rows, TimeSeriesSplit(fold_count))

    def take_training_rows(self, rows: np.ndarray, count: int) -> np.ndarray:
        """Return the latest `count` of the training `rows`."""
        return rows[-count:]

    def get_resampling_units(self, rows: np.ndarray) -> np.ndarray | None:
        """Return blocks of consecutive periods, or None if the rows span too few periods."""
        ranks, periods = pd.factorize(self.keys[rows], sort=True)
        if len(periods) < _MIN_TIME_BLOCK_COUNT:
            return None
        return ranks * min(len(periods), _TIME_BLOCK_COUNT) // len(periods)

    def _sort_by_time(self, rows: np.ndarray) -> np.ndarray:
        return rows[np.argsort(self.keys[rows], kind="stable")]

    def _split_periods(self, rows: np.ndarray, folds: TimeSeriesSplit) -> list[RowPair]:
        """Apply `folds` to the distinct times, so that no time is on both sides."""
        rows = self._sort_by_time(rows)
        starts = np.append(np.unique(self.keys[rows], return_index=True)[1], len(rows))
        spans = (starts[[held_out[0], held_out[-1] + 1]] for _, held_out in folds.split(starts[1:]))
        return [(rows[:start], rows[start:stop]) for start, stop in spans]


def split_test_rows(splitter: Splitter, row_count: int, plan: SplitPlan) -> RowPair:
    """Return the rows outside and inside the test set, whatever the seed, target and sample."""
    rows = np.arange(row_count)
    if not plan.test_size:
        return rows, rows[:0]
    return splitter.split(rows, None, round(1 - plan.test_size, 10), TEST_SPLIT_SEED)


def select_working_rows(splitter: Splitter, has_target: np.ndarray, plan: SplitPlan) -> RowPair:
    """Return the rows to divide into training and validation sets, and the test rows."""
    rows, test = split_test_rows(splitter, len(has_target), plan)
    rows, test = rows[has_target[rows]], test[has_target[test]]
    if not len(rows):
        raise InputError("Every row with a target is in the test set. Turn the test set off.")
    if plan.sample is not None and len(rows) > plan.sample:
        rows = shuffle(rows, random_state=plan.seed)[: plan.sample]
    return rows, test


def split_working_rows(
    splitter: Splitter, rows: np.ndarray, labels: np.ndarray | None, plan: SplitPlan
) -> RowPair:
    """Return the training rows and the shuffled validation rows."""
    train, validation = splitter.split(rows, labels, plan.train_size, plan.seed)
    if splitter.strategy != "random":
        validation = np.random.default_rng(plan.seed).permutation(validation)
    return train, validation


def split_at_random(
    rows: np.ndarray, labels: np.ndarray | None, fraction: float, seed: int
) -> RowPair:
    """Split `rows` with `train_test_split`, allowing classes that are too small for it.

    Return about `fraction` of `rows` to train on, and the rest to hold out.
    """
    singleton_rows = rows[:0]
    strata = None
    if labels is not None:
        # A class with one row cannot be stratified, so that row goes to the training set.
        is_singleton = np.bincount(labels[rows])[labels[rows]] == 1
        singleton_rows, rows = rows[is_singleton], rows[~is_singleton]
        strata = labels[rows]
    train_count = int(fraction * len(rows))
    if train_count in (0, len(rows)):
        return np.concatenate([singleton_rows, shuffle(rows, random_state=seed)]), rows[:0]
    if strata is not None:
        class_count = len(np.unique(strata))
        if min(train_count, len(rows) - train_count) < class_count:
            # Each side of a stratified split needs at least one row per class.
            train_count = min(max(train_count, class_count), len(rows) - class_count)
    train, held_out = train_test_split(
        rows, train_size=train_count, random_state=seed, stratify=strata
    )
    return np.concatenate([singleton_rows, train]), held_out
