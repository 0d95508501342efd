"""Run the reruns of all sessions in FIFO order.

Because of the GIL, concurrent reruns all finish late. In sequence, only the last one does.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

# A longer rerun continues concurrently with the next. This must exceed an ordinary rerun on a slow,
# loaded server: once reruns overlap they all take longer, and throughput collapses.
SLOT_TIMEOUT_SECONDS = 0.15


@dataclass
class _RerunSlot:
    deadline: float = 0.0  # in `time.monotonic` seconds; valid once `acquired` is set
    acquired: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)


_lock = threading.Lock()
_last_slot: _RerunSlot | None = None


@contextmanager
def acquire_rerun_slot() -> Iterator[Callable[[], None]]:
    """Wait until the previous rerun releases its slot or times out, and hold the next slot.

    Yields
    ------
    callable
        Releases the slot before the block ends.
    """
    global _last_slot
    slot = _RerunSlot()
    with _lock:
        previous_slot = _last_slot
        _last_slot = slot
    if previous_slot:
        previous_slot.acquired.wait()
        previous_slot.released.wait(previous_slot.deadline - time.monotonic())
    slot.deadline = time.monotonic() + SLOT_TIMEOUT_SECONDS
    slot.acquired.set()
    try:
        yield slot.released.set
    finally:
        slot.released.set()


def wait_for_reruns(requested_at: float, timeout_seconds: float) -> bool:
    """Block until no rerun holds or awaits a slot, or until `timeout_seconds` after `requested_at`.

    `requested_at` is a `time.monotonic` value. Return False if the timeout has passed and a rerun
    has started since then or is waiting, which indicates a server with no time for the caller.
    """
    deadline = requested_at + timeout_seconds
    awaited_slot = None
    while (slot := _last_slot) is not awaited_slot and slot:
        if not slot.acquired.wait(deadline - time.monotonic()):
            return False
        slot.released.wait(min(slot.deadline, deadline) - time.monotonic())
        if time.monotonic() >= deadline:
            return slot.deadline - SLOT_TIMEOUT_SECONDS < requested_at
        awaited_slot = slot
    return True
