"""Learning curves: the scores of one model as a function of the training set size."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.experiments.folds import get_folds, limit_training_rows
from ensemble_core.experiments.results import ExperimentResults, run_to_completion
from ensemble_core.experiments.trials import Trials
from ensemble_core.problems.metrics import Metric
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import ModelSpec, make_spec
from ensemble_core.validation.arguments import validate_arguments

TRAIN_FRACTIONS = (0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """The training sizes and trials of a learning curve."""

    problem: Problem
    spec: ModelSpec
    metric: Metric
    folds: int | None = None
    out_of_bag: bool = False

    @cached_property
    def train_sizes(self) -> list[int]:
        """Training row counts, limited to the size of the smallest training fold."""
        max_size = min(split.n_train for split in get_folds(self.problem, self.folds))
        return np.unique(
            np.clip(np.multiply(TRAIN_FRACTIONS, max_size).astype(int), 2, max_size)
        ).tolist()

    @cached_property
    def trials(self) -> Trials:
        """The experiment that scores each training size on each fold."""
        splits = get_folds(self.problem, self.folds)
        pairs = [
            (limit_training_rows(split, size), self.spec)
            for size in self.train_sizes
            for split in splits
        ]
        return Trials(pairs, self.metric, len(splits), self.out_of_bag)

    def to_frame(self, results: ExperimentResults) -> pd.DataFrame:
        """Return `results` as a DataFrame with one row for each training size."""
        return pd.DataFrame({"training_rows": self.train_sizes} | results.to_columns())


@validate_arguments
def learning_curve(
    problem: Problem,
    family: str,
    folds: int | None = 5,
    *,
    metric: str | None = None,
    **parameters: Any,
) -> pd.DataFrame:
    """Compute scores by training size, like scikit-learn's `learning_curve` on the training rows.

    Parameters
    ----------
    problem : Problem
        Supplies the rows and the split strategy. The test set is not used.
    family : str
        Model family name, such as "random_forest".
    folds : int or None, default=5
        Number of cross-validation folds. None scores on the problem's validation rows.
    metric : str, optional
        Metric name. Defaults to the problem's metric.
    **parameters
        Hyperparameters of the model.

    Returns
    -------
    pandas.DataFrame
        One row for each size, with `training_rows`, `train_score`, `validation_score` and
        `leaves`. Cross-validation adds `standard_error` and each fold's score. A `refusal` column
        holds the error messages if any size could not be fitted.

    Raises
    ------
    InputError
        If `family`, `folds`, `metric` or a hyperparameter is invalid for `problem`.
    """
    spec = make_spec(family, problem.task, **parameters)
    curve = LearningCurve(problem, spec, problem.get_metric(metric), folds)
    return curve.to_frame(run_to_completion(curve.trials))
