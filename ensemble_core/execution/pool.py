"""Run a fair queue of jobs on workers, with one supervisor thread per worker."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

from ensemble_core.execution.cache import CACHE, CacheEntry, CacheKey
from ensemble_core.execution.progress import POLL_INTERVAL_SECONDS, Progress
from ensemble_core.execution.resource_limits import ResourceLimits, make_worker_lost_error
from ensemble_core.execution.scheduler import FairQueue, Job, Task
from ensemble_core.execution.throughput import Throughput
from ensemble_core.execution.workers import Worker, WorkerLostError

_MAX_RETAINED_BYTES = 80_000_000  # a worker that keeps this much after a job is replaced


class Pool:
    """Dispatch queued jobs to `workers`, enforce the resource limits and cache the results."""

    def __init__(self, workers: Sequence[Worker], limits: ResourceLimits) -> None:
        self.workers = workers
        self.limits = limits
        self.throughput = Throughput(sum(not worker.short_jobs_only for worker in workers))
        self._queue = FairQueue()
        self._lock = threading.RLock()  # reentrant: GC may close a result generator at any time
        self._idle_workers: list[Worker] = []
        self._inboxes: dict[Worker, SimpleQueue[Task | None]] = {w: SimpleQueue() for w in workers}
        self._closed = False
        for worker in workers:
            threading.Thread(
                target=self._supervise_worker, args=(worker,), name="pool", daemon=True
            ).start()

    def request_task(
        self, job: Job[Any], session_id: str, done_event: threading.Event, in_batch: bool
    ) -> Task:
        """Queue `job`, or join an in-flight task that covers it, and return the task.

        `done_event` is set when the task finishes. The caller must call `release_task` if it stops
        waiting earlier. Raise InputError if the job's estimates exceed the resource limits.
        """
        self.limits.validate_estimate(job.estimated_seconds, job.estimated_bytes, job.activity)
        with self._lock:
            if self._closed:
                raise make_worker_lost_error(job.activity)
            if entry := CACHE.get_entry(
                job.key, job.round_count
            ):  # finished since the caller's lookup
                return Task(job, listeners=[done_event], done=True, value=entry.value)
            task = self._queue.request_task(job, session_id, in_batch)
            task.listeners.append(done_event)
            self._dispatch_tasks()
            return task

    def release_task(self, task: Task, done_event: threading.Event) -> None:
        """Remove `done_event` from the listeners of `task`, and abandon the task if none remain."""
        with self._lock:
            task.listeners.remove(done_event)
            if not task.listeners and not task.done:
                self._queue.abandon_task(task)

    def prefetch_job(self, job: Job[Any]) -> None:
        """Queue `job` speculatively, unless its estimates exceed the resource limits."""
        if (
            job.estimated_seconds <= self.limits.max_seconds
            and job.estimated_bytes <= self.limits.max_bytes
        ):
            with self._lock:
                self._queue.prefetch_job(job)
                self._dispatch_tasks()

    def get_progress(self, tasks: Sequence[Task], elapsed_seconds: float) -> Progress:
        """Return the progress of whichever of `tasks` has the fewest tasks ahead of it."""
        with self._lock:
            first_task = min(tasks, key=self._queue.count_tasks_ahead)
            ahead_count = self._queue.count_tasks_ahead(first_task)
            return Progress(
                elapsed_seconds,
                first_task.job.estimated_seconds,
                first_task.started_at is None,
                ahead_count,
                first_task.job.activity,
                first_task.completed_fraction,
            )

    def close(self) -> None:
        """Fail the queued tasks and stop all workers."""
        with self._lock:
            self._closed = True
            self._idle_workers.clear()
            while self._queue.queued:
                task = self._queue.queued.pop()
                self._finish_task(task, None, make_worker_lost_error(task.job.activity))
        for worker, inbox in self._inboxes.items():
            inbox.put(None)
            worker.stop()

    def _dispatch_tasks(self) -> None:
        for worker in sorted(self._idle_workers, key=lambda worker: not worker.short_jobs_only):
            if task := self._queue.start_next_task(worker.short_jobs_only):
                self._idle_workers.remove(worker)
                self._inboxes[worker].put(task)

    def _supervise_worker(self, worker: Worker) -> None:
        """Run the tasks that are dispatched to `worker`, restarting it as needed, until closed."""
        while not self._closed:
            with suppress(WorkerLostError):  # the next job retries, and reports the error
                worker.prepare()
            with self._lock:
                self._idle_workers.append(worker)
                self._dispatch_tasks()
            self._run_task(worker, self._inboxes[worker].get())
        worker.stop()

    def _run_task(self, worker: Worker, task: Task | None) -> None:
        """Run `task`, cache its result and notify its listeners. None is the shutdown signal."""
        if task is None:
            return
        try:
            value = self._execute_on_worker(worker, task)
            if task.job.is_cached:
                CACHE.store_value(
                    task.job.key, value, task.job.round_count, task.requested_at, task.in_batch
                )
            self._finish_task(task, value, None)
        except WorkerLostError, MemoryError:
            self._finish_task(task, None, make_worker_lost_error(task.job.activity))
            worker.stop()
        except Exception as error:
            self._finish_task(task, None, error.with_traceback(None))
        if worker.get_memory_usage() > _MAX_RETAINED_BYTES:
            worker.stop()

    def _execute_on_worker(self, worker: Worker, task: Task) -> Any:
        """Return the result of `task`, stopping `worker` if it exceeds a limit or is abandoned."""
        if task.is_prefetch and (entry := CACHE.get_entry(task.job.key, task.job.round_count)):
            return entry.value
        worker.prepare()
        worker.submit(partial(_run_and_derive, task.job.function, task.job.derive_entries))
        try:
            while not worker.wait_until_finished(POLL_INTERVAL_SECONDS):
                task.completed_fraction = worker.completed_fraction
                if (started_at := worker.get_start_time()) is not None:
                    self.limits.validate_usage(
                        time.monotonic() - started_at, worker.get_memory_usage(), task.job.activity
                    )
                with self._lock:
                    if self._closed or task.should_stop():
                        self._queue.running.remove(task)  # so that no new request joins it
                        raise WorkerLostError
        except Exception:
            worker.stop()
            raise
        value, derived_entries = worker.get_result()
        for key, derived in derived_entries.items():
            CACHE.store_value(key, derived.value, derived.round_count, task.requested_at)
        return value

    def _finish_task(self, task: Task, value: Any, error: Exception | None) -> None:
        with self._lock:
            task.value = value
            task.error = error
            task.done = True
            if task in self._queue.running:
                if task.in_batch and task.started_at is not None and not error:
                    run_seconds = time.perf_counter() - task.started_at
                    self.throughput.record_job(
                        task.job.estimated_seconds, run_seconds, len(self._queue.running)
                    )
                self._queue.running.remove(task)
            for done_event in task.listeners:
                done_event.set()


def _run_and_derive[T](
    function: Callable[[], T], derive_entries: Callable[[T], Mapping[CacheKey, CacheEntry]] | None
) -> tuple[T, Mapping[CacheKey, CacheEntry]]:
    """In a worker, return a job's result and the cache entries that are derived from it."""
    value = function()
    return value, derive_entries(value) if derive_entries else {}
