"""Predict the rows of a second file with a fitted model."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ensemble_core.analysis.prediction.batches import sum_outputs_in_batches
from ensemble_core.formatting.display import FrameDisplay
from ensemble_core.problems.new_rows import MissingCodes, read_new_rows
from ensemble_core.problems.problem import Problem
from ensemble_core.problems.training_range import FLAG_COLUMN, check_training_range
from ensemble_core.readers import ReadOptions
from ensemble_core.readers.reader import TableSource
from ensemble_core.tables.recipe import Recipe
from ensemble_core.training.model import Model
from ensemble_core.trees.ensemble import Ensemble
from ensemble_core.validation.arguments import validate_arguments


@dataclass(frozen=True, eq=False, repr=False)
class Predictions(FrameDisplay):
    """The result of `predict_file`."""

    frame: pd.DataFrame  # the file's rows and columns as typed, then the predictions
    notes: tuple[str, ...]
    features: pd.DataFrame  # the parsed feature columns that the model received

    def _summarize(self) -> list[str]:
        return list(self.notes)


@dataclass(frozen=True, eq=False)
class PreparedRows:
    """A second file parsed for one problem, reusable by every model of that problem."""

    original: pd.DataFrame  # every column, as typed
    features: pd.DataFrame  # the model's columns, converted as in training
    range_flags: pd.Series | None  # None if every row of the file is within the training range
    notes: tuple[str, ...]  # from parsing the file and from the training-range check
    recipe: Recipe

    def select_rows(self, start: int, stop: int) -> PreparedRows:
        """Return a copy of the rows from index `start` to `stop`, exclusive."""
        indices = np.arange(start, min(stop, len(self.original)))
        flags = self.range_flags
        return replace(
            self,
            original=self.original.take(indices).reset_index(drop=True),
            features=self.features.take(indices).reset_index(drop=True),
            range_flags=None if flags is None else flags.take(indices),
        )


@validate_arguments
def predict_file(
    model: Model,
    source: TableSource,
    *,
    missing_codes: MissingCodes = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> Predictions:
    """Predict every row of a second table, which is read as the training table was.

    Parameters
    ----------
    model : Model
        The fitted model.
    source : path, bytes or DataFrame
        Columns are matched by name. A DataFrame's index is kept.
    missing_codes : number, str or list of them
        Values to read as missing, in addition to those of the training table.
    sheet : str, optional
        A workbook's sheet or a zip archive's table. Defaults to the training sheet's name.
    encoding : str, optional
        Defaults to the training file's encoding, unless the text is UTF-8 or UTF-16.

    Returns
    -------
    Predictions
        `frame` holds the cells as typed, the predictions and, if any row is out of range, the
        column "beyond training range". `features` holds the values that the model received.

    Raises
    ------
    InputError
        If `source` cannot be read, or lacks a column that the model needs.
    """
    options = ReadOptions(encoding, sheet=sheet, missing_codes=missing_codes)  # type: ignore[arg-type]
    rows = prepare_rows(model.problem, source, options)
    frame = build_prediction_frame(model.problem, model.ensemble, rows)
    features = rows.features
    if isinstance(source, pd.DataFrame):
        # A named index is also a column, and pandas rejects a name that refers to both.
        frame.index = features.index = source.index.set_names([None] * source.index.nlevels)
    return Predictions(frame, rows.notes, features)


def prepare_rows(problem: Problem, source: TableSource, options: ReadOptions) -> PreparedRows:
    """Parse `source` like the training table of `problem`, and flag out-of-range rows."""
    new_rows = read_new_rows(problem, source, options)
    check = check_training_range(problem, new_rows.frame)
    notes = (*new_rows.notes, check.note) if check else new_rows.notes
    flags = check.flags if check else None
    return PreparedRows(new_rows.original, new_rows.frame, flags, notes, new_rows.recipe)


def build_prediction_frame(
    problem: Problem, ensemble: Ensemble, rows: PreparedRows
) -> pd.DataFrame:
    """Return `rows` as typed, with their predictions and range flags."""
    frame = rows.original
    feature_values = problem.encoding.read_values(rows.features)
    summed_outputs = sum_outputs_in_batches(ensemble, problem.encoding, feature_values)
    new_columns = {
        f"predicted {problem.target}": problem.decode_target(
            ensemble.compute_predictions(summed_outputs)
        )
    }
    if problem.classes:
        names = (f"probability of {name}" for name in problem.class_names)
        new_columns |= dict(
            zip(names, ensemble.compute_probabilities(summed_outputs).T, strict=True)
        )
    if rows.range_flags is not None:
        new_columns[FLAG_COLUMN] = rows.range_flags.array
    added = pd.DataFrame(
        {_make_unique_name(name, frame.columns): values for name, values in new_columns.items()}
    )
    return pd.concat([frame, added], axis=1)


def _make_unique_name(name: str, existing_names: Collection[str]) -> str:
    while name in existing_names:
        name += " (new)"
    return name
