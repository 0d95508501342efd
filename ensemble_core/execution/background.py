"""Run jobs on a thread that outlasts the rerun that started it."""

import copy
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ensemble_core.execution.activity import Activity
from ensemble_core.execution.progress import (
    Progress,
    get_current_session_id,
    track_job_progress,
    wait_for_event,
)


class _CancelledError(Exception):
    """The `BackgroundCall` was garbage collected before its function returned."""


@dataclass
class _CallState:
    """What the thread shares with its `BackgroundCall`, to which it holds no reference."""

    progress: Progress
    finished: threading.Event = field(default_factory=threading.Event)
    cancelled: threading.Event = field(default_factory=threading.Event)
    value: Any = None
    error: Exception | None = None

    def record_progress(self, progress: Progress) -> None:
        if self.cancelled.is_set():
            raise _CancelledError
        self.progress = progress


class BackgroundCall[T]:
    """A call of `function` on its own thread. Releasing this object abandons the call's jobs.

    An interrupted rerun or a reconnection therefore does not restart the work.
    """

    def __init__(self, function: Callable[[], T], activity: Activity) -> None:
        self._state = _CallState(Progress(0.0, activity=activity))
        weakref.finalize(self, self._state.cancelled.set)
        arguments = function, self._state, get_current_session_id()
        threading.Thread(target=_run_call, args=arguments, name="background", daemon=True).start()

    @property
    def is_finished(self) -> bool:
        """Whether the function has returned or raised."""
        return self._state.finished.is_set()

    @property
    def has_failed(self) -> bool:
        """Whether the function has raised."""
        return self._state.error is not None

    def wait_for_result(self) -> T:
        """Return the function's result or raise its exception, reporting progress until then."""
        state = self._state
        if not state.finished.is_set():
            wait_for_event(state.finished, lambda _: state.progress)
        if state.error:
            raise copy.copy(state.error)
        return state.value


def _run_call(function: Callable[[], Any], state: _CallState, session_id: str) -> None:
    try:
        with track_job_progress(session_id, state.record_progress):
            state.value = function()
    except Exception as error:
        state.error = copy.copy(error)  # without the traceback, whose frames hold the input
    finally:
        state.finished.set()
