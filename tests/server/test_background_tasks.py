"""A background task that raises is logged and restarted. No test here starts a server."""

import asyncio
import logging
from unittest.mock import AsyncMock, Mock

import pytest

from pages.server import lifespan, session_cleanup
from pages.server.lifespan import supervise_task
from pages.state import streamlit_internals
from pages.state.streamlit_internals import SessionSnapshot
from tests.support.event_loop import run_coroutine

TIMEOUT_SECONDS = 10


@pytest.fixture(autouse=True)
def short_delays(monkeypatch):
    monkeypatch.setattr(lifespan, "RESTART_DELAY_SECONDS", 0.001)
    monkeypatch.setattr(session_cleanup, "CLEANUP_INTERVAL_SECONDS", 0.001)


@pytest.fixture
def downloads(monkeypatch):
    """Stub the lifespan's process-wide side effects, and return its mock download store."""
    store = Mock()
    for name in (
        "gc",
        "sys",
        "threadpool_limits",
        "set_max_upload_size",
        "disable_upload_spooling",
        "batch_script_events",
        "read_widget_state_lazily",
    ):
        monkeypatch.setattr(lifespan, name, Mock())
    monkeypatch.setattr(lifespan, "start_pool", Mock())
    monkeypatch.setattr(lifespan, "stop_pool", Mock())
    monkeypatch.setattr(lifespan, "install_download_store", lambda: store)
    monkeypatch.setattr(session_cleanup, "gc", Mock())
    monkeypatch.setattr(streamlit_internals, "list_sessions", list)
    record_factory = logging.getLogRecordFactory()
    yield store
    logging.setLogRecordFactory(record_factory)


def run_lifespan_until(condition):
    async def run_lifespan():
        manage_lifespan = lifespan.make_server_options(lambda: None)["lifespan"]
        async with asyncio.timeout(TIMEOUT_SECONDS), manage_lifespan(None):
            while not condition():
                await asyncio.sleep(0.001)

    run_coroutine(run_lifespan())


def test_each_failure_is_logged_and_the_task_restarts_until_it_returns(caplog):
    task = AsyncMock(side_effect=[KeyError(), OSError(), None])
    run_coroutine(asyncio.wait_for(supervise_task("example", task), TIMEOUT_SECONDS))
    assert task.await_count == 3
    assert [record.exc_info[0] for record in caplog.records] == [KeyError, OSError]
    assert all("'example' failed" in message for message in caplog.messages)


def test_a_restart_waits_for_the_delay(monkeypatch):
    monkeypatch.setattr(lifespan, "RESTART_DELAY_SECONDS", 60)
    task = AsyncMock(side_effect=[KeyError(), None])
    with pytest.raises(TimeoutError):
        run_coroutine(asyncio.wait_for(supervise_task("example", task), 0.05))
    assert task.await_count == 1


def test_cancellation_is_neither_logged_nor_restarted(caplog):
    task = AsyncMock(side_effect=[asyncio.CancelledError(), None])
    with pytest.raises(asyncio.CancelledError):
        run_coroutine(supervise_task("example", task))
    assert task.await_count == 1
    assert not caplog.records


@pytest.mark.usefixtures("downloads")
def test_garbage_collection_restarts_and_the_log_omits_the_exception_message(caplog):
    collect = session_cleanup.gc.collect
    collect.side_effect = ValueError("uploaded cell value")
    run_lifespan_until(lambda: collect.call_count >= 2)
    assert "'garbage collection' failed" in caplog.text
    assert "ValueError" in caplog.text
    assert "uploaded cell value" not in caplog.text


def test_session_cleanup_restarts_with_its_disconnection_times(downloads, monkeypatch, caplog):
    session = SessionSnapshot("session", is_connected=False, is_running=False, state={})
    close_session = Mock()
    monkeypatch.setattr(streamlit_internals, "list_sessions", lambda: [session])
    monkeypatch.setattr(streamlit_internals, "has_uploaded_files", lambda session_id: False)
    monkeypatch.setattr(streamlit_internals, "close_session", close_session)
    # The first iteration records the disconnection and fails; the second runs a year later.
    timestamps = iter([0.0])
    clock = Mock(monotonic=lambda: next(timestamps, 365 * 86400.0), thread_time=lambda: 0.0)
    monkeypatch.setattr(session_cleanup, "time", clock)
    downloads.evict_expired.side_effect = KeyError()
    run_lifespan_until(lambda: close_session.called)
    close_session.assert_called_with("session")
    assert "'session cleanup' failed" in caplog.text
