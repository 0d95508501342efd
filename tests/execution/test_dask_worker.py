import os
import socket

import numpy as np
import pytest
from dask import config
from distributed import LocalCluster

import ensemble_core as ec
from ensemble_core.execution import dask_worker, jobs
from ensemble_core.execution.cache import CACHE
from ensemble_core.execution.resource_limits import ResourceLimits
from tests.support.job_helpers import (
    block_until_released,
    list_blocked_workers,
    make_job,
    raise_input_error,
    wait_until,
)


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": "127.0.0.1:0"}
    short_timeout = {"distributed.comm.timeouts.connect": "3s"}
    with LocalCluster(host="127.0.0.1", **options) as local_cluster, config.set(short_timeout):
        yield local_cluster


@pytest.fixture
def start_pool(cluster, monkeypatch):
    """Yield a function that starts a pool that sends all jobs, even short ones, to Dask."""
    monkeypatch.setenv("ENSEMBLE_DASK_SCHEDULER", cluster.scheduler_address)
    monkeypatch.setattr("ensemble_core.execution.scheduler.MAX_SHORT_JOB_SECONDS", -1)
    yield jobs.start_pool
    jobs.stop_pool()


def test_cluster_returns_results_and_input_errors(cluster, start_pool):
    start_pool()
    assert jobs.run_job(make_job(os.getpid)) == cluster.workers[0].pid
    results = dict(jobs.iter_results(make_job(abs, -n, seconds=5) for n in range(12)))
    assert results == {n: n for n in range(12)}
    with pytest.raises(ec.InputError, match=r"^Choose another target\.$"):
        jobs.run_job(make_job(raise_input_error, "Choose another target."))


def test_cluster_fits_equal_local_fits(start_pool):
    problem = ec.make_problem(ec.load_dataset("heart"), target="HeartDisease")

    def compute_probabilities():
        CACHE.clear()
        families = ("random_forest", "xgboost")
        models = [ec.fit(problem, name, n_estimators=10, random_state=3) for name in families]
        return np.stack([model.predict_proba(problem.validation) for model in models])

    expected = compute_probabilities()
    start_pool()
    np.testing.assert_array_equal(compute_probabilities(), expected)


def test_time_limit_excludes_the_wait_behind_abandoned_tasks(
    start_pool, gate, background, monkeypatch
):
    monkeypatch.setenv("ENSEMBLE_FIT_SECONDS", "0.5")
    start_pool()
    for _ in range(2):  # the cluster cannot interrupt them, so they occupy both of its threads
        with pytest.raises(ec.InputError, match=r"limit of 0\.5 seconds"):
            jobs.run_job(make_job(block_until_released, gate))
    reports = []

    def run_short_job():
        with jobs.track_job_progress("session", reports.append):
            return jobs.run_job(make_job(abs, -3))

    future = background(run_short_job)
    wait_until(lambda: future.done() or (reports and reports[-1].elapsed_seconds > 3))
    assert not future.done()
    monkeypatch.setattr(jobs._pool, "limits", ResourceLimits())  # the result may arrive slowly
    gate.touch()
    assert future.result() == 3


def test_cluster_loss_raises_input_error(cluster, start_pool, gate, background, monkeypatch):
    monkeypatch.setattr(dask_worker, "_CONNECT_TIMEOUT_SECONDS", 2)
    monkeypatch.setenv("ENSEMBLE_FIT_SECONDS", "20")
    start_pool()
    future = background(jobs.run_job, make_job(block_until_released, gate))
    wait_until(lambda: list_blocked_workers(gate))
    cluster.sync(cluster.scheduler.close)
    with pytest.raises(ec.InputError, match="Try again"):
        future.result()


def test_unreachable_scheduler_raises_input_error(monkeypatch):
    monkeypatch.setattr(dask_worker, "_CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        with pytest.raises(ec.InputError, match="No Dask scheduler answers"):
            dask_worker.make_dask_workers(
                f"tcp://127.0.0.1:{unlistening_socket.getsockname()[1]}", 0
            )
