"""The spec of a model that was fitted elsewhere: only its number of rounds can change."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from ensemble_core.errors import RefitRequiredError
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import FAMILIES, ModelFamily, ModelSpec, transfer_params
from ensemble_core.training.fitting import FitResult
from ensemble_core.training.parameters import MAX_ROUNDS

if TYPE_CHECKING:
    from ensemble_core.training.model import Model

_REFIT_MESSAGE = (
    "This needs the model to be fitted again, and an imported model cannot be. "
    "Train a similar model here instead."
)


@dataclass(frozen=True, eq=False, repr=False)
class ImportedSpec(ModelSpec):
    """A spec that holds its own fit.

    `family` is the most similar trainable family, under the imported model's label. `values` has
    only the hyperparameters that are known.

    Attributes
    ----------
    fit : FitResult
        With every round that the estimator predicts with.
    data_key : tuple of str
        The `Problem.data_key` of the rows that `fit` routed.
    digest : str
        A hash of the trees.
    notes : tuple of str
        What a reader should know about the import.
    estimator : object or None
        The user's own estimator; None for a model file, and after unpickling.
    """

    is_imported: ClassVar[bool] = True

    fit: FitResult
    data_key: tuple[str, str]
    digest: str
    notes: tuple[str, ...]
    estimator: Any = None

    @cached_property
    def fit_key(self) -> str:
        """A cache key that ignores `n_estimators`."""
        return f"imported {self.digest}"

    @property
    def max_round_count(self) -> int:
        """The number of rounds in the whole model."""
        return self.fit.fitted.ensemble.round_count

    def get_fit(self, problem: Problem) -> FitResult:
        """Return the fit, or raise InputError if `problem` has other rows or features."""
        if problem.data_key != self.data_key:
            raise RefitRequiredError(_REFIT_MESSAGE)
        return self.fit

    def with_params(self, **changes: Any) -> ModelSpec:
        """Return the model's first `n_estimators` rounds. Raise InputError for other `changes`."""
        count = changes.get("n_estimators", self.round_count)
        is_prefix = isinstance(count, Integral) and 1 <= int(count) <= self.max_round_count
        if not is_prefix or changes.keys() - {"n_estimators"}:
            raise RefitRequiredError(_REFIT_MESSAGE)
        return replace(self, values={**self.values, **changes}) if self.is_ensemble else self

    def validate_refit(self) -> NoReturn:
        """Raise RefitRequiredError, because the estimator's training is unknown."""
        raise RefitRequiredError(_REFIT_MESSAGE)

    def make_constructor(self) -> NoReturn:
        """Raise RefitRequiredError, because the code that built the estimator is unknown."""
        self.validate_refit()

    def make_similar_spec(self, max_round_count: int = MAX_ROUNDS) -> ModelSpec:
        """Return a trainable spec with the known hyperparameters, and at most so many rounds."""
        spec = transfer_params(self, self.family.name, self.task)
        if not spec.is_ensemble:
            return spec
        return spec.with_params(n_estimators=min(self.round_count, max_round_count))

    def __reduce__(self) -> tuple[Any, ...]:
        """Omit `estimator`, whose library or class another process may lack."""
        fields = self.task, dict(self.values), self.fit, self.data_key, self.digest, self.notes
        return _restore_spec, (self.family.name, self.family.label, *fields)


def freeze_model_spec(model: Model) -> ImportedSpec:
    """Return a spec that holds the fit of `model`, so that another process need not repeat it."""
    spec = model.spec
    if isinstance(spec, ImportedSpec):
        return spec
    fit = model.fit
    tree_count = len(model.ensemble.trees)
    frozen_fit = replace(
        fit,
        fitted=replace(fit.fitted, ensemble=model.ensemble, stopping_loss=None),
        leaf_indices=fit.leaf_indices[:tree_count],
        staged_scores=fit.staged_scores[: model.ensemble.round_count],
    )
    size = {"n_estimators": model.ensemble.round_count} if spec.is_ensemble else {}
    notes = model.with_threshold(None).notes
    values = {**spec.values, **size}
    data_key = model.problem.data_key
    return ImportedSpec(spec.family, spec.task, values, frozen_fit, data_key, str(spec.key), notes)


def relabel_family(name: str, label: str) -> ModelFamily:
    """Return the family `name` under `label`."""
    return replace(FAMILIES[name], label=label)


def _restore_spec(family: str, label: str, *fields: Any) -> ImportedSpec:
    return ImportedSpec(relabel_family(family, label), *fields)
