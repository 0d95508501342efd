import os
import sys
from dataclasses import asdict

import numpy as np
import psutil
import pytest
from joblib import cpu_count

import ensemble_core as ec
from ensemble_core.errors import InputError
from ensemble_core.execution import jobs
from ensemble_core.execution.cache import evict_namespace
from ensemble_core.execution.jobs import (
    get_cached_result,
    iter_results,
    prefetch_job,
    run_job,
    track_job_progress,
)
from ensemble_core.execution.resource_limits import ResourceLimits
from ensemble_core.training.model import make_fit_job
from tests.support.job_helpers import (
    CancelledByRerun,
    allocate_memory,
    block_until_released,
    count_fit_threads,
    has_ended,
    list_blocked_workers,
    make_job,
    make_unique_key,
    raise_input_error,
    report_progress_and_block,
    wait_until,
)


@pytest.fixture(scope="module", autouse=True)
def pool():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENSEMBLE_WORKERS", "2")
        patch.setenv("ENSEMBLE_FIT_MEMORY_MB", "100")
        jobs.start_pool()
    yield jobs._pool
    jobs.stop_pool()


def run_with_progress(job, on_wait):
    with track_job_progress(make_unique_key(), on_wait):
        return run_job(job)


def test_worker_reports_its_progress_before_its_result(gate, background):
    reports = []
    job = make_job(report_progress_and_block, 0.25, gate)
    future = background(run_with_progress, job, reports.append)
    wait_until(lambda: reports and reports[-1].completed_fraction == 0.25)
    gate.touch()
    assert len(future.result()) == len(make_unique_key())


def test_job_runs_single_threaded_in_worker_process():
    assert run_job(make_job(os.getpid)) != os.getpid()
    assert run_job(make_job(os.getenv, "OMP_NUM_THREADS")) == "1"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")
def test_pool_recovers_after_fork_server_is_killed(pool):
    fork_server = psutil.Process(run_job(make_job(os.getppid)))
    assert fork_server.pid != os.getpid()
    processes = [fork_server, *fork_server.children()]
    for process in processes:
        process.kill()
    wait_until(lambda: all(map(has_ended, processes)))
    assert run_job(make_job(os.getppid)) not in (fork_server.pid, os.getpid())


@pytest.mark.parametrize("family", ["random_forest", "adaboost", "xgboost"])
def test_trees_from_worker_equal_local_trees(family):
    problem = ec.make_problem(ec.load_dataset("iris"), "species")
    model = ec.fit(problem, family, n_estimators=4)
    local_ensemble = make_fit_job(problem, model.spec).function().fitted.ensemble
    for worker_tree, local_tree in zip(model.ensemble.trees, local_ensemble.trees, strict=True):
        np.testing.assert_equal(asdict(worker_tree), asdict(local_tree))


@pytest.mark.parametrize("family", ["random_forest", "extra_trees", "bagging", "xgboost"])
def test_large_multithreaded_fit_matches_reference(family):
    table = ec.load_dataset("moons", size=130_000 if family == "xgboost" else 6000)
    problem = ec.make_problem(table, table.frame.columns[-1])
    X, y = problem.X[: problem.n_train], problem.y[: problem.n_train]
    thread_count = min(cpu_count(), 8)
    ec.fit(problem, family, n_estimators=30, max_depth=5)
    model = ec.fit(problem, family, n_estimators=12, max_depth=5)  # a prefix of the first
    reference = (
        model.spec.make_constructor()
        .build()
        .set_params(n_jobs=thread_count if family == "xgboost" else 1)
    )
    expected = reference.fit(X, y).predict_proba(problem.X)
    np.testing.assert_allclose(model.predict_samples()[1], expected, rtol=0, atol=2e-7)


@pytest.mark.parametrize(
    ("family", "row_count", "is_large"),
    [("xgboost", 100_000, True), ("xgboost", 5000, False), ("bagging", 5000, True)],
)
def test_only_large_fit_uses_multiple_threads(family, row_count, is_large):
    thread_count = min(cpu_count(), 8)
    expected = (thread_count, {thread_count}) if is_large else (None, {1})
    assert run_job(make_job(count_fit_threads, family, row_count)) == expected


def test_cached_result_covers_smaller_round_count():
    key = (make_unique_key(),)
    result_100 = run_job(make_job(make_unique_key, key=key, round_count=100))
    assert get_cached_result(make_job(make_unique_key, key=key, round_count=500)) is None
    result_500 = run_job(make_job(make_unique_key, key=key, round_count=500))
    assert run_job(make_job(make_unique_key, key=key, round_count=100)) == result_500 != result_100


def test_identical_requests_share_one_execution(gate, background):
    shared_job, first_updates, second_updates = make_job(block_until_released, gate), [], []
    futures = [
        background(run_with_progress, shared_job, updates.append)
        for updates in (first_updates, second_updates)
    ]
    wait_until(lambda: first_updates and second_updates and list_blocked_workers(gate))
    gate.touch()
    assert futures[0].result() == futures[1].result()
    assert len(list_blocked_workers(gate)) == 1


def test_job_errors_propagate_unchanged():
    with pytest.raises(InputError, match=r"^Choose another target\.$"):
        run_job(make_job(raise_input_error, "Choose another target."))
    with pytest.raises(ZeroDivisionError):
        run_job(make_job(divmod, 1, 0))


def test_short_job_bypasses_long_jobs_and_queued_job_reports_progress(gate, background):
    sweep_future = background(
        list, iter_results(make_job(block_until_released, gate, seconds=30) for _ in range(4))
    )
    wait_until(lambda: len(list_blocked_workers(gate)) == 2)
    assert run_job(make_job(abs, -3)) == 3
    updates = []
    long_future = background(run_with_progress, make_job(abs, -4, seconds=20), updates.append)
    wait_until(lambda: updates)
    assert (updates[0].is_queued, updates[0].jobs_ahead, updates[0].estimated_seconds) == (
        True,
        2,
        20,
    )
    gate.touch()
    assert long_future.result() == 4
    assert sorted(index for index, _ in sweep_future.result()) == [0, 1, 2, 3]


def test_iter_results_consumes_jobs_lazily():
    consumed = []
    results = iter_results(consumed.append(n) or make_job(abs, -n) for n in range(1000))
    index, value = next(results)
    results.close()
    assert value == index
    assert len(consumed) < 10


def test_killed_worker_fails_only_its_job_and_retry_succeeds(tmp_path, gate, background):
    other_gate, killed_job = tmp_path / "other", make_job(block_until_released, gate)
    killed_future, other_future = (
        background(run_job, killed_job),
        background(run_job, make_job(block_until_released, other_gate)),
    )
    wait_until(lambda: list_blocked_workers(gate) and list_blocked_workers(other_gate))
    psutil.Process(list_blocked_workers(gate)[0]).kill()
    with pytest.raises(InputError, match="Try again"):
        killed_future.result()
    gate.touch()
    other_gate.touch()
    assert other_future.result()
    assert run_job(killed_job)


def test_killed_idle_worker_fails_no_job():
    worker = psutil.Process(run_job(make_job(os.getpid)))
    worker.kill()
    wait_until(lambda: has_ended(worker))
    assert [run_job(make_job(abs, -n)) for n in range(4)] == [0, 1, 2, 3]


def test_abandoned_long_job_is_stopped(gate):
    def cancel_when_started(_):
        if list_blocked_workers(gate):
            raise CancelledByRerun

    with pytest.raises(CancelledByRerun):
        run_with_progress(make_job(block_until_released, gate, seconds=60), cancel_when_started)
    wait_until(lambda: not psutil.pid_exists(list_blocked_workers(gate)[0]), seconds=30)


def test_abandoned_short_job_completes_and_is_cached(gate):
    def cancel_when_started(_):
        if list_blocked_workers(gate):
            gate.touch()
            raise CancelledByRerun

    short_job = make_job(block_until_released, gate)
    with pytest.raises(CancelledByRerun):
        run_with_progress(short_job, cancel_when_started)
    assert wait_until(lambda: get_cached_result(short_job))


def test_job_exceeding_time_limit_is_stopped(gate, pool, monkeypatch):
    monkeypatch.setattr(pool, "limits", ResourceLimits(max_seconds=0.5))
    with pytest.raises(InputError, match=r"limit of 0\.5 seconds"):
        run_job(make_job(block_until_released, gate))


def test_job_exceeding_memory_limit_is_stopped():
    with pytest.raises(InputError, match="limit of 100 MB"):
        run_job(make_job(allocate_memory, 200))


@pytest.mark.parametrize("estimate", [{"seconds": 1e4}, {"memory": 10**9}])
def test_job_with_estimate_over_limit_is_rejected_before_start(gate, estimate):
    with pytest.raises(InputError, match=r"This would .* fewer trees"):
        run_job(make_job(block_until_released, gate, **estimate))
    assert not list_blocked_workers(gate)


def test_prefetched_result_is_cached():
    prefetched_job = make_job(abs, -7)
    prefetch_job(prefetched_job)
    assert wait_until(lambda: get_cached_result(prefetched_job)) == 7


def test_result_is_not_cached_after_namespace_eviction(gate, background):
    late_job = make_job(block_until_released, gate)
    future = background(run_job, late_job)
    wait_until(lambda: list_blocked_workers(gate))
    evict_namespace(late_job.key[0])
    gate.touch()
    assert future.result()
    assert get_cached_result(late_job) is None
