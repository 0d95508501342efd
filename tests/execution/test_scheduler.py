import os
from dataclasses import replace
from types import SimpleNamespace

import pytest
from joblib.externals.loky.backend import context

from ensemble_core.config import load_config
from ensemble_core.errors import InputError
from ensemble_core.execution import jobs
from ensemble_core.execution.fork_server import ForkServer
from ensemble_core.execution.scheduler import MAX_PREFETCH_TASKS, FairQueue
from ensemble_core.execution.throughput import Throughput
from tests.support.job_helpers import make_job, make_unique_key


def request_task(queue, session_id, seconds, **job_options):
    task = queue.request_task(
        make_job(make_unique_key, seconds=seconds, **job_options), session_id, in_batch=False
    )
    task.listeners.append(session_id)
    return task


def run_next_task(queue):
    task = queue.start_next_task(short_jobs_only=False)
    queue.running.clear()
    return task


def test_queue_alternates_between_sessions():
    queue = FairQueue()
    for session_id in "aaaaaabbc":
        request_task(queue, session_id, 5)
    assert "".join(run_next_task(queue).session_id for _ in range(9)) == "abcabaaaa"


def test_short_jobs_precede_long_job_without_starving_it():
    queue = FairQueue()
    long_task = request_task(queue, "long", 10)
    started_tasks = []
    for session_index in range(40):
        request_task(queue, str(session_index), 1)
        started_tasks.append(run_next_task(queue))
    assert 5 < started_tasks.index(long_task) < 25


def test_abandoned_job_never_starts():
    queue = FairQueue()
    queue.abandon_task(request_task(queue, "closed", 5))
    assert queue.start_next_task(short_jobs_only=False) is None


def test_prefetches_are_bounded_and_run_only_when_idle():
    queue = FairQueue()
    for _ in range(100):
        queue.prefetch_job(make_job(make_unique_key))
    requested_task = request_task(queue, "student", 30)
    assert queue.start_next_task(short_jobs_only=True) is None
    assert queue.start_next_task(short_jobs_only=False) is requested_task
    assert queue.start_next_task(short_jobs_only=False) is None
    queue.running.clear()
    assert len(list(iter(lambda: run_next_task(queue), None))) == MAX_PREFETCH_TASKS


def test_request_does_not_join_much_larger_prefetch():
    queue, key = FairQueue(), ("table",)
    queue.prefetch_job(make_job(make_unique_key, key=key, seconds=2.5, round_count=500))
    prefetch_task = queue.start_next_task(short_jobs_only=False)
    assert request_task(queue, "a", 0.05, key=key, round_count=10) is not prefetch_task
    assert request_task(queue, "b", 2.5, key=key, round_count=500) is prefetch_task


def test_run_job_without_pool_runs_inline():
    assert jobs.run_job(make_job(os.getpid, seconds=1e6, memory=10**15)) == os.getpid()


@pytest.mark.parametrize(("seconds", "is_inline"), [(0.01, True), (10, False)])
def test_iter_results_without_pool_starts_workers_only_for_long_jobs(
    monkeypatch, seconds, is_inline
):
    monkeypatch.setenv("ENSEMBLE_WORKERS", "2")
    results = dict(jobs.iter_results(make_job(os.getpid, seconds=seconds) for _ in range(20)))
    assert sorted(results) == list(range(20))
    assert {pid == os.getpid() for pid in results.values()} == {is_inline}


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="CPU quotas exist on Linux")
def test_worker_count_follows_cpu_quota(monkeypatch, tmp_path):
    quota, exists = tmp_path / "cpu.max", os.path.exists
    quota.write_text("300000 100000")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os.path, "exists", lambda path: "cpu.max" in str(path) or exists(path))
    monkeypatch.setattr(context, "open", lambda _: quota.open(), raising=False)
    assert len(jobs._make_workers(ForkServer(), in_server=True)) == 3


@pytest.mark.parametrize("text", ["many", "-1", "1.5"])
def test_invalid_environment_variable_is_named_in_error(monkeypatch, text):
    monkeypatch.setenv("ENSEMBLE_WORKERS", text)
    with pytest.raises(InputError, match="ENSEMBLE_WORKERS must be a whole number"):
        load_config()


def request_split(queue, session_id, split_index, seconds):
    job = replace(make_job(make_unique_key, seconds=seconds), split_index=split_index)
    task = queue.request_task(job, session_id, in_batch=True)
    task.listeners.append(session_id)
    return task


def test_first_splits_of_all_sessions_precede_later_splits_but_not_other_jobs():
    queue = FairQueue()
    for session_id, seconds in (("early", 0.01), ("late", 1)):
        for split_index in (0, 0, 1, 2):
            request_split(queue, session_id, split_index, seconds)
    request_task(queue, "slider", 0.5)
    order = [run_next_task(queue).job.split_index for _ in range(9)]
    assert order == [0, 0, None, 0, 0, 1, 2, 1, 2]


def test_long_first_split_does_not_block_later_splits():
    queue = FairQueue()
    request_split(queue, "large", 0, 60)
    later_task = request_split(queue, "small", 1, 0.1)
    assert run_next_task(queue) is later_task


def test_completion_estimate_follows_the_queue_and_the_measured_throughput(monkeypatch):
    throughput = Throughput(worker_count=2)
    monkeypatch.setattr(jobs, "_pool", SimpleNamespace(throughput=throughput))
    assert jobs.estimate_completion_seconds(10, []) == 5
    # The other sessions complete 4 s and 10 s of their work in the meantime.
    assert jobs.estimate_completion_seconds(10, [4, 100]) == 12
    for _ in range(1000):  # each job takes three times its estimate
        throughput.record_job(estimated_seconds=1, run_seconds=3, running_count=2)
    assert jobs.estimate_completion_seconds(10, [4, 100]) == pytest.approx(36)
