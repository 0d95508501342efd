"""Compare bagging, pasting, random subspaces, random patches and the random forest."""

from dataclasses import dataclass

import numpy as np

from ensemble_core.execution.cache import get_or_compute
from ensemble_core.problems.problem import Problem
from ensemble_core.training.cost_estimates import estimate_fit_seconds
from ensemble_core.training.families import ModelSpec, make_spec
from ensemble_core.training.fitting import compute_accuracy_or_r2
from ensemble_core.training.model import Model, fit_many

MAX_ROWS = 2000  # applies to the training and validation rows separately
_MAX_SECONDS = 12.0  # estimated time of all five fits
_MIN_TREES = 10


@dataclass(frozen=True, eq=False)
class TreeDiversity:
    """Diversity statistics of the trees in an ensemble.

    Scores and errors use the validation rows, or the training rows if there are none.
    """

    root_counts: np.ndarray  # number of trees whose root splits on each matrix column
    error_correlation: float  # mean over pairs of trees; NaN if under two have varying errors
    tree_scores: np.ndarray
    ensemble_score: float


@dataclass(frozen=True, eq=False)
class MethodResult:
    """The fitted model and the diversity statistics of one sampling method."""

    label: str
    model: Model
    diversity: TreeDiversity


def make_method_specs(
    base_spec: ModelSpec, max_samples: int | float, max_features: float
) -> dict[str, ModelSpec]:
    """Return the spec of each method by label, with the tree count, depth and seed of `base_spec`.

    `max_samples` applies to pasting and random patches; `max_features` applies to random features
    and random patches.
    """
    shared = {
        name: base_spec.values[name] for name in ("n_estimators", "max_depth", "random_state")
    }
    bagging = make_spec("bagging", base_spec.task, **shared)
    return {
        "Bagging": bagging,
        "Pasting": bagging.with_params(bootstrap=False, max_samples=max_samples),
        "Random features": bagging.with_params(bootstrap=False, max_features=max_features),
        "Random patches": bagging.with_params(
            bootstrap=False, max_samples=max_samples, max_features=max_features
        ),
        "Random forest": make_spec("random_forest", base_spec.task, max_features="sqrt", **shared),
    }


def limit_rows(problem: Problem) -> Problem:
    """Return `problem` with at most `MAX_ROWS` training rows and `MAX_ROWS` validation rows."""
    if max(problem.n_train, problem.n_validation) <= MAX_ROWS:
        return problem
    return problem.select_subsample(MAX_ROWS, MAX_ROWS)


def compare_methods(problem: Problem, specs: dict[str, ModelSpec]) -> list[MethodResult]:
    """Fit each of `specs`, with fewer trees if the estimated time exceeds `_MAX_SECONDS`."""
    requested_count = next(iter(specs.values())).round_count
    seconds = sum(estimate_fit_seconds(problem, spec) for spec in specs.values())
    tree_count = min(
        requested_count, max(_MIN_TREES, int(requested_count * _MAX_SECONDS / seconds))
    )
    models = dict(
        fit_many((problem, spec.with_params(n_estimators=tree_count)) for spec in specs.values())
    )
    return [
        MethodResult(label, models[index], get_diversity(models[index]))
        for index, label in enumerate(specs)
    ]


def get_diversity(model: Model) -> TreeDiversity:
    """Return the cached diversity statistics of the trees in `model`."""
    return get_or_compute((*model.key, "diversity"), lambda: _compute_diversity(model))


def _compute_diversity(model: Model) -> TreeDiversity:
    problem = model.problem
    trees = model.ensemble.trees
    evaluation_rows = slice(problem.evaluation_start, None)
    y = problem.y[evaluation_rows]
    is_classification = problem.is_classification
    predictions = np.array(
        [
            (tree.value.argmax(axis=1) if is_classification else tree.value[:, 0])[
                leaves[evaluation_rows]
            ]
            for tree, leaves in zip(trees, model.leaf_indices, strict=True)
        ]
    )
    root_columns = np.array([tree.column[0] for tree in trees if tree.n_leaves > 1], int)
    return TreeDiversity(
        np.bincount(root_columns, minlength=problem.X.shape[1]),
        _compute_mean_correlation(predictions != y if is_classification else predictions - y),
        compute_accuracy_or_r2(
            y,
            predictions,
            is_classification,
            None if problem.weights is None else problem.weights[evaluation_rows],
        ),
        model.evaluation_score,
    )


def _compute_mean_correlation(errors: np.ndarray) -> float:
    """Return the mean pairwise correlation of the non-constant rows of `errors`, in linear time."""
    varying = errors[errors.std(axis=1) > 0].astype(np.float64)
    tree_count = len(varying)
    if tree_count < 2:
        return np.nan
    centered = varying - varying.mean(axis=1, keepdims=True)
    standardized = centered / varying.std(axis=1, keepdims=True)
    return float(
        ((standardized.sum(axis=0) ** 2).mean() - tree_count) / (tree_count * (tree_count - 1))
    )
