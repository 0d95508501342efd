"""The fitted `Model`, and the functions that fit one through the job cache."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.errors import InputError
from ensemble_core.execution import jobs
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import format_count
from ensemble_core.problems.encoding import format_label
from ensemble_core.problems.imported_problem import ImportedProblem
from ensemble_core.problems.metrics import Metric
from ensemble_core.problems.new_rows import read_feature_values
from ensemble_core.problems.problem import Problem
from ensemble_core.tables.table import Table
from ensemble_core.training.cost_estimates import estimate_fit_memory, estimate_fit_seconds
from ensemble_core.training.families import Booster, ModelSpec, balance_weights, make_spec
from ensemble_core.training.fit_adapter import make_training_set
from ensemble_core.training.fitting import FitResult, run_fit
from ensemble_core.training.imported_spec import ImportedSpec
from ensemble_core.training.library_pipeline import fit_pipeline
from ensemble_core.trees.ensemble import DecisionThreshold, Ensemble
from ensemble_core.validation.arguments import validate_arguments


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted tree model, as returned by `fit` or `import_model`.

    A model is cheap to construct. Cache values derived from it under `key`, not the model itself.

    Attributes
    ----------
    problem : Problem
        The data, split and scoring options.
    spec : ModelSpec
        The model family and hyperparameters.
    fit : FitResult
        The cached fit, which may hold more rounds than `spec` requests.
    """

    problem: Problem
    spec: ModelSpec
    fit: FitResult

    def __post_init__(self) -> None:
        """Apply the problem's threshold. The cached fit has none, so all thresholds share it."""
        threshold = make_threshold(self.problem)
        fitted = self.fit.fitted
        if threshold != fitted.ensemble.threshold:
            fitted = replace(fitted, ensemble=replace(fitted.ensemble, threshold=threshold))
            object.__setattr__(self, "fit", replace(self.fit, fitted=fitted))

    @property
    def threshold(self) -> float | None:
        """The decision threshold, or None for the library's decision rule."""
        return self.problem.threshold

    @property
    def key(self) -> tuple[Any, ...]:
        """The cache key prefix for values derived from this model."""
        return *self.problem.key, *self.spec.key

    @property
    def fit_key(self) -> tuple[Any, ...]:
        """The cache key prefix for values derived from all rounds, for any `n_estimators`."""
        return *self.problem.key, self.spec.fit_key, self.fit.fitted.ensemble.round_count

    @property
    def fitted_round_count(self) -> int:
        """The number of rounds fitted for `spec`, including those after the best round."""
        return min(self.spec.round_count, self.fit.fitted.ensemble.round_count)

    @property
    def best_round(self) -> int | None:
        """XGBoost's zero-based `best_iteration`, or None without early stopping."""
        return None if self.fit.fitted.stopping_loss is None else self.ensemble.round_count - 1

    @cached_property
    def ensemble(self) -> Ensemble:
        """The trees used for prediction; with early stopping, those up to the best round."""
        return self.fit.fitted.ensemble.truncate(self.count_used_rounds(self.spec.round_count))

    @property
    def leaf_indices(self) -> np.ndarray:
        """The leaf of each training and validation row in each tree; shape (trees, samples)."""
        return self.fit.leaf_indices[: len(self.ensemble.trees)]

    @cached_property
    def summed_outputs(self) -> np.ndarray:
        """The summed tree outputs of training and validation rows; shape (samples, outputs)."""
        return get_or_compute(
            (*self.key, "summed outputs"),
            lambda: self.ensemble.compute_summed_outputs(self.leaf_indices),
        )

    @property
    def train_score(self) -> float:
        """Accuracy or R² on the training rows."""
        return self._accuracy_or_r2_scores[0]

    @property
    def validation_score(self) -> float:
        """Accuracy or R² on the validation rows; NaN if there are none."""
        return self._accuracy_or_r2_scores[1]

    @property
    def evaluation_score(self) -> float:
        """Accuracy or R² on `problem.evaluation_split`."""
        return self.validation_score if self.problem.n_validation else self.train_score

    @cached_property
    def _accuracy_or_r2_scores(self) -> tuple[float, float]:
        return self.score_sets(
            self.problem.get_metric("accuracy" if self.problem.classes else "r2")
        )

    @cached_property
    def training_weights(self) -> np.ndarray | None:
        """The weight column times any class weights, for each training row; None if unweighted."""
        rows = make_training_set(self.problem).select_rows(slice(self.problem.n_train))
        if not self.spec.values.get("class_weight"):
            return rows.weights
        if self.spec.is_ensemble and self.spec.family.booster is not Booster.HISTOGRAM:
            return balance_weights(rows.y, rows.weights)
        # These estimators balance their classes by row count, whatever the rows' weights.
        return balance_weights(rows.y, None) * (1 if rows.weights is None else rows.weights)

    @property
    def fitted_matrix(self) -> np.ndarray:
        """The matrix that the trees were fitted on: imputed, and without the early-stopping set."""
        X, medians = self.problem.X[: self.fit.fitted.n_fitted], self.fit.fitted.medians
        return X if medians is None else np.where(np.isnan(X), medians, X)

    @property
    def has_random_holdout(self) -> bool:
        """Whether `HistGradientBoosting` held out training rows at random, to stop early on."""
        is_histogram = self.spec.family.booster is Booster.HISTOGRAM
        can_stop = is_histogram and bool(self.spec.values.get("early_stopping"))
        return can_stop and bool(self.ensemble.trees[0].weight[0] < self.fit.fitted.n_fitted)

    @property
    def notes(self) -> tuple[str, ...]:
        """Messages about the threshold, imputation, early stopping and trees with no split."""
        return tuple(_iter_notes(self))

    def with_threshold(self, threshold: float | None) -> Model:
        """Return this model with another decision threshold, without refitting.

        Parameters
        ----------
        threshold : float or None
            Predict `problem.positive_class` where its probability is at least this. None uses the
            library's decision rule.

        Returns
        -------
        Model
            Its predictions, scores, charts and exports all use the threshold.

        Raises
        ------
        InputError
            If `threshold` is not a number from 0 to 1, or the problem does not have two classes.
        """
        if not isinstance(threshold, Real | None):
            raise InputError(f"threshold must be a probability from 0 to 1; got {threshold!r}.")
        return replace(self, problem=self.problem.with_threshold(threshold))

    def has_fit_scores(self, metric: Metric) -> bool:
        """Return whether this model's scores by `metric` were computed during the fit.

        Parameters
        ----------
        metric : Metric

        Returns
        -------
        bool
            True if `fit.staged_scores` holds them.
        """
        return metric.name in ("accuracy", "r2") and self.threshold is None

    def compute_outputs(self, metric: Metric) -> np.ndarray:
        """Compute the input of `metric` for the training and validation rows.

        Parameters
        ----------
        metric : Metric

        Returns
        -------
        ndarray of shape (samples,) or (samples, classes)
            Predictions, or probabilities if `metric` needs them.
        """
        return self.ensemble.compute_outputs(self.summed_outputs, metric.needs_probabilities)

    def score_sets(self, metric: Metric | None = None) -> tuple[float, float]:
        """Score the model on the training and validation sets.

        Parameters
        ----------
        metric : Metric, optional
            By default, the problem's metric.

        Returns
        -------
        train_score, validation_score : float
        """
        metric = metric or self.problem.get_metric()
        if self.has_fit_scores(metric):
            return tuple(self.fit.staged_scores[self.ensemble.round_count - 1].tolist())
        return self.problem.score_sets(metric, self.compute_outputs(metric))

    def count_used_rounds(self, n_estimators: int) -> int:
        """Count the rounds that a model fitted with `n_estimators` uses for prediction.

        Parameters
        ----------
        n_estimators : int
            The requested number of rounds.

        Returns
        -------
        int
            Less than `n_estimators` if boosting ended early or an earlier round was best.
        """
        loss = self.fit.fitted.stopping_loss
        if loss is None:
            return min(n_estimators, self.fit.fitted.ensemble.round_count)
        return int(loss[:n_estimators].argmin()) + 1

    def predict_samples(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Predict the training rows, followed by the validation rows.

        Returns
        -------
        predictions : ndarray of shape (samples,)
            Class indices or target values.
        probabilities : ndarray of shape (samples, classes) or None
            None for regression.
        """
        probabilities = (
            self.ensemble.compute_probabilities(self.summed_outputs)
            if self.problem.classes
            else None
        )
        return self.ensemble.compute_predictions(self.summed_outputs), probabilities

    def compute_summed_outputs(self, feature_values: np.ndarray) -> np.ndarray:
        """Sum the tree outputs for arbitrary rows.

        Parameters
        ----------
        feature_values : ndarray of shape (rows, features)
            Values before one-hot encoding, as in `Problem.feature_values`.

        Returns
        -------
        ndarray of shape (rows, outputs)
            The sums before averaging or the link function.
        """
        return self.ensemble.compute_summed_outputs(
            self.ensemble.apply(self.problem.encoding.encode(feature_values))
        )

    def get_point_outputs(self, point: np.ndarray) -> np.ndarray:
        """Return the summed tree outputs for one point, cached because pages request them often.

        Parameters
        ----------
        point : ndarray of shape (features,)
            Feature values before one-hot encoding.

        Returns
        -------
        ndarray of shape (1, outputs)
        """
        key = *self.key, "point outputs", point.tobytes()
        return get_or_compute(key, lambda: self.compute_summed_outputs(point[None]))

    def predict(self, rows: pd.DataFrame | Table) -> np.ndarray:
        """Predict the target of new rows.

        Parameters
        ----------
        rows : DataFrame or Table
            Columns are matched by name and converted as in training.

        Returns
        -------
        ndarray of shape (rows,)
            Class labels as they appear in the training table, or target values.

        Raises
        ------
        InputError
            If `rows` has another type, or a required column is absent or cannot be converted.
        """
        return self.problem.decode_target(
            self.ensemble.compute_predictions(self._compute_row_outputs(rows))
        )

    def predict_proba(self, rows: pd.DataFrame | Table) -> np.ndarray:
        """Predict the class probabilities of new rows.

        Parameters
        ----------
        rows : DataFrame or Table
            Columns are matched by name and converted as in training.

        Returns
        -------
        ndarray of shape (rows, classes)
            Columns are in the order of `problem.classes`.

        Raises
        ------
        InputError
            If the task is regression, or `rows` is invalid for `predict`.
        """
        if not self.problem.is_classification:
            raise InputError("A regression model has no probabilities. Use predict.")
        return self.ensemble.compute_probabilities(self._compute_row_outputs(rows))

    def to_estimator(self) -> Any:
        """Return the library's fitted estimator behind its encoding, which predicts as this does.

        The estimator is fitted again in this process, with the same rows, settings and seed. For an
        imported model, the result is the object that was imported, without `threshold`.

        Returns
        -------
        sklearn.pipeline.Pipeline
            It takes a DataFrame with the columns and types of `problem.train`, and predicts labels
            or values in the table's units. Its pickle needs only scikit-learn and pandas, and
            XGBoost for that family. The last step is the estimator, inside scikit-learn's wrapper
            for a threshold, a rescaled target, or XGBoost labels other than 0 to K - 1.

        Raises
        ------
        InputError
            If the training rows have only one class, or an imported model has been pickled.
        """
        if isinstance(self.spec, ImportedSpec):
            if self.spec.estimator is None:
                raise InputError("A pickled Model omits its imported estimator. Import it again.")
            return self.spec.estimator
        return fit_pipeline(self.problem, self.spec, self.fit.fitted.n_fitted)

    def _compute_row_outputs(self, rows: pd.DataFrame | Table) -> np.ndarray:
        frame = rows.frame if isinstance(rows, Table) else rows
        if not isinstance(frame, pd.DataFrame) and not self.spec.is_imported:
            raise InputError("Give the rows as a DataFrame or a Table, with named columns.")
        return self.compute_summed_outputs(read_feature_values(self.problem, frame))

    def __repr__(self) -> str:
        spec = self.spec
        description = spec.family.label if spec.is_imported else spec.make_constructor()
        return f"<Model of {self.problem.target}: {description}>"


@validate_arguments
def fit(problem: Problem, family: str, /, **parameters: Any) -> Model:
    """Fit a model on the training rows of `problem`.

    Parameters
    ----------
    problem : Problem
        From `make_problem`.
    family : str
        "decision_tree", "bagging", "random_forest", "extra_trees", "adaboost" (classification
        only), "gradient_boosting", "hist_gradient_boosting" or "xgboost".
    **parameters
        Hyperparameters, with the names and defaults of scikit-learn or XGBoost, except that
        `random_state` defaults to 0. For "hist_gradient_boosting", `n_estimators` is `max_iter`.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If `family` is unknown or does not support the task, a hyperparameter is invalid, or the fit
        exceeds a resource limit.
    """
    return fit_spec(problem, make_spec(family, problem.task, **parameters))


def fit_spec(problem: Problem, spec: ModelSpec) -> Model:
    """Fit `spec` to `problem`, reusing a cached fit if there is one."""
    if isinstance(spec, ImportedSpec):
        return Model(problem, spec, spec.get_fit(problem))
    return Model(problem, spec, jobs.run_job(make_fit_job(problem, spec)))


def make_threshold(problem: Problem) -> DecisionThreshold | None:
    """Return the problem's decision threshold, or None for the library's decision rule."""
    if problem.threshold is None or problem.positive_index is None:
        return None
    return DecisionThreshold(problem.positive_index, problem.threshold)


def fit_many(requests: Iterable[tuple[Problem, ModelSpec]]) -> Iterator[tuple[int, Model]]:
    """Fit all `requests`, and yield (request index, model) in order of completion.

    Closing the iterator cancels the remaining fits.
    """
    pending: dict[int, tuple[Problem, ModelSpec]] = {}

    def iter_jobs() -> Iterator[jobs.Job[FitResult]]:
        for index, request in enumerate(requests):
            pending[index] = request
            yield make_fit_job(*request)

    with closing(jobs.iter_results(iter_jobs())) as finished:
        for index, result in finished:
            yield index, Model(*pending.pop(index), result)


def make_fit_job(problem: Problem, spec: ModelSpec) -> jobs.Job[FitResult]:
    """Build the job that fits `spec` to `problem`, with its cache key and cost estimates."""
    spec.validate_refit()
    if isinstance(problem, ImportedProblem):
        raise InputError(
            "The problem of an imported model has that model's encoding. To train on its rows, "
            "use make_problem(problem.table, problem.target)."
        )
    data = make_training_set(problem)
    return jobs.Job(
        key=(*problem.data_key, spec.fit_key),
        function=partial(run_fit, spec, data, problem.n_train, problem.target_scaling),
        estimated_seconds=estimate_fit_seconds(problem, spec),
        estimated_bytes=estimate_fit_memory(problem, spec),
        round_count=spec.round_count,
    )


def _iter_notes(model: Model) -> Iterator[str]:
    fitted = model.fit.fitted
    label = model.spec.family.label
    if model.threshold is not None:
        positive = format_label(model.problem.positive_class)
        yield (
            f"Threshold {model.threshold:g}: “{positive}” is predicted "
            "at or above this probability."
        )
    if isinstance(model.spec, ImportedSpec):
        yield from model.spec.notes
        return
    if fitted.medians is not None:
        yield f"{label} cannot take missing values, so they are imputed with the training median."
    if model.best_round is not None:
        yield (
            f"Early stopping: fitted on {fitted.n_fitted:,} training rows, with the other "
            f"{model.problem.n_train - fitted.n_fitted:,} as the early-stopping set. The first "
            f"{model.ensemble.round_count} of the "
            f"{model.fitted_round_count} rounds make the prediction. "
            f"XGBoost counts from 0, so its best_iteration is {model.best_round}."
        )
    elif model.has_random_holdout:
        yield (
            "Early stopping: a random tenth of the training rows was held out, and "
            f"{model.fitted_round_count} of at most {model.spec.round_count} rounds were fitted."
        )
    elif model.fitted_round_count < model.spec.round_count:
        yield (
            f"{label} stopped after "
            f"{format_count(model.fitted_round_count, 'tree')}: either no training row "
            "was wrong any more, or the next tree was no better than guessing."
        )
    if all(tree.n_leaves == 1 for tree in model.ensemble.trees):
        cause = _describe_no_split_cause(model)
        yield f"No split was made, so every row gets the same prediction. {cause}"


def _describe_no_split_cause(model: Model) -> str:
    """Name the hyperparameter that most likely prevented every split."""
    values = model.spec.values
    root_weight = model.ensemble.trees[0].weight[0]
    row_count = model.fit.fitted.n_fitted
    safe_min_child_weight = 0 if model.problem.classes else 1  # a regression row has Hessian 1
    possible_causes: Sequence[tuple[str, bool]] = (
        ("min_child_weight", root_weight < 2 * values.get("min_child_weight", 0)),
        ("min_samples_split", row_count < values.get("min_samples_split", 0)),
        ("min_samples_leaf", row_count < 2 * values.get("min_samples_leaf", 0)),
        *((name, bool(values.get(name))) for name in ("ccp_alpha", "gamma", "reg_alpha")),
        ("min_samples_leaf", values.get("min_samples_leaf", 1) != 1),
        ("min_samples_split", values.get("min_samples_split", 2) != 2),
        ("min_child_weight", values.get("min_child_weight", 0) > safe_min_child_weight),
    )
    for name, is_cause in possible_causes:
        if is_cause:
            parameter = model.spec.parameters[name]
            return (
                f"Lower '{parameter.label}' ({name}), now {parameter.format_value(values[name])}."
            )
    return "The features do not separate the rows that the trees were given."
