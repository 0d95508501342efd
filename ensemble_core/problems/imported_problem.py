"""The `Problem` of an imported model: its rows are given, and so is its encoding."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_count, format_list
from ensemble_core.problems.encoding import Encoding, Feature
from ensemble_core.problems.metrics import Task, select_default_metric
from ensemble_core.problems.problem import Problem
from ensemble_core.problems.problem_builder import select_positive_index
from ensemble_core.problems.splitting import Split, SplitPlan, Splitter
from ensemble_core.problems.supplied_rows import Preprocessor, to_frame, to_table_column
from ensemble_core.problems.target_scaling import TargetScaling
from ensemble_core.tables.table import Role, Table

IMPORTED_TABLE_NAME = "supplied_rows.csv"


class GivenSplitter(Splitter):
    """The splitter of rows that the user has already divided."""

    @property
    def description(self) -> str:
        """The phrase that follows "split" in a message."""
        return "as supplied"


@dataclass(frozen=True, eq=False, repr=False)
class ImportedProblem(Problem):
    """The rows that were passed to `import_model`. `split.train` holds `X`, whatever its origin.

    Attributes
    ----------
    input_names : tuple of str
        The columns of `X` that the estimator takes, in its order.
    input_problem : Problem or None
        With a `preprocessor`: a problem whose features are those columns, to read files with.
    preprocessor : Preprocessor or None
        Turns those columns into the features, if the features are a pipeline's outputs.
    """

    input_names: tuple[str, ...] = ()
    input_problem: Problem | None = None
    preprocessor: Preprocessor | None = None

    @property
    def training_set_name(self) -> str:
        """The adjective for the rows of `split.train`. Only `validation=` makes them "training"."""
        return "training" if self.n_validation else "supplied"

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Messages about the rows that were left out."""
        omitted_count = len(self.table.frame) - self.n_available
        note = f"Left out {format_count(omitted_count, 'row')} with no value for {self.target}."
        return (note,) if omitted_count else ()

    def __repr__(self) -> str:
        sizes = f"{self.n_train:,} {self.training_set_name}"
        sizes += f" and {self.n_validation:,} validation" if self.n_validation else ""
        features = format_count(len(self.encoding.features), "feature")
        return f"<Problem: {self.target} from {features}; {sizes} rows; metric {self.metric}>"

    def read_feature_values(self, rows: Any) -> np.ndarray:
        """Return the feature values of a DataFrame or array of `rows`, as the estimator reads them.

        Raises
        ------
        InputError
            If a column is absent or has the wrong type.
        """
        frame = self.convert_rows(to_frame(rows, "rows", self.input_names))
        return self.encoding.read_values(frame)

    def convert_rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the feature columns of `frame`, preprocessing it unless it holds them already."""
        names = self.encoding.source_columns
        if self.preprocessor and not set(names) <= set(frame.columns):
            if absent := [name for name in self.input_names if name not in frame.columns]:
                raise InputError(
                    f"The model needs a column that these rows lack: {format_list(absent)}."
                )
            try:
                outputs = self.preprocessor.transform(self.preprocessor.to_inputs(frame))
            except (ValueError, TypeError) as error:
                raise InputError(f"The pipeline rejects these rows: {error}") from error
            # The table keeps the order of the pipeline's outputs.
            output_names = list(self.table.frame.columns.drop(self.target))
            frame = to_frame(outputs, "The pipeline's output").set_axis(output_names, axis=1)
        return pd.DataFrame({name: to_table_column(frame[name]) for name in names if name in frame})


def get_input_problem(problem: Problem) -> Problem:
    """Return the problem whose features are the columns that new rows of `problem` must have."""
    return (isinstance(problem, ImportedProblem) and problem.input_problem) or problem


def make_imported_problem(
    frame: pd.DataFrame,
    encoding: Encoding,
    classes: Sequence[Any],
    encoded_target: np.ndarray,
    validation_count: int,
    inputs: pd.DataFrame,
    preprocessor: Preprocessor | None,
    sample: int | None,
) -> ImportedProblem:
    """Build the problem of an imported model.

    Parameters
    ----------
    frame : DataFrame
        The feature columns and then the target, in the dtypes of `Table.frame`.
    encoding : Encoding
    classes : sequence
        The labels in the order of the model's outputs; empty for regression.
    encoded_target : ndarray of shape (rows,)
        As in `Problem`.
    validation_count : int
        The number of validation rows, which come last.
    inputs : DataFrame
        The same rows as the estimator takes them.
    preprocessor : Preprocessor or None
        As in `ImportedProblem`.
    sample : int or None
        Use a random sample of at most this many rows.
    """
    target = frame.columns[-1]
    roles = dict.fromkeys(frame.columns, Role.NUMBER)
    roles |= {feature.source: Role.CATEGORY for feature in encoding.features if feature.is_category}
    roles[target] = Role.CATEGORY if classes else Role.NUMBER
    row_hashes = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    digest = hashlib.sha256(repr((roles, encoding, classes)).encode() + row_hashes.tobytes())
    table = Table(IMPORTED_TABLE_NAME, frame, roles, (), digest.hexdigest())
    # Charts and analyses take the first rows of a set as a random sample of it.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(frame[target].notna()))[:sample]
    is_validation = rows >= len(frame) - validation_count
    if is_validation.all() or (validation_count and not is_validation.any()):
        raise InputError("y has no value that is not missing.")
    task: Task = "classification" if classes else "regression"
    class_totals = np.bincount(encoded_target[rows], None, len(classes)) if classes else np.empty(0)
    problem = ImportedProblem(
        table,
        target,
        task,
        tuple(classes),
        encoded_target,
        SplitPlan(train_size=float(1 - is_validation.mean()), sample=sample),
        Split(rows[~is_validation], rows[is_validation], rows[:0]),
        encoding,
        target_scaling=TargetScaling(),
        splitter=GivenSplitter(),
        weight_column=None,
        metric=select_default_metric(class_totals),
        positive_index=select_positive_index(target, tuple(classes), class_totals, None),
        threshold=None,
        input_names=tuple(inputs.columns),
    )
    if preprocessor is None:
        return problem
    input_problem = replace(
        problem,
        table=replace(table, frame=inputs.apply(to_table_column)),
        encoding=Encoding(tuple(Feature(name, name) for name in inputs.columns)),
    )
    return replace(problem, input_problem=input_problem, preprocessor=preprocessor)
