"""Fail if an upgrade of Streamlit or Starlette changes an internal that the dashboard uses.

The tests drive a real Streamlit `Runtime` in this process, and open no socket to it.
"""

import asyncio
import gc
import inspect
import re
import weakref
from contextlib import asynccontextmanager
from unittest.mock import Mock

import pytest
import streamlit as st
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartParser
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.Common_pb2 import FileURLs
from streamlit.runtime import Runtime, RuntimeConfig
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.runtime.memory_session_storage import MemorySessionStorage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import StopException, get_script_run_ctx
from streamlit.runtime.state import SafeSessionState
from streamlit.runtime.uploaded_file_manager import UploadedFileRec
from streamlit.typing import UploadedFile
from streamlit.web.server.starlette.starlette_static_routes import (
    create_streamlit_static_assets_routes,
)
from streamlit.web.server.starlette.starlette_websocket import _parse_subprotocols

from pages.state import streamlit_internals, streamlit_tuning
from pages.widgets.download_store import DownloadStore
from tests.support.event_loop import run_coroutine
from tests.support.job_helpers import wait_until

TIMEOUT_SECONDS = 30


class SessionDriver:
    """One session of an in-process runtime, whose script calls the function given to `rerun`."""

    def __init__(self, script_path):
        self.script = None
        self.messages = []
        self.storage = MemoryMediaFileStorage("/media")
        self.runtime = Runtime(
            RuntimeConfig(
                script_path=str(script_path),
                media_file_storage=self.storage,
                uploaded_file_manager=MemoryUploadedFileManager("/upload"),
                script_entrypoint=lambda: self.script(),
            )
        )

    @asynccontextmanager
    async def connect(self):
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await self.runtime.start()
            client = Mock(write_forward_msg=self.messages.append, client_context=None)
            self.session_id = self.runtime.connect_session(client, {})
            try:
                yield
            finally:
                self.runtime.close_session(self.session_id)
                self.runtime.stop()
                await self.runtime.stopped

    async def rerun(self, function, **client_state):
        """Run `function` as the session's script, and return its result."""
        results = []
        self.script = lambda: results.append(function())
        self.messages.clear()
        message = BackMsg(rerun_script=ClientState(**client_state))
        self.runtime.handle_backmsg(self.session_id, message)
        while not any(message.HasField("script_finished") for message in self.messages):
            await asyncio.sleep(0.005)
        assert results, f"The script raised: {self.messages}"
        return results[0]


@pytest.fixture
def driver(tmp_path, monkeypatch):
    monkeypatch.setattr(Runtime, "_instance", None)
    script_path = tmp_path / "app.py"
    script_path.touch()
    return SessionDriver(script_path)


def test_the_script_context_has_the_session_id_and_the_history_flag(driver):
    async def run_scenario():
        async with driver.connect():
            assert await driver.rerun(streamlit_internals.get_session_id) == driver.session_id
            read_flag = streamlit_internals.is_history_navigation
            assert await driver.rerun(read_flag) is False
            assert await driver.rerun(read_flag, is_history_navigation=True) is True

    run_coroutine(run_scenario())


def test_batched_messages_keep_their_order_and_arrive_during_a_long_rerun(driver, monkeypatch):
    # Set to itself, so that it is restored after the test.
    monkeypatch.setattr(AppSession, "_on_scriptrunner_event", AppSession._on_scriptrunner_event)
    streamlit_tuning.batch_script_events()

    def list_texts():
        elements = [message.delta.new_element for message in list(driver.messages)]
        return [element.text.body for element in elements if element.HasField("text")]

    def render_numbers():
        for number in range(20):
            st.text(str(number))
            if number == 9:
                wait_until(lambda: len(list_texts()) == 10, TIMEOUT_SECONDS)

    async def run_scenario():
        async with driver.connect():
            await driver.rerun(render_numbers)
            assert list_texts() == [str(number) for number in range(20)]

    run_coroutine(run_scenario())


def test_lazy_widget_state_equals_the_eager_copy(driver, monkeypatch):
    monkeypatch.setattr(SafeSessionState, "filtered_state", SafeSessionState.filtered_state)
    streamlit_tuning.read_widget_state_lazily()

    def read_states():
        st.session_state["empty"] = None
        assert st.selectbox("Empty", ["a"], key="empty") is None
        st.slider("Slider", 0, 9, 4, key="slider")
        lazy_state = get_script_run_ctx().session_state.filtered_state
        assert not isinstance(lazy_state, dict) and "absent" not in lazy_state
        return dict(lazy_state), streamlit_internals.get_raw_session_state().filtered_state

    async def run_scenario():
        async with driver.connect():
            lazy_values, eager_values = await driver.rerun(read_states)
            assert lazy_values == eager_values == {"empty": None, "slider": 4}

    run_coroutine(run_scenario())


def test_there_is_no_script_context_outside_a_rerun():
    assert streamlit_internals.get_session_id() == ""
    assert not streamlit_internals.is_history_navigation()
    with pytest.raises(RuntimeError, match="during a Streamlit script run"):
        streamlit_internals.get_raw_session_state()


def test_the_raw_session_state_is_readable_while_a_stop_is_pending(driver):
    def read_after_stop_request():
        st.session_state["key"] = "value"
        get_script_run_ctx().script_requests.request_stop()
        with pytest.raises(StopException):
            st.session_state["key"]
        state = streamlit_internals.get_raw_session_state()
        return "key" in state, state["key"]

    async def run_scenario():
        async with driver.connect():
            assert await driver.rerun(read_after_stop_request) == (True, "value")

    run_coroutine(run_scenario())


def test_list_sessions_follows_a_session_until_it_is_closed(driver):
    async def get_snapshot():
        [snapshot] = streamlit_internals.list_sessions()
        return snapshot

    async def run_scenario():
        loop = asyncio.get_running_loop()

        def get_snapshot_during_rerun():
            st.session_state["key"] = "value"
            return asyncio.run_coroutine_threadsafe(get_snapshot(), loop).result(TIMEOUT_SECONDS)

        async with driver.connect():
            snapshot = await driver.rerun(get_snapshot_during_rerun)
            assert snapshot.id == driver.session_id
            assert snapshot.is_connected and snapshot.is_running
            driver.runtime.disconnect_session(driver.session_id)
            snapshot = await get_snapshot()
            assert not snapshot.is_connected and not snapshot.is_running
            assert snapshot.get_value("key") == "value"
            assert snapshot.get_value("absent") is None
            streamlit_internals.close_session(driver.session_id)
            assert streamlit_internals.list_sessions() == []

    run_coroutine(run_scenario())


def test_closing_the_last_session_releases_its_values(driver):
    class Value:
        pass

    def store_value():
        st.session_state["key"] = Value()
        return weakref.ref(st.session_state["key"])

    async def run_scenario():
        async with driver.connect():
            reference = await driver.rerun(store_value)
            driver.runtime.disconnect_session(driver.session_id)
            streamlit_internals.close_session(driver.session_id)
            while reference() is not None:  # until the script thread has ended
                await asyncio.sleep(0.05)
                gc.collect()

    run_coroutine(run_scenario())


def test_an_uploaded_file_is_detected_until_it_is_released(driver):
    record = UploadedFileRec("file-id", "table.csv", "text/csv", b"x,y")
    file = UploadedFile(record, FileURLs())

    async def run_scenario():
        async with driver.connect():
            driver.runtime.uploaded_file_mgr.add_file(driver.session_id, record)
            assert streamlit_internals.has_uploaded_files(driver.session_id)
            assert streamlit_internals.count_uploaded_bytes() == len(record.data)
            await driver.rerun(lambda: streamlit_internals.release_uploaded_file(file))
            assert not streamlit_internals.has_uploaded_files(driver.session_id)

    run_coroutine(run_scenario())


def test_download_buttons_use_the_replaced_media_file_manager(driver):
    make_store = Mock(wraps=DownloadStore)
    store = streamlit_internals.replace_media_file_manager(make_store)
    make_store.assert_called_once_with(driver.storage)
    assert streamlit_internals.get_media_file_manager() is store

    async def run_scenario():
        async with driver.connect():
            await driver.rerun(lambda: st.download_button("Download", lambda: b"content"))
            [file_id] = store.get_rendered_ids(driver.session_id)

            click = BackMsg()
            click.backend_operation_request.session_id = driver.session_id
            click.backend_operation_request.deferred_file.file_id = file_id
            driver.runtime.handle_backmsg(driver.session_id, click)
            while not driver.messages[-1].HasField("backend_operation_response"):
                await asyncio.sleep(0.005)
            url = driver.messages[-1].backend_operation_response.deferred_file.url
            assert store.make_response(url.rpartition("/")[2], "").body == b"content"

            await driver.rerun(lambda: None)
            assert not store.get_rendered_ids(driver.session_id)

    run_coroutine(run_scenario())


@pytest.mark.parametrize("method_name", ["add_deferred", "execute_deferred"])
def test_download_store_overrides_have_streamlit_signatures(method_name):
    def get_signature(manager_class):
        parameters = inspect.signature(getattr(manager_class, method_name)).parameters
        return [(name, item.kind, item.default) for name, item in parameters.items()]

    assert get_signature(DownloadStore) == get_signature(MediaFileManager)


def test_the_media_file_manager_base_class_shadows_no_streamlit_member():
    manager = MediaFileManager(MemoryMediaFileStorage("/media"))
    added_names = [
        name for name in vars(streamlit_internals.BaseMediaFileManager) if name[0] != "_"
    ]
    assert not [name for name in added_names if hasattr(manager, name)]


def test_containers_are_delta_generators():
    assert isinstance(st.sidebar, streamlit_internals.DeltaGenerator)


def test_the_session_storage_has_the_expected_capacity():
    storage = MemorySessionStorage()
    for index in range(streamlit_internals.SESSION_STORAGE_CAPACITY + 1):
        storage.save(Mock(session=Mock(id=str(index))))
    assert len(storage.list()) == streamlit_internals.SESSION_STORAGE_CAPACITY


def test_the_max_upload_size_can_be_set_at_run_time():
    original_size = st.get_option("server.maxUploadSize")
    try:
        streamlit_internals.set_max_upload_size(original_size + 1)
        assert st.get_option("server.maxUploadSize") == original_size + 1
    finally:
        streamlit_internals.set_max_upload_size(original_size)


def test_a_large_upload_is_not_spooled_to_disk(monkeypatch):
    async def stream_body():
        yield b'--boundary\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
        yield bytes(2 * 2**20)
        yield b"\r\n--boundary--\r\n"

    async def is_spooled():
        headers = Headers({"content-type": "multipart/form-data; boundary=boundary"})
        form = await MultiPartParser(headers, stream_body()).parse()
        try:
            return form["file"].file._rolled
        finally:
            await form.close()

    monkeypatch.setattr(MultiPartParser, "spool_max_size", 2**20)
    assert run_coroutine(is_spooled())
    streamlit_internals.disable_upload_spooling()
    assert not run_coroutine(is_spooled())


@pytest.mark.parametrize("path", ["/", "/votes"])
def test_every_page_path_serves_index_html_with_the_expected_etag(path):
    messages = []

    async def send(message):
        messages.append(message)

    [route] = create_streamlit_static_assets_routes(None)
    scope = {"type": "http", "method": "GET", "path": path, "headers": [], "query_string": b""}
    run_coroutine(route(scope, asyncio.Event().wait, send))
    assert (b"etag", streamlit_internals.compute_index_etag().encode()) in messages[0]["headers"]
    assert b"".join(message["body"] for message in messages[1:]).count(b"</body>") == 1


def test_the_assets_directory_holds_the_files_that_index_html_loads():
    index_html = streamlit_internals.INDEX_HTML_PATH.read_text(encoding="utf-8")
    asset_paths = re.findall(r'/static/([^"]+\.(?:js|css))"', index_html)
    assert asset_paths
    assert all((streamlit_internals.ASSETS_DIRECTORY / path).is_file() for path in asset_paths)


def test_streamlit_ignores_the_fourth_subprotocol_that_tab_js_sends():
    headers = Headers({"sec-websocket-protocol": "streamlit, token, session-id, tab.handshake"})
    assert _parse_subprotocols(headers) == ("streamlit", "token", "session-id")
