"""Run jobs with caching: in the server's worker pool, or in this thread if there is no pool."""

import copy
import multiprocessing
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice
from typing import Any

from joblib import cpu_count

from ensemble_core.config import load_config
from ensemble_core.errors import InputError
from ensemble_core.execution.cache import CACHE
from ensemble_core.execution.dask_worker import make_dask_workers
from ensemble_core.execution.fork_server import ForkServer
from ensemble_core.execution.pool import Pool
from ensemble_core.execution.progress import (
    Progress,  # noqa: F401 (re-exported)
    get_current_session_id,
    track_job_progress,  # noqa: F401 (re-exported)
    wait_for_event,
)
from ensemble_core.execution.resource_limits import ResourceLimits
from ensemble_core.execution.scheduler import Job, Task
from ensemble_core.execution.workers import ProcessWorker, Worker

_LOOKAHEAD_JOB_COUNT = 16
_MIN_PARALLEL_SECONDS = 6.0
_MAX_DEFAULT_WORKERS = 8  # if ENSEMBLE_WORKERS is unset; each worker holds the libraries in memory

_pool: Pool | None = None
_is_deferring: ContextVar[bool] = ContextVar("is_deferring", default=False)


class JobPendingError(Exception):
    """A result that was requested within `defer_jobs` is not cached yet."""


@contextmanager
def defer_jobs() -> Iterator[None]:
    """Make `run_job` prefetch an uncached job and raise `JobPendingError`, instead of waiting.

    `prefetch_job` then does nothing, so that no other job delays the missing one.
    """
    token = _is_deferring.set(True)
    try:
        yield
    finally:
        _is_deferring.reset(token)


def start_pool() -> None:
    """Start the server's workers in the background. Later jobs are subject to resource limits."""
    global _pool
    if _pool is None:
        config = load_config()
        limits = ResourceLimits(config.fit_seconds, config.fit_memory_mb * 1_000_000)
        fork_server = ForkServer()
        short_job_worker = ProcessWorker(fork_server, in_server=True, short_jobs_only=True)
        _pool = Pool([short_job_worker, *_make_workers(fork_server, in_server=True)], limits)


def stop_pool() -> None:
    """Stop the server's workers, if any. Unfinished jobs fail with an InputError."""
    global _pool
    pool, _pool = _pool, None
    if pool:
        pool.close()


def has_pool() -> bool:
    """Return whether jobs run in a server's workers, rather than in the calling thread."""
    return _pool is not None


def get_cached_result[T](job: Job[T]) -> T | None:
    """Return the cached result of `job`, or None. Never run the job."""
    entry = CACHE.get_entry(job.key, job.round_count)
    return entry.value if entry else None


def run_job[T](job: Job[T]) -> T:
    """Return the result for `job.key` from the cache, an in-flight task or a new task."""
    if _pool is None:
        if not job.is_cached:
            return job.function()
        return CACHE.get_or_compute(job.key, job.function, job.round_count)
    if _is_deferring.get() and not CACHE.get_entry(job.key, job.round_count):
        _pool.prefetch_job(job)
        raise JobPendingError
    [(_, result)] = _iter_pool_results(_pool, iter([(0, job)]), in_batch=False)
    return _unwrap_result(result)


def iter_results[T](jobs: Iterable[Job[T]]) -> Generator[tuple[int, T]]:
    """Yield (index into `jobs`, result) in order of completion, raising the first error.

    `jobs` is consumed lazily. Closing the generator abandons the unfinished jobs.
    """
    with closing(iter_results_or_errors(jobs)) as results:
        for index, result in results:
            yield index, _unwrap_result(result)


def iter_results_or_errors[T](jobs: Iterable[Job[T]]) -> Generator[tuple[int, T | InputError]]:
    """Yield like `iter_results`, but yield a job's InputError as its result and continue."""
    if _pool is None:
        return _iter_local_results(enumerate(jobs))
    return _iter_pool_results(_pool, enumerate(jobs), in_batch=True)


def prefetch_job(job: Job[Any]) -> None:
    """Queue a short `job` to run speculatively when the pool, if there is one, is idle."""
    if _pool and not _is_deferring.get() and not CACHE.get_entry(job.key, job.round_count):
        _pool.prefetch_job(job)


def estimate_completion_seconds(work_seconds: float, other_backlogs: Iterable[float]) -> float:
    """Estimate the time until a session's batch ends, including its waits in the queue.

    Parameters
    ----------
    work_seconds : float
        The sum of `estimated_seconds` over the batch's unfinished jobs.
    other_backlogs : iterable of float
        The same for each other session. Sessions share the workers equally, so each delays this
        one by at most `work_seconds` of work.
    """
    total_seconds = work_seconds + sum(min(work_seconds, other) for other in other_backlogs)
    return total_seconds / _pool.throughput.rate if _pool else total_seconds


def _unwrap_result[T](result: T | InputError) -> T:
    if isinstance(result, InputError):
        raise copy.copy(result)  # each waiter gets its own traceback
    return result


def _get_worker_count() -> int:
    # joblib's `cpu_count` respects the CPU quota.
    return load_config().workers or min(cpu_count(), _MAX_DEFAULT_WORKERS)


def _make_workers(fork_server: ForkServer, in_server: bool) -> list[Worker]:
    if address := load_config().dask_scheduler:
        return make_dask_workers(address, load_config().workers)
    return [ProcessWorker(fork_server, in_server) for _ in range(_get_worker_count())]


def _iter_pool_results[T](
    pool: Pool, jobs: Iterator[tuple[int, Job[T]]], in_batch: bool
) -> Generator[tuple[int, T | InputError]]:
    """Run (index, job) pairs in `pool`, keeping about two pending tasks per worker."""
    done_event = threading.Event()
    session_id = get_current_session_id()
    pending: dict[int, Task] = {}

    def collect_results(max_pending: int) -> Iterator[tuple[int, T | InputError]]:
        while len(pending) > max_pending:
            done_event.clear()
            finished_indices = [index for index, task in pending.items() if task.done]
            if not finished_indices:
                wait_for_event(done_event, partial(pool.get_progress, list(pending.values())))
            for index in finished_indices:
                task = pending.pop(index)
                if not isinstance(task.error, InputError | None):
                    raise copy.copy(task.error)
                yield index, task.error or task.value

    try:
        for index, job in jobs:
            if entry := CACHE.get_entry(job.key, job.round_count):
                yield index, entry.value
                continue
            try:
                pending[index] = pool.request_task(job, session_id, done_event, in_batch)
            except InputError as error:
                yield index, error
            if job.split_index != 0:  # the queue must see all of a first split to prioritize it
                yield from collect_results(max_pending=2 * len(pool.workers))
        yield from collect_results(max_pending=0)
    finally:
        for task in pending.values():
            pool.release_task(task, done_event)


def _iter_local_results[T](
    jobs: Iterator[tuple[int, Job[T]]],
) -> Generator[tuple[int, T | InputError]]:
    """Run jobs in this thread, until their estimated time justifies starting a temporary pool."""
    has_workers = _get_worker_count() > 1 or load_config().dask_scheduler
    can_use_workers = has_workers and not multiprocessing.current_process().daemon
    upcoming = deque(islice(jobs, _LOOKAHEAD_JOB_COUNT))
    spent_seconds = 0.0
    while upcoming:
        uncached_seconds = [
            job.estimated_seconds
            for _, job in upcoming
            if not CACHE.get_entry(job.key, job.round_count)
        ]
        total_seconds = sum(uncached_seconds) + (
            spent_seconds if len(upcoming) == _LOOKAHEAD_JOB_COUNT else 0
        )
        if can_use_workers and len(uncached_seconds) > 1 and total_seconds > _MIN_PARALLEL_SECONDS:
            with closing(
                Pool(_make_workers(ForkServer(), in_server=False), ResourceLimits())
            ) as pool:
                yield from _iter_pool_results(pool, chain(upcoming, jobs), in_batch=True)
            return
        index, job = upcoming.popleft()
        spent_seconds += 0 if CACHE.get_entry(job.key, job.round_count) else job.estimated_seconds
        try:
            yield index, run_job(job)
        except InputError as error:
            yield index, error
        upcoming.extend(islice(jobs, 1))
