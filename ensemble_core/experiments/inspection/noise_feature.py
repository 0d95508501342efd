"""Refit a model with a random feature, whose true importance is known to be zero."""

from dataclasses import replace

import numpy as np

from ensemble_core.execution.cache import get_or_compute
from ensemble_core.problems.encoding import Encoding, Feature
from ensemble_core.problems.problem import Problem
from ensemble_core.tables.table import Role
from ensemble_core.training.model import Model, fit_spec
from ensemble_core.validation.arguments import validate_arguments

_RANDOM_STREAM_ID = 7919  # keeps the noise independent of tables generated from the same seed


@validate_arguments
def with_noise(model: Model) -> Model:
    """Refit a model with an additional feature of standard normal noise.

    Parameters
    ----------
    model : Model
        Supplies the hyperparameters, the features and the split.

    Returns
    -------
    Model
        The refitted model. The new feature is named "pure noise", with apostrophes appended if
        the table already has a column of that name.

    Raises
    ------
    InputError
        If `model` is not a `Model`, or the fit exceeds a resource limit.
    """
    problem = model.problem
    table = model.problem.table
    # Tables with equal digests may differ in row labels, so the key includes `id(table)`.
    # The cache entry references `table`, which prevents the reuse of that id.
    key = *problem.key, "with noise", id(table)
    noisy_problem, _ = get_or_compute(key, lambda: (_add_noise_feature(problem), lambda: table))
    return fit_spec(noisy_problem, model.spec)


def get_noise_feature_name(problem: Problem) -> str:
    """Return a name for the noise feature that no column of the problem's table has."""
    name = "pure noise"
    while name in problem.table.roles:
        name += "'"
    return name


def _add_noise_feature(problem: Problem) -> Problem:
    table = problem.table
    name = get_noise_feature_name(problem)
    rng = np.random.default_rng([_RANDOM_STREAM_ID, problem.plan.seed])
    noise = rng.normal(size=len(table.frame))
    # Keep the digest, so that the fit is evicted with the table. The new feature's name makes
    # the cache keys distinct.
    frame = table.frame.assign(**{name: noise})
    roles = {**table.roles, name: Role.NUMBER}
    features = sorted(
        [*problem.encoding.features, Feature(name, name)], key=lambda feature: feature.is_category
    )
    noisy_table = replace(table, frame=frame, roles=roles, recipe=None)
    return replace(problem, table=noisy_table, encoding=Encoding(tuple(features)))
