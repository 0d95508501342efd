"""`make_problem`: validate the options, split the table and learn its encoding."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list
from ensemble_core.problems.encoding import MAX_ENCODED_CELLS, format_label, learn_encoding
from ensemble_core.problems.metrics import Task, select_default_metric, validate_metric_name
from ensemble_core.problems.problem import MAX_CLASSES, Problem, make_strata
from ensemble_core.problems.split_selection import SplitOption, select_splitter
from ensemble_core.problems.splitting import (
    Split,
    SplitPlan,
    Splitter,
    select_working_rows,
    split_working_rows,
)
from ensemble_core.problems.target_inference import infer_target, infer_task
from ensemble_core.problems.target_scaling import TargetScaling, compute_target_scaling
from ensemble_core.problems.weights import read_weights
from ensemble_core.tables.label_order import sort_labels
from ensemble_core.tables.table import Table
from ensemble_core.validation.arguments import validate_arguments

SECONDS_PER_CELL = 1e-7  # rough time of `make_problem`, for the job queue


@validate_arguments
def make_problem(
    table: Table,
    target: Hashable = None,
    *,
    task: Task | None = None,
    features: Iterable[str] | None = None,
    split: SplitOption = "auto",
    split_column: Hashable = None,
    metric: str | None = None,
    positive_class: Hashable = None,
    weight_column: Hashable = None,
    seed: int = 0,
    stratify: bool = True,
    train_size: float = 0.8,
    test_size: float = 0.0,
    sample: int | None = None,
) -> Problem:
    """Split a table, learn its encoding from the training rows, and choose how to score it.

    Parameters
    ----------
    table : Table
        From `read_table` or `load_dataset`.
    target : column name, optional
        The column to predict. Proposed from the names and values if omitted.
    task : {"classification", "regression"}, optional
        Proposed from the target's values if omitted.
    features : list of column names, optional
        By default, every number, category and date column. A group column and the weight column
        are never features.
    split : {"auto", "random", "time", "group"}, default="auto"
        "auto" splits by a repeating identifier, by a date on which the target depends, or so that
        copies of a record stay together; otherwise at random.
    split_column : column name, optional
        The date or group column. Detected if omitted.
    metric : str, optional
        By default "r2" for regression, "f1" if one class has 80% of the rows, else "accuracy".
    positive_class : label, optional
        One of two classes; by default the rarer.
    weight_column : column name, optional
        Non-negative row weights, used in training and in scoring.
    seed : int, default=0
        Seeds the sample and the validation split. The test set does not depend on it.
    stratify : bool, default=True
        Whether to keep the class proportions equal across a random split.
    train_size : float, default=0.8
        The fraction of the rows outside the test set to train on.
    test_size : float, default=0.0
        The fraction of all rows to reserve for `open_test_set`.
    sample : int, optional
        Train and validate on a random sample of at most this many rows.

    Returns
    -------
    Problem
        `split_strategy`, `split_column`, `metric` and `positive_class` report what was chosen.

    Raises
    ------
    InputError
        If an argument is invalid, a named column is absent, the target has fewer than 2 values or
        over 100 classes, no feature is usable, or the encoded matrix is too large.
    """
    target = infer_target(table) if target is None else str(target)
    features = [features] if isinstance(features, str) else features
    requested_features = None if features is None else [*map(str, features)]
    split_name = None if split_column is None else str(split_column)
    weight_name = None if weight_column is None else str(weight_column)
    _validate_columns(table, target, requested_features)
    task = task or infer_task(table, target)
    classes, encoded_target = _encode_target(table.frame[target], task)
    plan = SplitPlan(seed, train_size, stratify, test_size, sample)
    has_target = table.frame[target].notna().to_numpy()
    weights = None if weight_name is None else read_weights(table, target, weight_name)

    if split == "auto" and split_name is None and table.has_fixed_split:
        split = "random"
    splitter = select_splitter(table, target, encoded_target, split, split_name, weight_name)
    rows, test = select_working_rows(splitter, has_target, plan)
    strata = make_strata(classes, encoded_target) if stratify else None
    train, validation = split_working_rows(splitter, rows, strata, plan)
    if weights is not None and not weights[train].any():
        raise InputError(f"The weight column {weight_name} is 0 in every training row.")

    columns = _select_feature_columns(table, target, requested_features, splitter, weight_name)
    encoding = learn_encoding(table, table.frame[columns].iloc[train])
    if len(rows) * encoding.column_offsets[-1] > MAX_ENCODED_CELLS:
        raise InputError(
            f"Encoded, this table has over {MAX_ENCODED_CELLS:,} "
            f"cells. Use a sample or fewer features."
        )

    class_totals: np.ndarray = np.empty(0)
    if classes:  # over all rows, so that neither default changes with the seed or the sample
        known_weights = None if weights is None else weights[has_target]
        class_totals = np.bincount(encoded_target[has_target], known_weights, len(classes))
    return Problem(
        table,
        target,
        task,
        classes,
        encoded_target,
        plan,
        Split(train, validation, test),
        encoding,
        target_scaling=TargetScaling()
        if classes
        else compute_target_scaling(encoded_target[train]),
        splitter=splitter,
        weight_column=weight_name,
        metric=validate_metric_name(metric or select_default_metric(class_totals), task),
        positive_index=select_positive_index(target, classes, class_totals, positive_class),
        threshold=None,
    )


def with_splitter(problem: Problem, splitter: Splitter) -> Problem:
    """Return `problem` with its training and validation rows divided by another splitter.

    The test rows stay out. A group column stops or resumes being a feature, as `splitter` requires.
    """
    table = problem.table
    requested_features = [*problem.encoding.source_columns]
    if problem.split_strategy == "group" and (column := problem.split_column):
        requested_features += [column] if table.roles[column].is_feature else []
    rows = np.sort(problem.rows)
    train, validation = split_working_rows(splitter, rows, problem.strata, problem.plan)
    columns = _select_feature_columns(
        table, problem.target, requested_features, splitter, problem.weight_column
    )
    encoding = learn_encoding(table, table.frame[columns].iloc[train])
    split = Split(train, validation, problem.split.test)
    return replace(problem, splitter=splitter, split=split, encoding=encoding)


def _validate_columns(table: Table, target: str, requested_features: Sequence[str] | None) -> None:
    if unknown := [
        name for name in (target, *(requested_features or ())) if name not in table.roles
    ]:
        raise InputError(
            f"The table has no column {format_list(unknown)}. "
            f"It has {format_list(table.roles, 12)}."
        )
    if requested_features is not None and target in requested_features:
        raise InputError(f"{target} is the target, so it cannot also be a feature.")


def _select_feature_columns(
    table: Table,
    target: str,
    requested_features: Sequence[str] | None,
    splitter: Splitter,
    weight_column: str | None,
) -> list[str]:
    usable = [name for name, role in table.roles.items() if role.is_feature]
    group_column = splitter.column if splitter.strategy == "group" else None
    selected = set(usable if requested_features is None else requested_features) - {
        target,
        group_column,
        weight_column,
    }
    if not selected:
        reserved = [name for name in (group_column, weight_column) if name]
        raise InputError(
            f"No column is left to predict {target} from. "
            + (
                f"A group or weight column ({format_list(reserved)}) is excluded. "
                if reserved
                else ""
            )
            + "Choose more features, or add a column of numbers, categories or dates."
        )
    return [name for name in table.frame.columns if name in selected]


def _encode_target(column: pd.Series, task: Task) -> tuple[tuple[Any, ...], np.ndarray]:
    """Return the classes, and each row's class index (-1 if missing) or target value."""
    codes, labels = pd.factorize(column)
    if len(labels) < 2:
        contents = f"only one class ({format_label(labels[0])})" if len(labels) else "no values"
        raise InputError(
            f"{column.name} has {contents}, so there is nothing to learn. Change target."
        )
    if task == "regression":
        if column.dtype.kind not in "iuf":
            raise InputError(f"{column.name} does not hold numbers. Choose classification for it.")
        return (), column.to_numpy(dtype=np.float64, na_value=np.nan)
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"{column.name} has {len(labels):,} different values, and the limit is "
            f"{MAX_CLASSES} classes. Choose another target, or regression if it holds numbers."
        )
    # A missing value converts integer labels to floats.
    original_labels = [
        int(label) if isinstance(label, float) and label.is_integer() else label
        for label in labels.tolist()
    ]
    # The order of two classes determines the library's tie-breaking, so keep its sort order.
    classes = sort_labels(original_labels) if len(original_labels) > 2 else sorted(original_labels)
    return tuple(classes), np.array([*map(classes.index, original_labels), -1])[codes]


def select_positive_index(
    target: str, classes: tuple[Any, ...], class_totals: np.ndarray, positive_class: Hashable
) -> int | None:
    """Return the index of `positive_class`; by default the rarer class, or the second of equals."""
    if positive_class is None:
        return int(class_totals[1] <= class_totals[0]) if len(classes) == 2 else None
    if len(classes) != 2:
        raise InputError(
            f"positive_class={positive_class!r} needs two classes, but {target} has {len(classes)}."
        )
    names = [format_label(label) for label in classes]
    if positive_class in classes:
        return classes.index(positive_class)
    if format_label(positive_class) not in names:
        raise InputError(
            f"positive_class={positive_class!r} is not one of the classes, {format_list(names)}."
        )
    return names.index(format_label(positive_class))
