"""Attribute a thread's jobs to a session, and report progress while the thread waits for them."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ensemble_core.execution.activity import FITTING, Activity

POLL_INTERVAL_SECONDS = 0.1
_LONG_QUEUE_LENGTH = 10
_LONG_QUEUE_POLL_SECONDS = 0.5  # a whole class that polls more often takes CPU from its own fits


@dataclass(frozen=True)
class Progress:
    """The state of a wait, as passed to an `on_wait` callback."""

    elapsed_seconds: float  # seconds since the caller last received anything
    estimated_seconds: float = 0.0  # estimated run time; 0 if unknown
    is_queued: bool = False  # no worker has started on it yet
    jobs_ahead: int = 0  # jobs that are running or will start first, while it is queued
    activity: Activity = FITTING
    completed_fraction: float | None = None  # None unless the job calls `report_progress`


@dataclass(frozen=True)
class _WaitContext:
    session_id: str
    on_wait: Callable[[Progress], None]
    before_wait: Callable[[], None] | None


_wait_context: ContextVar[_WaitContext | None] = ContextVar("wait_context", default=None)
# Set by a worker process, to send a job's completed fraction to the server.
progress_sender: ContextVar[Callable[[float], None] | None] = ContextVar("sender", default=None)


def report_progress(completed_fraction: float) -> None:
    """Send the running job's progress to the server. Do nothing outside a worker process."""
    if send_progress := progress_sender.get():
        send_progress(completed_fraction)


@contextmanager
def track_job_progress(
    session_id: str,
    on_wait: Callable[[Progress], None],
    before_wait: Callable[[], None] | None = None,
) -> Iterator[None]:
    """Attribute the block's jobs to `session_id`, and report progress while it waits for them.

    `before_wait` is called at the start of each wait, and `on_wait` every `POLL_INTERVAL_SECONDS`
    during it, or less often in a long queue. If `on_wait` raises, the wait ends, and tasks without
    other listeners are abandoned.
    """
    token = _wait_context.set(_WaitContext(session_id, on_wait, before_wait))
    try:
        yield
    finally:
        _wait_context.reset(token)


@contextmanager
def observe_progress(observer: Callable[[], None]) -> Iterator[None]:
    """Call `observer` during the block's waits, for a caller that displays its own progress.

    The enclosing `on_wait` can still end a wait, but sees no elapsed time, so it displays nothing.
    """
    outer = _wait_context.get() or _WaitContext("", lambda _: None, None)

    def on_wait(_: Progress) -> None:
        outer.on_wait(Progress(0.0))
        observer()

    with track_job_progress(outer.session_id, on_wait, outer.before_wait):
        yield


def get_current_session_id() -> str:
    """Return the session ID of the enclosing `track_job_progress` block, or "" outside one."""
    context = _wait_context.get()
    return context.session_id if context else ""


def wait_for_event(
    event: threading.Event, get_progress: Callable[[float], Progress] = Progress
) -> None:
    """Block until `event` is set, passing `get_progress(elapsed_seconds)` to `on_wait`."""
    context = _wait_context.get()
    started_at = time.monotonic()
    if context and context.before_wait:
        context.before_wait()
    interval = POLL_INTERVAL_SECONDS
    while not event.wait(interval):
        if context:
            progress = get_progress(time.monotonic() - started_at)
            context.on_wait(progress)
            is_long_queue = progress.jobs_ahead >= _LONG_QUEUE_LENGTH
            interval = _LONG_QUEUE_POLL_SECONDS if is_long_queue else POLL_INTERVAL_SECONDS
