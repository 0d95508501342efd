"""The `Problem`: a table with its target, split, encoded matrix and scoring options."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_count, format_list, format_number, truncate_middle
from ensemble_core.problems.encoding import Encoding, format_label, learn_encoding
from ensemble_core.problems.metrics import METRICS, Metric, Task, validate_metric_name
from ensemble_core.problems.problem_notes import iter_column_notes, iter_row_notes, iter_split_notes
from ensemble_core.problems.splitting import Split, SplitPlan, Splitter, Strategy
from ensemble_core.problems.target_scaling import TargetScaling
from ensemble_core.tables.table import Table

TASKS: tuple[Task, ...] = ("classification", "regression")
MAX_CLASSES = 100


@dataclass(frozen=True, eq=False)
class Problem:
    """A supervised learning problem, as returned by `make_problem`.

    `rows`, `feature_values`, `X` and `y` hold the training rows followed by the validation rows,
    and no test rows. An index into them is a *sample index*; an index into `table.frame` is a
    *row*.

    Attributes
    ----------
    table : Table
    target : str
        The name of the column to predict.
    task : {"classification", "regression"}
    classes : tuple
        The original labels in their natural order; empty for regression.
    encoded_target : ndarray of shape (table rows,)
        Each row's class index (-1 if missing) or target value.
    plan : SplitPlan
        The requested seed, set sizes and stratification.
    split : Split
        The rows of the training, validation and test sets.
    encoding : Encoding
        Learned from the training rows.
    target_scaling : TargetScaling
        Inherited by folds and bootstrap samples, so that all fit the same model.
    splitter : Splitter
    weight_column : str or None
    metric : str
        A key of `METRICS`.
    positive_index : int or None
        An index into `classes`; None unless there are two classes.
    threshold : float or None
        The decision threshold; None uses the library's decision rule.
    """

    table: Table
    target: str
    task: Task
    classes: tuple[Any, ...]
    encoded_target: np.ndarray
    plan: SplitPlan
    split: Split
    encoding: Encoding
    target_scaling: TargetScaling
    splitter: Splitter
    weight_column: str | None
    metric: str
    positive_index: int | None
    threshold: float | None

    @property
    def is_classification(self) -> bool:
        """Whether the target is a class label."""
        return self.task == "classification"

    @cached_property
    def class_names(self) -> tuple[str, ...]:
        """The display text of each of `classes`."""
        return tuple(map(format_label, self.classes))

    @cached_property
    def rows(self) -> np.ndarray:
        """The table row at each sample index."""
        return np.concatenate([self.split.train, self.split.validation])

    @property
    def n_train(self) -> int:
        """The number of training rows."""
        return len(self.split.train)

    @property
    def n_validation(self) -> int:
        """The number of validation rows."""
        return len(self.split.validation)

    @property
    def evaluation_start(self) -> int:
        """The first sample index of `evaluation_split`, which extends to the last sample."""
        return self.n_train if self.n_validation else 0

    @property
    def evaluation_split(self) -> str:
        """The set that models are evaluated on: "validation", or the only set."""
        return "validation" if self.n_validation else self.training_set_name

    @property
    def training_set_name(self) -> str:
        """The adjective for the rows of `split.train`, as in "training rows"."""
        return "training"

    @property
    def split_strategy(self) -> Strategy:
        """How the rows were split: "random", "time" or "group"."""
        return self.splitter.strategy

    @property
    def split_column(self) -> str | None:
        """The time or group column of the split, or None."""
        return self.splitter.column

    @property
    def positive_class(self) -> Any:
        """The label of the positive class; None unless there are two classes."""
        return None if self.positive_index is None else self.classes[self.positive_index]

    @property
    def strata(self) -> np.ndarray | None:
        """The stratum of every table row, or None if splits are not stratified."""
        return make_strata(self.classes, self.encoded_target) if self.plan.stratify else None

    @cached_property
    def n_available(self) -> int:
        """The number of non-test rows with a target; above `len(rows)` if they were subsampled."""
        return int(self.table.frame[self.target].count()) - len(self.split.test)

    @property
    def sample_note(self) -> str:
        """A message that gives the size of the subsample; empty if all rows are used."""
        if len(self.rows) >= self.n_available:
            return ""
        noun = "non-test rows" if len(self.split.test) else "rows"
        counts = f"{len(self.rows):,} of the {self.n_available:,} {noun}"
        return f"Exploring a sample of {counts} (seed {self.plan.seed})."

    @property
    def train(self) -> pd.DataFrame:
        """The training rows, with all columns of the table."""
        return self.table.frame.iloc[self.split.train]

    @property
    def validation(self) -> pd.DataFrame:
        """The validation rows, with all columns of the table."""
        return self.table.frame.iloc[self.split.validation]

    @cached_property
    def feature_values(self) -> np.ndarray:
        """The values before one-hot encoding, with shape (samples, features)."""
        return self.encoding.read_values(
            self.table.frame[list(self.encoding.source_columns)].iloc[self.rows]
        )

    @cached_property
    def X(self) -> np.ndarray:
        """The encoded float32 matrix, with shape (samples, columns)."""
        return self.encoding.encode(self.feature_values)

    @cached_property
    def y(self) -> np.ndarray:
        """The class index or target value of each sample."""
        return self.encoded_target[self.rows]

    @cached_property
    def weights(self) -> np.ndarray | None:
        """The weight of each sample, or None without a weight column."""
        return self.get_row_weights(self.rows)

    @cached_property
    def data_key(self) -> tuple[str, str]:
        """The cache key prefix for fits and other values that are independent of the scoring."""
        inputs = (
            self.target,
            self.task,
            self.encoding.names,
            self.weight_column,
            self.target_scaling,
        )
        split = self.n_train, self.plan, self.splitter.description
        digest = hashlib.sha256(repr((inputs, split)).encode() + self.rows.tobytes())
        return self.table.digest, digest.hexdigest()

    @cached_property
    def key(self) -> tuple[str, str]:
        """The cache key prefix for values derived from this problem; equal for equal problems."""
        table_digest, data_digest = self.data_key
        return table_digest, f"{data_digest} {self.metric} {self.positive_index} {self.threshold}"

    @property
    def nbytes(self) -> int:
        """The approximate memory use in bytes, excluding the table."""
        bytes_per_row = (
            8 * len(self.encoding.features) + 4 * int(self.encoding.column_offsets[-1]) + 24
        )
        return len(self.rows) * bytes_per_row + self.encoded_target.nbytes + self.splitter.nbytes

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Messages about the split, the omitted rows and columns, and the encoding."""
        validation_features = self.validation[list(self.encoding.source_columns)]
        return (
            *iter_split_notes(self),
            *iter_row_notes(self),
            *iter_column_notes(self),
            *self.encoding.iter_notes(),
            *self.encoding.iter_unseen_category_notes(validation_features),
        )

    def get_metric(self, name: str | None = None) -> Metric:
        """Return a metric bound to this problem's classes.

        Parameters
        ----------
        name : str, optional
            A key of `METRICS`; by default, `self.metric`.

        Returns
        -------
        Metric

        Raises
        ------
        InputError
            If `name` is not a metric for this task.
        """
        metric = METRICS[validate_metric_name(name or self.metric, self.task)]
        return metric.bind(self.class_names, self.positive_index)

    def get_row_weights(self, rows: np.ndarray) -> np.ndarray | None:
        """Return the weight column's values in `rows`.

        Parameters
        ----------
        rows : ndarray of int
            Indices into `table.frame`.

        Returns
        -------
        ndarray or None
            None without a weight column.
        """
        if self.weight_column is None:
            return None
        return self.table.frame[self.weight_column].to_numpy(np.float64)[rows]

    def score_samples(
        self, metric: Metric, outputs: np.ndarray, sample_indices: slice | np.ndarray
    ) -> float:
        """Compute the weighted score of a subset of the samples.

        Parameters
        ----------
        metric : Metric
        outputs : ndarray of shape (samples,) or (samples, classes)
            A model's predictions for all samples, or probabilities if `metric` needs them.
        sample_indices : slice or ndarray of int
            The samples to score.

        Returns
        -------
        float
            NaN if the score is undefined on these samples.
        """
        weights = None if self.weights is None else self.weights[sample_indices]
        return metric.score(self.y[sample_indices], outputs[sample_indices], weights)

    def score_sets(self, metric: Metric, outputs: np.ndarray) -> tuple[float, float]:
        """Compute the weighted scores of the training and validation sets.

        Parameters
        ----------
        metric : Metric
        outputs : ndarray of shape (samples,) or (samples, classes)
            A model's predictions for all samples, or probabilities if `metric` needs them.

        Returns
        -------
        train_score, validation_score : float
        """
        return (
            self.score_samples(metric, outputs, slice(self.n_train)),
            self.score_samples(metric, outputs, slice(self.n_train, None)),
        )

    def with_scoring(self, **changes: Any) -> Problem:
        """Return this problem with other scoring options.

        Parameters
        ----------
        **changes
            New values of `metric`, `positive_index` or `threshold`. They are not validated.

        Returns
        -------
        Problem
            It shares this problem's arrays and cached fits.
        """
        if all(getattr(self, name) == value for name, value in changes.items()):
            return self
        copy = replace(self, **changes)
        shared_properties: tuple[Any, ...] = (
            Problem.rows,
            Problem.feature_values,
            Problem.X,
            Problem.y,
            Problem.data_key,
        )
        for shared in shared_properties:
            vars(copy)[shared.attrname] = getattr(self, shared.attrname)
        return copy

    def with_threshold(self, threshold: float | None) -> Problem:
        """Return this problem with another decision threshold.

        Parameters
        ----------
        threshold : float or None
            Models predict `positive_class` where its probability is at least this. None uses the
            library's decision rule.

        Returns
        -------
        Problem

        Raises
        ------
        InputError
            If `threshold` is outside [0, 1], or the problem does not have two classes.
        """
        if threshold is None:
            return self.with_scoring(threshold=None)
        if self.positive_index is None:
            target_description = (
                f"has the classes {format_list(self.class_names)}"
                if self.classes
                else "is a number"
            )
            raise InputError(
                f"A threshold needs two classes, but {self.target} {target_description}."
            )
        if not 0 <= threshold <= 1:
            raise InputError(f"threshold must be a probability from 0 to 1; got {threshold!r}.")
        return self.with_scoring(threshold=float(threshold))

    def get_set_names(self, sample_indices: np.ndarray | int) -> np.ndarray:
        """Name the set that each sample is in.

        Parameters
        ----------
        sample_indices : ndarray of int, or int

        Returns
        -------
        ndarray of str
            `training_set_name` or "validation".
        """
        return np.where(sample_indices < self.n_train, self.training_set_name, "validation")

    def select_random_indices(self, count: int, stop: int) -> slice | np.ndarray:
        """Select sample indices in a reproducible random order, without replacement.

        Parameters
        ----------
        count : int
            The maximum number of indices.
        stop : int
            The exclusive upper bound of the indices.

        Returns
        -------
        slice or ndarray of int
        """
        if self.split_strategy == "random":  # the split has shuffled them
            return slice(min(count, stop))
        return np.random.default_rng(0).permutation(stop)[:count]

    def find_sample_index(self, row: int) -> int | None:
        """Find the sample index of a table row.

        Parameters
        ----------
        row : int
            An index into `table.frame`.

        Returns
        -------
        int or None
            None unless `row` is a training or validation row.
        """
        matches = np.flatnonzero(self.rows == row)
        return int(matches[0]) if len(matches) else None

    def format_target(self, encoded_value: Any) -> str:
        """Format an encoded target or prediction for display.

        Parameters
        ----------
        encoded_value : int or float
            A class index or target value.

        Returns
        -------
        str
            The class name or the rounded value.
        """
        return (
            self.class_names[int(encoded_value)]
            if self.classes
            else self.format_target_value(encoded_value)
        )

    def format_target_value(self, value: Any, digits: int = 4) -> str:
        """Format a number in the target's units.

        Parameters
        ----------
        value : float
        digits : int, default=4
            Significant digits, before the adjustment by `get_significant_digits`.

        Returns
        -------
        str
        """
        return format_number(float(value), self.get_significant_digits(digits))

    def get_significant_digits(self, default_digits: int) -> int:
        """Return the number of significant digits that distinguishes target values.

        Parameters
        ----------
        default_digits : int
            The precision for a target whose values share no leading digits.

        Returns
        -------
        int
            At most 15; above `default_digits` for a target such as 40.7128 ± 0.0003.
        """
        return min(default_digits + self._shared_digits, 15)

    @cached_property
    def _shared_digits(self) -> int:
        """The number of leading digits that the training targets share, excluding the first."""
        y = self.y[: self.n_train]
        std = 0 if self.classes else y.std()
        return max(0, int(np.log10(max(abs(y.mean()) / std, 1))) - 1) if std else 0

    def decode_target(self, encoded_target: np.ndarray) -> np.ndarray:
        """Convert class indices to the table's original labels.

        Parameters
        ----------
        encoded_target : ndarray
            Class indices or target values.

        Returns
        -------
        ndarray
            Labels, or `encoded_target` itself for regression.
        """
        return pd.Index(self.classes).to_numpy()[encoded_target] if self.classes else encoded_target

    def select_subsample(self, n_train: int, n_validation: int) -> Problem:
        """Return this problem with fewer rows and the same encoding.

        Parameters
        ----------
        n_train, n_validation : int
            The maximum numbers of training and validation rows to keep.

        Returns
        -------
        Problem
        """
        train = self.splitter.take_training_rows(self.split.train, n_train)
        return replace(
            self, split=Split(train, self.split.validation[:n_validation], self.split.test)
        )

    def select_features(self, names: Collection[str]) -> Problem:
        """Return this problem with the same rows and a subset of the features.

        Parameters
        ----------
        names : collection of str
            The names of the features to keep.

        Returns
        -------
        Problem
        """
        selected = tuple(feature for feature in self.encoding.features if feature.name in names)
        return replace(self, encoding=Encoding(selected))

    def with_split(self, train: np.ndarray, validation: np.ndarray) -> Problem:
        """Return this problem with other training and validation rows.

        Parameters
        ----------
        train, validation : ndarray of int
            Indices into `table.frame`.

        Returns
        -------
        Problem
            Its encoding is learned from `train`.
        """
        training = self.table.frame[list(self.encoding.source_columns)].iloc[train]
        encoding = learn_encoding(self.table, training)
        split = Split(train, validation, self.split.test)
        return replace(self, split=split, encoding=encoding).select_features(
            set(self.encoding.names)
        )

    def __repr__(self) -> str:
        task = f"{len(self.classes)} classes" if self.classes else "regression"
        sizes = f"{self.n_train:,} training, {self.n_validation:,} validation"
        return (
            f"<Problem: {truncate_middle(self.target)} ({task}) from "
            f"{format_count(len(self.encoding.features), 'feature')} of "
            f"{truncate_middle(self.table.name)}; {sizes} and {len(self.split.test):,} test rows; "
            f"{self.split_strategy} split; metric {self.metric}>"
        )


def make_strata(classes: Iterable[Any], encoded_target: np.ndarray) -> np.ndarray | None:
    """Return each row's rank among the sorted labels, as scikit-learn numbers classes to stratify.

    None for regression. A row with no target gets an arbitrary rank.
    """
    labels = pd.Index(classes)
    return labels.argsort().argsort()[encoded_target] if len(labels) else None
