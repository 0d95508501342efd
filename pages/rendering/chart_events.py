"""Deliver every chart event exactly once, in order.

An interrupted rerun drops the callbacks of the widgets that it did not reach. `events.js` therefore
numbers the events of all charts, and resends each one until a rerun acknowledges it.
"""

import secrets
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from pages.state import session
from pages.widgets.component import mount_component

type EventHandler = Callable[[Any], None]

_QUEUE_KEY = "event queue"


@dataclass
class EventQueue:
    """One session's event handlers, and its progress through the browser's events.

    Attributes
    ----------
    queue_id : str
        Marks this session's events. After a server restart the browser still reports older ones.
    acknowledged_id : int
        The ID of the last event that was handled.
    handlers : dict of str to mapping
        The handler of each event type, by chart key.
    """

    queue_id: str = field(default_factory=lambda: secrets.token_hex(8))
    acknowledged_id: int = 0
    handlers: dict[str, Mapping[str, EventHandler]] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)  # reruns overlap when interrupted


def get_event_queue() -> EventQueue:
    """Return the session's event queue, and create it on first use."""
    if _QUEUE_KEY not in st.session_state:
        st.session_state[_QUEUE_KEY] = EventQueue()
    return st.session_state[_QUEUE_KEY]


def dispatch_chart_events() -> None:
    """Pass each new event to its chart's handler. Call before any URL parameter is read."""
    queue = get_event_queue()
    data = {"queueId": queue.queue_id, "acknowledgedId": queue.acknowledged_id}
    state = mount_component("events", "chart-events", data, on_events_change=lambda: None)
    with queue.lock, session.activate_state(session.get_session_state()):
        for event in state.get("events") or ():
            if event["queueId"] == queue.queue_id and event["id"] > queue.acknowledged_id:
                if handler := queue.handlers.get(event["chart"], {}).get(event["type"]):
                    handler(event["detail"])
                queue.acknowledged_id = event["id"]


def release_unused_handlers() -> None:
    """Drop the handlers of charts that this rerun did not render, since they retain its tables."""
    queue = get_event_queue()
    chart_keys = session.get_session_state().chart_keys
    queue.handlers = {key: queue.handlers[key] for key in chart_keys & queue.handlers.keys()}
