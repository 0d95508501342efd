"""Replace two Streamlit internals that add overhead to every element of every rerun.

`tests/server/test_streamlit_internals.py` checks both against the installed version.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from streamlit.runtime.app_session import AppSession
from streamlit.runtime.scriptrunner import ScriptRunnerEvent
from streamlit.runtime.state import SafeSessionState

_MAX_MESSAGE_DELAY_SECONDS = 0.05

_logger = logging.getLogger(__name__)


class _EventBatcher:
    """Pass the events of all script threads to the event loop in batches, in their order."""

    def __init__(self) -> None:
        self._handlers: deque[Callable[[], None]] = deque()
        self._has_timer = False

    def add_event(
        self, session: AppSession, sender: Any, event: ScriptRunnerEvent, **details: Any
    ) -> None:
        """Queue an event. A message waits for a timer, and any other event flushes the queue."""
        handle_event = session._handle_scriptrunner_event_on_event_loop
        self._handlers.append(partial(handle_event, sender, event, **details))
        if event is not ScriptRunnerEvent.ENQUEUE_FORWARD_MSG:
            session._call_soon_on_event_loop(self._flush_events)
        elif not self._has_timer:
            self._has_timer = True
            session._call_soon_on_event_loop(partial(self._start_timer, session))

    def _start_timer(self, session: AppSession) -> None:
        session._event_loop.call_later(_MAX_MESSAGE_DELAY_SECONDS, self._handle_timer)

    def _handle_timer(self) -> None:
        self._has_timer = False  # first, so that a concurrent message starts another timer
        self._flush_events()

    def _flush_events(self) -> None:
        while self._handlers:
            try:
                self._handlers.popleft()()
            except Exception:  # one session's failure must not delay the others' events
                _logger.exception("A script event could not be handled.")


class _LazyFilteredState(Mapping[str, Any]):
    """The content of `SafeSessionState.filtered_state`, read one key at a time."""

    def __init__(self, state: SafeSessionState) -> None:
        self._state = state

    def __getitem__(self, key: str) -> Any:
        with self._state._lock:
            return self._state._state[key]

    def __iter__(self) -> Iterator[str]:
        with self._state._lock:
            return iter(self._state._state.filtered_state)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def batch_script_events() -> None:
    """Wake the event loop a few times per rerun, instead of once for each element.

    Each wake-up passes the GIL back and forth, and makes the runtime scan every session.
    """
    batcher = _EventBatcher()

    def add_event(session: AppSession, sender: Any, event: Any, **details: Any) -> None:
        batcher.add_event(session, sender, event, **details)

    setattr(AppSession, "_on_scriptrunner_event", add_event)  # noqa: B010 (mypy rejects assignment)


def read_widget_state_lazily() -> None:
    """Stop each slider and drop-down from copying the whole session state to read one key."""
    setattr(SafeSessionState, "filtered_state", property(_LazyFilteredState))  # noqa: B010
