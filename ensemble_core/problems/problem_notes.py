"""Messages that describe how a problem was derived from its table."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ensemble_core.formatting.text import format_count, format_list

if TYPE_CHECKING:
    from ensemble_core.problems.problem import Problem


def iter_split_notes(problem: Problem) -> Iterator[str]:
    """Yield sentences that explain a split by group or by time."""
    column = problem.split_column
    if problem.split_strategy == "time" and column:
        yield (
            f"Split by time: the model trains on the earlier rows by {column}, and is scored on "
            "later ones."
        )
        if missing_count := int(problem.table.frame[column].isna().sum()):
            yield (
                f"{column} is missing in "
                f"{format_count(missing_count, 'row')}, taken as the earliest."
            )
    elif column:
        yield (
            f"Split by group: all rows with the same {column} stay on one side, so the score is "
            f"for groups that the model has not seen. {column} is not a feature."
        )
    elif problem.split_strategy == "group":
        yield (
            "Some rows are copies of one record. They stay on one side of the split, so that no "
            "validation row has a copy among the training rows."
        )


def iter_row_notes(problem: Problem) -> Iterator[str]:
    """Yield sentences on the rows that were dropped, sampled, weighted or rescaled."""
    if (
        missing_target_count := len(problem.encoded_target)
        - problem.n_available
        - len(problem.split.test)
    ):
        yield (
            f"Left out {format_count(missing_target_count, 'row')} "
            f"with no value for {problem.target}."
        )
    if sample := problem.sample_note:
        yield sample
    if problem.weight_column:
        yield f"Rows are weighted by {problem.weight_column}, in training and in every score."
    if not problem.target_scaling.is_identity:
        yield (
            f"The values of {problem.target} lie too close together for a tree to split, "
            "so they are rescaled for training. Results and penalties keep your units."
        )
    if not problem.n_validation:
        yield "Every row is used for training, so there is no validation score."
    elif problem.is_classification:
        names = problem.class_names
        training_classes, validation_classes = map(set, np.split(problem.y, [problem.n_train]))
        if absent_classes := [
            names[index] for index in sorted(training_classes - validation_classes)
        ]:
            yield (
                f"{format_list(absent_classes)} cannot be validated: "
                "no such row is in the validation set."
            )
        if absent_classes := [
            names[index] for index in sorted(validation_classes - training_classes)
        ]:
            yield (
                f"{format_list(absent_classes)} cannot be "
                f"learned: no such row is in the training set."
            )


def iter_column_notes(problem: Problem) -> Iterator[str]:
    """Yield a sentence for each reason that columns are not features."""
    used = {problem.target, problem.weight_column, *problem.encoding.source_columns}
    if problem.split_strategy == "group":
        used.add(problem.split_column)
    unused: dict[str, list[str]] = {}
    for name, role in problem.table.roles.items():
        if name not in used:
            unused.setdefault("not chosen" if role.is_feature else role.value, []).append(name)
    for reason, names in unused.items():
        yield f"Left out of the model ({reason}): {format_list(names)}."
