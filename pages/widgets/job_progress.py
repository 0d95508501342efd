"""Display the progress of long jobs, and stop waiting for them when a newer rerun is requested."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import uuid4

import streamlit as st

from ensemble_core.execution.activity import READING
from ensemble_core.execution.jobs import Progress, track_job_progress
from ensemble_core.formatting.text import format_count

_DISPLAY_DELAY_SECONDS = 0.7
_UPDATE_INTERVAL_SECONDS = 1.0  # with 100 sessions waiting, more updates would slow the server


def get_job_owner_id() -> str:
    """Return the random ID under which the worker pool schedules this session's jobs."""
    if "visitor" not in st.session_state:
        st.session_state["visitor"] = uuid4().hex
    return st.session_state["visitor"]


@contextmanager
def report_job_progress(before_wait: Callable[[], None]) -> Iterator[None]:
    """Display a progress bar while the block waits for a job.

    `before_wait` is called before the rerun blocks on a job.
    """
    slot = st.container(key="progress").empty()
    shown_at: float | None = None

    def on_wait(progress: Progress) -> None:
        nonlocal shown_at
        st.session_state.get("visitor")  # raises if Streamlit has a newer rerun pending
        is_due = shown_at is None or time.monotonic() - shown_at > _UPDATE_INTERVAL_SECONDS
        if is_due and progress.elapsed_seconds > _DISPLAY_DELAY_SECONDS:
            shown_at = time.monotonic()
            slot.progress(*_describe_progress(progress))

    with track_job_progress(get_job_owner_id(), on_wait, before_wait):
        yield
    if shown_at is not None:
        slot.empty()


def _describe_progress(progress: Progress) -> tuple[float, str]:
    """Return the progress bar's fraction and label."""
    if progress.is_queued:
        return 0.0, f"Waiting for a free worker, behind {format_count(progress.jobs_ahead, 'job')}"
    if (fraction := progress.completed_fraction) is None:
        # The estimate is rough, so the bar slows down instead of reaching the end too soon.
        fraction = 1 - 0.25 ** (progress.elapsed_seconds / max(progress.estimated_seconds, 2))
    label = f"{progress.activity.label} for {progress.elapsed_seconds:.0f} s."
    if progress.activity == READING:  # a read continues across reruns
        return fraction, label
    return fraction, f"{label} Change a setting to move on."
