"""Jobs, tasks and the order in which workers take them. This module starts no thread or process."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ensemble_core.execution.activity import FITTING, Activity
from ensemble_core.execution.cache import CacheEntry, CacheKey

MAX_SHORT_JOB_SECONDS = 2.0
MAX_SHORT_BATCH_JOB_SECONDS = 0.3  # about the longest that a sweep may delay a slider
MAX_PREFETCH_SECONDS = 3.0
MAX_PREFETCH_TASKS = 16
GRACE_PERIOD_SECONDS = 1.0  # a rerun abandons its job, and often requests it again
WORKER_RESTART_SECONDS = 3.0  # roughly what replacing a worker costs


@dataclass(frozen=True)
class Job[T]:
    """A picklable function, with its cache key and its estimated cost."""

    key: CacheKey
    function: Callable[[], T]  # picklable
    estimated_seconds: float
    estimated_bytes: int
    round_count: int = 0  # a result with the same key and at least this many rounds covers it
    activity: Activity = FITTING
    is_cached: bool = True  # False if the caller stores the result
    # Picklable. A worker calls it on the result, and the server caches the entries that it returns.
    derive_entries: Callable[[Any], Mapping[CacheKey, CacheEntry]] | None = None
    split_index: int | None = None  # in a comparison; see `FairQueue`


@dataclass(eq=False)
class Task:
    """One execution of a job, shared by all requests that wait for it."""

    job: Job[Any]
    session_id: str = ""
    is_prefetch: bool = False  # speculative; no session has requested it
    in_batch: bool = False  # one of many, as in a sweep
    is_short: bool = False  # may use the worker that is reserved for short jobs
    virtual_finish_time: float = 0.0  # determines the order in the fair queue
    requested_at: float = field(default_factory=time.perf_counter)
    started_at: float | None = None
    abandoned_at: float | None = None
    completed_fraction: float | None = None
    listeners: list[threading.Event] = field(default_factory=list)
    done: bool = False
    value: Any = None
    error: Exception | None = None

    def estimate_remaining_seconds(self) -> float:
        """Return the job's estimated run time minus the elapsed time; negative if it overruns."""
        elapsed_seconds = 0.0 if self.started_at is None else time.perf_counter() - self.started_at
        return self.job.estimated_seconds - elapsed_seconds

    def should_stop(self) -> bool:
        """Return True if the task has been abandoned for longer than its grace period.

        A task that should finish sooner than a worker can restart gets that much extra time.
        """
        if (abandoned_at := self.abandoned_at) is None:
            return False
        is_nearly_done = self.estimate_remaining_seconds() < WORKER_RESTART_SECONDS
        extra_seconds = WORKER_RESTART_SECONDS if is_nearly_done else 0.0
        return time.perf_counter() - abandoned_at > GRACE_PERIOD_SECONDS + extra_seconds


class FairQueue:
    """A weighted fair queue of tasks.

    Tasks start in the order in which they would finish if every session had an equal fraction of
    one worker. Short jobs overtake long ones, and long ones are not starved. A comparison shows
    nothing until its first split is complete, so no later split starts while any session has a
    first split queued, unless that is too long to wait for.
    """

    def __init__(self) -> None:
        self.queued: list[Task] = []
        self.running: list[Task] = []
        self._prefetch_tasks: list[Task] = []
        self._virtual_time = 0.0

    def request_task(self, job: Job[Any], session_id: str, in_batch: bool) -> Task:
        """Return a queued or running task that covers `job`, or else enqueue a new one."""
        for task in self._find_covering_tasks(job):
            # Joining a prefetch of more rounds could take longer than running `job` itself.
            if not task.is_prefetch or task.job.round_count == job.round_count:
                break
            if task.estimate_remaining_seconds() <= job.estimated_seconds:
                break
        else:
            return self._enqueue_job(job, session_id, in_batch)
        task.is_prefetch = False
        task.abandoned_at = None
        task.in_batch &= in_batch
        return task

    def prefetch_job(self, job: Job[Any]) -> None:
        """Queue `job` speculatively, if it is short and no queued or running task covers it."""
        if job.estimated_seconds <= MAX_PREFETCH_SECONDS and not self._find_covering_tasks(job):
            self._drop_covered_prefetches(job)
            self._prefetch_tasks = [*self._prefetch_tasks, Task(job, is_prefetch=True)][
                -MAX_PREFETCH_TASKS:
            ]

    def abandon_task(self, task: Task) -> None:
        """Mark `task` as having no listeners, and dequeue it if it has not started."""
        task.abandoned_at = time.perf_counter()
        if task in self.queued:
            self.queued.remove(task)

    def start_next_task(self, short_jobs_only: bool) -> Task | None:
        """Mark the next task for an idle worker as running and return it, or return None.

        With `short_jobs_only`, only short tasks are eligible. Prefetch tasks run one at a time,
        newest first, when no other task is running.
        """
        has_first_split = any(
            t.job.split_index == 0 and t.job.estimated_seconds <= MAX_SHORT_JOB_SECONDS
            for t in self.queued
        )
        eligible_tasks = (
            t
            for t in self.queued
            if (t.is_short or not short_jobs_only) and not (has_first_split and t.job.split_index)
        )
        if task := next(eligible_tasks, None):
            self._virtual_time += task.job.estimated_seconds / len(
                {t.session_id for t in self.queued + self.running}
            )
            self.queued.remove(task)
        elif self._prefetch_tasks and not (short_jobs_only or self.running):
            task = self._prefetch_tasks.pop()
        else:
            return None
        task.started_at = time.perf_counter()
        self.running.append(task)
        return task

    def count_tasks_ahead(self, task: Task) -> int:
        """Return the number of tasks running or queued before `task`; 0 if it is not queued."""
        return len(self.running) + self.queued.index(task) if task in self.queued else 0

    def _find_covering_tasks(self, job: Job[Any]) -> list[Task]:
        """Return the running and queued tasks with the key of `job` and at least its rounds."""
        tasks = self.running + self.queued
        return [t for t in tasks if t.job.key == job.key and t.job.round_count >= job.round_count]

    def _enqueue_job(self, job: Job[Any], session_id: str, in_batch: bool) -> Task:
        self._drop_covered_prefetches(job)
        session_tasks = [
            t for t in self.queued + self.running if t.session_id == session_id and t.listeners
        ]
        task = Task(
            job,
            session_id,
            in_batch=in_batch,
            is_short=job.estimated_seconds
            <= (MAX_SHORT_BATCH_JOB_SECONDS if in_batch else MAX_SHORT_JOB_SECONDS),
            virtual_finish_time=max(
                [self._virtual_time, *(t.virtual_finish_time for t in session_tasks)]
            )
            + job.estimated_seconds,
        )
        self.queued.append(task)
        self.queued.sort(key=lambda t: t.virtual_finish_time)
        return task

    def _drop_covered_prefetches(self, job: Job[Any]) -> None:
        self._prefetch_tasks = [
            t
            for t in self._prefetch_tasks
            if t.job.key != job.key or t.job.round_count > job.round_count
        ]
