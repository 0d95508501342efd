"""Score a model on its validation rows or on other rows, with 95% intervals."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import pandas as pd

from ensemble_core.analysis.caching import compute_cached
from ensemble_core.analysis.evaluation.intervals import ScoreEstimate, estimate_score
from ensemble_core.analysis.prediction.batches import (
    estimate_prediction_seconds,
    sum_outputs_in_batches,
)
from ensemble_core.errors import InputError
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.display import FrameDisplay
from ensemble_core.formatting.text import format_list
from ensemble_core.problems.metrics import Metric, get_task_metrics
from ensemble_core.problems.new_labels import match_training_labels
from ensemble_core.problems.new_rows import read_feature_values
from ensemble_core.problems.problem import Problem
from ensemble_core.problems.split_selection import make_group_splitter, make_time_splitter
from ensemble_core.problems.splitting import Splitter
from ensemble_core.problems.weights import read_weights
from ensemble_core.readers import ReadOptions, read_table
from ensemble_core.tables.columns import convert_to_cells, infer_cast_dtype
from ensemble_core.tables.notes import Notes
from ensemble_core.tables.table import Table
from ensemble_core.training.model import Model
from ensemble_core.validation.arguments import validate_arguments

_MAX_SUBGROUP_COUNT = 200


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(FrameDisplay):
    """The result of `evaluate_model`."""

    frame: pd.DataFrame


@dataclass(frozen=True, eq=False)
class LabeledRows:
    """Rows with a known target, and the model's summed outputs. Arrays have one entry per row."""

    table: Table
    rows: np.ndarray  # indices into `table.frame`
    y: np.ndarray
    summed_outputs: np.ndarray
    weights: np.ndarray | None
    splitter: Splitter

    def estimate_subset_score(
        self, model: Model, metric: Metric, subset: slice | np.ndarray = slice(None)
    ) -> ScoreEstimate:
        """Return the score of a `subset` of the rows, with its 95% interval."""
        outputs = model.ensemble.compute_outputs(
            self.summed_outputs[subset], metric.needs_probabilities
        )
        weights = None if self.weights is None else self.weights[subset]
        units = self.splitter.get_resampling_units(self.rows[subset])
        return estimate_score(metric, self.y[subset], outputs, weights, units)


@validate_arguments
def evaluate_model(
    model: Model, rows: pd.DataFrame | Table | None = None, *, by: Hashable = None
) -> Evaluation:
    """Score a model by every metric of its task, with 95% confidence intervals.

    The scores use the model's positive class, threshold and weight column. The intervals resample
    whole groups or blocks of time if the problem is split that way.

    Parameters
    ----------
    model : Model
        The model to score.
    rows : DataFrame or Table, optional
        Rows with the features and the target. By default, the validation rows; for an imported
        model that has none, the supplied rows.
    by : column name, optional
        Score each value of this column separately.

    Returns
    -------
    Evaluation
        `frame` has one row per metric, with the columns `metric`, `score`, `low` and `high`. With
        `by` it has one row per subgroup: its value, `row_count`, the problem's metric as `score`,
        `low` and `high`, and a column for each metric.

    Raises
    ------
    InputError
        If there are no rows to score, `rows` lacks a required column or has target values that the
        model cannot predict, or `by` is not a column or has more than 200 distinct values.
    """
    problem = model.problem
    if rows is not None:
        labeled_rows = _read_labeled_rows(model, rows)
    elif problem.n_validation:
        labeled_rows = get_validation_rows(model)
    elif model.spec.is_imported:
        labeled_rows = _label_table_rows(problem, problem.rows, model.summed_outputs)
    else:
        raise InputError("train_size=1.0 leaves no validation rows to score. Pass rows to score.")
    metrics = [problem.get_metric(name) for name in get_task_metrics(problem.task)]
    if by is not None:
        return Evaluation(_evaluate_subgroups(model, labeled_rows, metrics, str(by)))
    records = [
        {"metric": metric.name} | asdict(labeled_rows.estimate_subset_score(model, metric))
        for metric in metrics
    ]
    return Evaluation(pd.DataFrame(records))


def estimate_validation_score(model: Model) -> ScoreEstimate:
    """Return the validation score by the problem's metric, with its 95% interval."""
    return get_or_compute(
        (*model.key, "validation estimate"),
        lambda: get_validation_rows(model).estimate_subset_score(model, model.problem.get_metric()),
    )


def get_validation_rows(model: Model) -> LabeledRows:
    """Return the validation rows, whose summed outputs come from the fit."""
    problem = model.problem
    return _label_table_rows(
        problem, problem.split.validation, model.summed_outputs[problem.n_train :]
    )


def predict_test_rows(model: Model) -> LabeledRows:
    """Return the test rows with their summed outputs. Only `open_test_set` may call this."""
    problem = model.problem
    rows = problem.split.test
    feature_values = problem.encoding.read_values(problem.table.frame.iloc[rows])
    summed_outputs = compute_cached(
        model,
        ("test outputs", hash(rows.tobytes())),
        partial(sum_outputs_in_batches, model.ensemble, problem.encoding, feature_values),
        estimate_prediction_seconds(model.ensemble, len(rows)),
    )
    return _label_table_rows(problem, rows, summed_outputs)


def _label_table_rows(
    problem: Problem, rows: np.ndarray, summed_outputs: np.ndarray
) -> LabeledRows:
    weights = problem.get_row_weights(rows)
    return LabeledRows(
        problem.table, rows, problem.encoded_target[rows], summed_outputs, weights, problem.splitter
    )


def _read_labeled_rows(model: Model, source: pd.DataFrame | Table) -> LabeledRows:
    problem = model.problem
    table = source if isinstance(source, Table) else read_table(source)
    if problem.target not in table.roles:
        raise InputError(f"rows lacks the target column {problem.target}, so it cannot be scored.")
    rows = np.flatnonzero(table.frame[problem.target].notna())
    if not len(rows):
        raise InputError(f"{problem.target} is missing in every row, so rows cannot be scored.")
    weights = None
    if problem.weight_column:
        weights = read_weights(table, problem.target, problem.weight_column)[rows]
    splitter = Splitter()
    if (column := problem.split_column) in table.roles:
        make_splitter = {"time": make_time_splitter, "group": make_group_splitter}
        splitter = make_splitter[problem.split_strategy](table, str(column))
    frame = source.frame if isinstance(source, Table) else source
    summed_outputs = model.compute_summed_outputs(read_feature_values(problem, frame))[rows]
    y = _encode_target(problem, table.frame[problem.target].iloc[rows])
    return LabeledRows(table, rows, y, summed_outputs, weights, splitter)


def _encode_target(problem: Problem, values: pd.Series) -> np.ndarray:
    if not problem.classes:
        if values.dtype.kind not in "iuf":
            raise InputError(f"{problem.target} must hold numbers, as in training.")
        return values.to_numpy(np.float64)
    cells = convert_to_cells(values, infer_cast_dtype(values))
    labels = match_training_labels(problem.table, problem.target, cells, ReadOptions(), Notes())
    indices = pd.Index(problem.classes, object).get_indexer(labels)
    if (indices < 0).any():
        raise InputError(
            f"{problem.target} holds {format_list(values[indices < 0].unique())}, but the model's "
            f"classes are {format_list(problem.class_names, 12)}."
        )
    return indices


def _evaluate_subgroups(
    model: Model, labeled_rows: LabeledRows, metrics: list[Metric], column: str
) -> pd.DataFrame:
    frame = labeled_rows.table.frame
    if column not in frame:
        raise InputError(
            f"by={column!r} is not a column. There are {format_list(frame.columns, 12)}."
        )
    codes, values = pd.factorize(
        frame[column].iloc[labeled_rows.rows], sort=True, use_na_sentinel=False
    )
    if len(values) > _MAX_SUBGROUP_COUNT:
        raise InputError(
            f"by={column!r} has {len(values):,} values; the limit is {_MAX_SUBGROUP_COUNT}."
        )
    records = []
    for code in range(len(values)):
        subset = np.flatnonzero(codes == code)
        estimates = {
            metric.name: labeled_rows.estimate_subset_score(model, metric, subset)
            for metric in metrics
        }
        scores = {name: estimate.score for name, estimate in estimates.items()}
        records.append(
            {"row_count": len(subset)} | asdict(estimates[model.problem.metric]) | scores
        )
    result = pd.DataFrame(records)
    result.insert(0, column, values, allow_duplicates=True)
    return result
