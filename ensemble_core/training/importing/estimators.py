"""Take a fitted estimator apart into its preprocessing and its tree model."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, runtime_checkable

from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ensemble_core.errors import InputError
from ensemble_core.training.importing.library_model import LibraryModel, make_refusal
from ensemble_core.training.importing.lightgbm_models import (
    get_column_names,
    read_lightgbm_estimator,
)
from ensemble_core.training.importing.sklearn_models import read_sklearn_model


@runtime_checkable
class Predictor(Protocol):
    """Any object with a `predict` method, such as a Booster."""

    def predict(self, *args: Any, **kwargs: Any) -> Any:
        """Return the predictions for some rows."""


def unwrap_estimator(estimator: Any) -> tuple[list[Any], Any]:
    """Return the fitted transformers in order, and the model after them.

    Raises
    ------
    InputError
        If `estimator` is not a fitted model, or is a search that kept no best estimator.
    """
    if isinstance(estimator, type):
        raise InputError(f"estimator must be a fitted model, not the class {estimator.__name__}.")
    if isinstance(estimator, BaseSearchCV) and not estimator.refit:
        raise InputError("This search kept no best estimator. Run it with refit=True.")
    if isinstance(estimator, FrozenEstimator):
        return unwrap_estimator(estimator.estimator)
    if isinstance(estimator, Pipeline):
        transformers, model = unwrap_estimator(estimator.steps[-1][1])
        return [*_iter_transformers(estimator), *transformers], model
    if hasattr(estimator, "fit"):  # a Booster has no unfitted state
        try:
            check_is_fitted(estimator)
        except NotFittedError, TypeError:
            raise InputError(f"This {type(estimator).__name__} is not fitted.") from None
    if isinstance(estimator, BaseSearchCV):
        return unwrap_estimator(estimator.best_estimator_)
    return [], estimator


def get_input_names(steps: Sequence[Any], model: Any) -> list[str] | None:
    """Return the column names that `steps` and `model` were fitted on; None for an array."""
    first = steps[0] if steps else model
    if hasattr(first, "feature_name"):  # LightGBM's Booster
        return get_column_names(first.feature_name())
    if hasattr(first, "feature_name_"):
        return get_column_names(first.feature_name_)
    names = getattr(first, "feature_names_in_", getattr(first, "feature_names", None))
    # XGBoost turns a DataFrame's integer labels into strings, which `to_frame` does too.
    return None if names is None else list(map(str, names))


def read_library_model(model: Any, inputs: Any) -> LibraryModel:
    """Convert `model` with its library's reader. `inputs` are rows as `model` receives them."""
    packages = {cls.__module__.partition(".")[0] for cls in type(model).__mro__}
    if "xgboost" in packages:
        # Imported here, so that a process that never uses XGBoost does not load it.
        from ensemble_core.training.importing.xgboost_models import read_xgboost_model

        return read_xgboost_model(model, inputs)
    if "lightgbm" in packages:
        if type(model).__name__ == "CVBooster":
            raise make_refusal("a CVBooster holds one model a fold. Pass one of its boosters")
        return read_lightgbm_estimator(model, inputs)
    return read_sklearn_model(model)


def _iter_transformers(pipeline: Pipeline) -> Iterator[Any]:
    """Yield the steps that act at prediction, which omits imbalanced-learn's samplers."""
    for _, step in pipeline.steps[:-1]:
        if hasattr(step, "transform"):
            yield step
