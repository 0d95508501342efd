"""`import_model`: turn a fitted estimator and some rows into a `Model`, without a refit."""

import hashlib
import pickle
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list
from ensemble_core.problems.imported_problem import make_imported_problem
from ensemble_core.problems.problem import Task
from ensemble_core.problems.supplied_rows import Preprocessor, to_frame
from ensemble_core.training.families import FAMILIES
from ensemble_core.training.fit_adapter import FittedEnsemble, make_training_set
from ensemble_core.training.fitting import FitResult, compute_staged_scores
from ensemble_core.training.imported_spec import ImportedSpec, relabel_family
from ensemble_core.training.importing.column_tracing import UntraceableStepError
from ensemble_core.training.importing.estimators import (
    Predictor,
    get_input_names,
    read_library_model,
    unwrap_estimator,
)
from ensemble_core.training.importing.features import derive_features
from ensemble_core.training.importing.library_model import LibraryModel, Predictions, list_levels
from ensemble_core.training.importing.supplied_inputs import (
    SuppliedRows,
    name_transformed_columns,
    read_supplied_rows,
)
from ensemble_core.training.importing.targets import Target, match_target
from ensemble_core.training.importing.verification import (
    PredictionMismatchError,
    predict_with_estimator,
    verify_predictions,
)
from ensemble_core.training.model import Model
from ensemble_core.validation.arguments import validate_arguments

_ZERO_RANGE = (float(np.nextafter(np.float32(0), -np.inf)), 0.0)


@validate_arguments
def import_model(
    estimator: BaseEstimator | Predictor, X: Any, y: Any, *, validation: Any = None
) -> Model:
    """Import a tree model that was fitted elsewhere, without fitting it again.

    Parameters
    ----------
    estimator : fitted model
        scikit-learn's decision tree, bagging of trees, random forest, extra trees, AdaBoost
        classifier, `GradientBoosting` or `HistGradientBoosting`; or an XGBoost or LightGBM
        estimator or Booster. It may be inside a search object or at the end of a `Pipeline`.
    X : DataFrame, array or sparse matrix of shape (rows, columns)
        Rows as `estimator.predict` takes them. They need not be the training rows.
    y : array-like of shape (rows,)
        Their targets, matched by position. A row with a missing target is left out.
    validation : (X, y), optional
        Held-out rows. Passing them declares that `X` and `y` are the training rows.

    Returns
    -------
    Model
        Its predictions have been checked against the estimator's on every row. Without
        `validation`, `train_score` is the score on `X`, and `validation_score` is NaN.

    Raises
    ------
    InputError
        If the model is unfitted or of another kind, the rows do not match its columns or classes,
        or the imported trees do not reproduce its predictions.
    """
    steps, final_model = unwrap_estimator(estimator)
    rows = read_supplied_rows(X, y, validation, get_input_names(steps, final_model), steps)
    try:
        inputs = rows.preprocessor.transform(rows.make_inputs())
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"The pipeline rejects X: {error}") from error
    library_model = read_library_model(final_model, inputs)
    if np.shape(inputs)[1] != library_model.column_count:
        raise InputError(
            f"X has {np.shape(inputs)[1]} columns, but the model takes "
            f"{library_model.column_count}."
        )
    try:
        if library_model.predict:
            expected = library_model.predict(inputs)
        else:
            expected = predict_with_estimator(estimator, rows.make_inputs())
    except Exception as error:  # each library has its own exception classes
        raise InputError(f"The model cannot predict X: {error}") from error
    numbered_classes = list_numbered_classes(library_model)
    target = match_target(rows.y, getattr(final_model, "classes_", numbered_classes))
    if sparse.issparse(inputs) and library_model.is_sparse_zero_missing:
        library_model = replace(library_model, missing_range=_ZERO_RANGE)
    return ModelImport(library_model, rows, target, expected, estimator).make_model(inputs)


def list_numbered_classes(library_model: LibraryModel) -> range:
    """Return the classes of a model that has no labels; empty for a regressor."""
    ensemble = library_model.ensemble
    return range(len(ensemble.base) if ensemble.is_classifier else 0)


@dataclass(frozen=True, eq=False)
class ModelImport:
    """A library's model with the rows to explore it on, and its own results for those rows."""

    library_model: LibraryModel
    rows: SuppliedRows
    target: Target
    expected: Predictions
    estimator: Any = None
    sample: int | None = None  # the maximum number of rows to use

    def make_model(self, inputs: Any) -> Model:
        """Return the verified model, in the user's columns if possible, else in `inputs`.

        `inputs` is the result of the preprocessing steps for `rows`.
        """
        rows = self.rows
        try:
            return self._make_verified_model(rows.frame, rows.preprocessor, None, ())
        except (UntraceableStepError, PredictionMismatchError) as error:
            if not rows.preprocessor.steps:
                raise InputError(str(error)) from None
            is_untraceable = isinstance(error, UntraceableStepError)
            cause = str(error) if is_untraceable else "preprocessing"
        frame = to_frame(inputs, "the pipeline's output")
        names = name_transformed_columns(rows, inputs)
        note = (
            "Splits read in the pipeline's transformed features, such as "
            f"{format_list(names[:2])}, because its {cause} cannot be expressed in your columns."
        )
        identity = Preprocessor((), tuple(names), tuple(names))
        return self._make_verified_model(
            frame.set_axis(names, axis=1), identity, rows.preprocessor, (note,)
        )

    def _make_verified_model(
        self,
        frame: pd.DataFrame,
        traced: Preprocessor,
        untraced: Preprocessor | None,
        notes: Sequence[str],
    ) -> Model:
        """Build the model over `frame`, which lies between the `untraced` and `traced` steps."""
        library_model = self.library_model
        table, encoding, ensemble = derive_features(library_model, traced, frame)
        table[self.rows.y.name] = self.target.column
        problem = make_imported_problem(
            table,
            encoding,
            self.target.classes,
            self.target.encoded,
            self.rows.validation_count,
            self.rows.frame,
            untraced,
            self.sample,
        )
        leaf_indices = ensemble.apply(problem.X)
        verify_predictions(ensemble, leaf_indices, self.expected, problem.rows)
        scores = compute_staged_scores(
            ensemble, leaf_indices, make_training_set(problem), problem.n_train
        )
        fit = FitResult(FittedEnsemble(ensemble, problem.n_train), leaf_indices, scores, np.nan)
        spec = ImportedSpec(
            relabel_family(library_model.similar_family, f"{library_model.label} (imported)"),
            problem.task,
            _select_known_values(library_model, problem.task),
            fit,
            problem.data_key,
            hashlib.sha256(pickle.dumps(ensemble)).hexdigest(),
            (*notes, *self.target.notes, *library_model.notes),
            self.estimator,
        )
        return Model(problem, spec, fit)


def _select_known_values(library_model: LibraryModel, task: Task) -> dict[str, Any]:
    """Return the hyperparameters that the similar family accepts, and the size of the model."""
    declared = FAMILIES[library_model.similar_family].parameters[task]
    ensemble = library_model.ensemble
    parameters = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in library_model.parameters.items()
    }
    values = {"random_state": 0} | {
        name: value
        for name, value in parameters.items()
        if name in declared and declared[name].constraint.is_satisfied_by(value)
    }
    if "max_depth" not in values:
        depths = (len(list_levels(tree.left, tree.right)) - 1 for tree in ensemble.trees)
        values["max_depth"] = max(1, *depths)
    if "n_estimators" in declared:
        values["n_estimators"] = ensemble.round_count
    values.pop("early_stopping_rounds", None)
    return values
