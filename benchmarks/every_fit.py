"""Time page interactions that need new fits, against the same fits in scikit-learn or XGBoost."""

from functools import partial

import numpy as np
from sklearn.base import clone

import ensemble_core as ec
from benchmarks.inputs import SHAPES, generate_csv
from benchmarks.measuring import time_call
from ensemble_core.config import load_config
from ensemble_core.experiments.comparison.candidates import Candidate, make_default_candidates
from ensemble_core.experiments.folds import get_repeated_splits
from ensemble_core.training.families import make_spec
from ensemble_core.training.parameters import N_ESTIMATORS
from pages.sections.compare.scores import render_split_count_select
from pages.sidebar.target import MIN_ROWS_FOR_TEST_SET, TEST_SET_FRACTION
from pages.sidebar.view import make_view
from pages.state import session
from pages.state.url_parameters import COMPARE_ALL_ROWS
from pages.widgets.experiment_runner import choose_row_sample
from tests.support.harness import Server
from tests.support.websocket_client import DashboardClient

DEPTHS = (4, 6, 5)
SEED = 1000  # not used by the server's warm-up, so no fit is cached


def time_fits(server: Server, client: DashboardClient, input_name: str, family: str) -> list[float]:
    """Return the median fit seconds through the page, in the library, and on one core.

    The three measurements are interleaved at each of `DEPTHS`.
    """
    problem, samples = _make_dashboard_problem(input_name), []
    X, y = _get_training_data(problem, family)
    params = {} if family == "decision_tree" else {N_ESTIMATORS.name: N_ESTIMATORS.default}
    for depth in DEPTHS:
        spec = make_spec(family, problem.task, max_depth=depth, random_state=SEED, **params)
        server.wait_for_idle(0.2)
        page_seconds = client.set("Max depth", depth).seconds
        if error_messages := client.list_errors():
            raise RuntimeError(error_messages[0])
        server.wait_for_idle(0.2)
        estimator = spec.make_constructor().build()
        library_seconds = single_core_seconds = time_call(partial(estimator.fit, X, y))[0]
        if family == "xgboost":  # scikit-learn uses one core by default
            single_core_estimator = clone(estimator).set_params(n_jobs=1)
            single_core_seconds = time_call(partial(single_core_estimator.fit, X, y))[0]
        samples.append((page_seconds, library_seconds, single_core_seconds))
    return np.median(samples, axis=0).tolist()


def time_comparison(
    server: Server, client: DashboardClient, input_name: str
) -> tuple[int, float, float]:
    """Time the first view of the Compare page.

    Return its fit count, its seconds, and the total seconds of the same fits run sequentially in
    scikit-learn and XGBoost.
    """
    server.wait_for_idle(0.2)
    page_seconds = client.open("compare").seconds
    server.wait_for_idle(0.2)
    with session.headless_session({}):
        problem = choose_row_sample(COMPARE_ALL_ROWS, _make_dashboard_problem(input_name))
        candidates = make_default_candidates(problem.task, SEED)
        splits = get_repeated_splits(problem, render_split_count_select(candidates, problem))
    fit_seconds = [
        _time_library_fit(candidate, split) for candidate in candidates for split in splits
    ]
    return len(fit_seconds), page_seconds, sum(fit_seconds)


def _time_library_fit(candidate: Candidate, problem: ec.Problem) -> float:
    if candidate.spec is None:
        return candidate.make_job(problem).function().seconds
    X, y = _get_training_data(problem, candidate.name)
    return time_call(partial(candidate.spec.make_constructor().build().fit, X, y))[0]


def _get_training_data(problem: ec.Problem, family: str) -> tuple[np.ndarray, np.ndarray]:
    X, y = problem.X[: problem.n_train], problem.y[: problem.n_train]
    if family == "xgboost" and problem.classes:  # XGBoost requires consecutive class labels
        y = np.unique(y, return_inverse=True)[1]
    if family == "adaboost":  # AdaBoost rejects NaN
        X = np.nan_to_num(X)
    return X, y


def _make_dashboard_problem(input_name: str) -> ec.Problem:
    """Return a problem with the same training rows as the dashboard's for `input_name`."""
    if input_name not in SHAPES:
        return make_view({"data": input_name}).problem
    table = ec.read_table(generate_csv(input_name))
    test_size = TEST_SET_FRACTION * (len(table.frame) >= MIN_ROWS_FOR_TEST_SET)
    return ec.make_problem(table, "target", test_size=test_size, sample=load_config().sample_rows)
