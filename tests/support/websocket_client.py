"""A headless client for Streamlit's websocket protocol.

with DashboardClient(url) as client:
    client.open("votes", data="heart")
    seconds = client.set("Max depth", 4).seconds
"""

import json
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import parse_qs, urlencode, urljoin, urlsplit

import httpx
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect

from tests.support.components import decode_components

TIMEOUT_SECONDS = 180


class AppError(RuntimeError):
    """The page raised an exception, or does not exist."""


@dataclass(frozen=True)
class RoundTrip:
    seconds: float  # from sending the request to the end of the script
    nbytes: int


class DashboardClient:
    def __init__(self, url: str, passcode: str = "") -> None:
        url_parts = urlsplit(url)
        if url_parts.scheme != "http" or url_parts.hostname not in {
            "127.0.0.1",
            "localhost",
            "::1",
        }:
            raise ValueError(f"url must be an http:// loopback address; got {url!r}")
        self.url = url.rstrip("/")
        self.http = httpx.Client(trust_env=False, verify=False, timeout=TIMEOUT_SECONDS)
        self.query: dict[str, Any] = {}
        self.set_by_app: dict[str, Any] = {}  # by ID, each widget's last proto with `set_value`
        self.drawers: dict[str, str] = {}  # by label, the IDs of lazily rendered expanders
        self.session_id = ""
        self.theme: Any = None
        self._page_name = self._page_hash = ""
        self._widget_states: dict[str, WidgetState] = {}
        self._deltas: dict[tuple[int, ...], Any] = {}  # by delta path
        self._scene: dict[str, Any] | None = None  # decoded at most once per rerun
        self._message_cache: dict[str, ForwardMsg] = {}
        if passcode:
            self.http.post(f"{self.url}/", data={"passcode": passcode})
        self.http.get(f"{self.url}/")  # sets the browser ID cookie
        self.connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.disconnect()
        self.http.close()

    def connect(self) -> None:
        """Open the websocket, resuming this client's session if the server still has it."""
        self.http.get(f"{self.url}/_stcore/health").raise_for_status()
        cookies = "; ".join(f"{name}={value}" for name, value in self.http.cookies.items())
        self._socket = connect(
            f"ws{self.url.removeprefix('http')}/_stcore/stream",
            subprotocols=["streamlit", "no-token", *filter(None, [self.session_id])],
            additional_headers={"Cookie": cookies},
            proxy=None,
            max_size=None,
            max_queue=None,
            open_timeout=TIMEOUT_SECONDS,
            ping_interval=None,
            close_timeout=1,
        ).__enter__()

    def disconnect(self) -> None:
        self._socket.close()

    def open(self, page: str = "", **query: Any) -> RoundTrip:
        """Navigate to `page`. Only a new session reads its parameters from `query`."""
        self._page_name, self._page_hash = page.strip("/"), ""
        self.query.update(query)
        return self.rerun()

    def set(self, label: str, value: Any) -> RoundTrip:
        """Set the widget with `label` to `value`. Specify an option by its displayed text."""
        kind, widget, fragment = self.find(label)
        self._widget_states[widget.id] = _make_widget_state(kind, widget, value)
        if key := getattr(widget, "query_param_key", ""):
            self.query[key] = value
        return self.rerun(fragment)

    def click(self, label: str) -> RoundTrip:
        _, button, fragment = self.find(label)
        return self.rerun(fragment, WidgetState(id=button.id, trigger_value=True))

    def open_expander(self, label: str) -> RoundTrip:
        return self.rerun("", WidgetState(id=self.drawers[label], bool_value=True))

    def close_expander(self, label: str) -> RoundTrip:
        return self.rerun("", WidgetState(id=self.drawers[label], bool_value=False))

    @contextmanager
    def restore_state_on_exit(self) -> Iterator[None]:
        """On exit, restore the current page and query with a history navigation."""
        saved_state = dict(self.query), self._page_hash
        yield
        self.query, self._page_hash = saved_state
        self.rerun(from_history=True)

    def upload(self, name: str, content: bytes, label: str = "") -> RoundTrip:
        """Upload a file with the uploader `label`, or the first. The timing includes transfer."""
        start_time = time.perf_counter()
        uploader = self.find(label)[1] if label else self.get_elements("file_uploader")[0]
        request = {
            "request_id": uuid.uuid4().hex,
            "file_names": [name],
            "session_id": self.session_id,
        }
        self._socket.send(BackMsg(file_urls_request=request).SerializeToString())
        while not (response := self._receive_message()[0]).HasField("file_urls_response"):
            pass
        [urls] = response.file_urls_response.file_urls
        xsrf_header = {"X-Xsrftoken": self.http.cookies.get("_streamlit_xsrf") or ""}
        upload_url = self.url + urls.upload_url
        self.http.put(
            upload_url, files={"file": (name, content)}, headers=xsrf_header
        ).raise_for_status()
        state = self._widget_states[uploader.id] = WidgetState(id=uploader.id)
        state.file_uploader_state_value.uploaded_file_info.add(
            name=name, size=len(content), file_id=urls.file_id, file_urls=urls
        )
        nbytes = self.rerun().nbytes
        return RoundTrip(time.perf_counter() - start_time, nbytes)

    def download(self, label: str) -> bytes:
        """Click the deferred download button with `label`, and return the file."""
        request = {
            "request_id": uuid.uuid4().hex,
            "session_id": self.session_id,
            "deferred_file": {"file_id": self.find(label)[1].deferred_file_id},
        }
        self._socket.send(BackMsg(backend_operation_request=request).SerializeToString())
        while not (message := self._receive_message()[0]).HasField("backend_operation_response"):
            pass
        path = message.backend_operation_response.deferred_file.url
        return self.http.get(urljoin(self.url, path)).raise_for_status().content

    def rerun(
        self, fragment: str = "", *triggers: WidgetState, from_history: bool = False
    ) -> RoundTrip:
        request = {
            "query_string": urlencode(self.query, doseq=True),
            "page_name": self._page_name,
            "page_script_hash": self._page_hash,
            "fragment_id": fragment,
            "is_history_navigation": from_history,
            "widget_states": {"widgets": [*self._widget_states.values(), *triggers]},
            "cached_message_hashes": list(self._message_cache),
        }
        previous_cache, self._message_cache = self._message_cache, {}
        start_time, nbytes = time.perf_counter(), 0
        self._socket.send(BackMsg(rerun_script=request).SerializeToString())
        while True:
            message, size = self._receive_message()
            nbytes += size
            if self._apply_message(message, previous_cache):
                break
        round_trip = RoundTrip(time.perf_counter() - start_time, nbytes)
        self._scene = None
        widget_ids = {
            getattr(_get_element(delta)[1], "id", None) for delta in self._deltas.values()
        }
        self._widget_states = {
            key: state for key, state in self._widget_states.items() if key in widget_ids
        }
        for error in self.get_elements("exception"):
            if not error.is_warning:
                raise AppError(f"{error.type}: {error.message}")
        return round_trip

    def get_elements(self, kind: str) -> list[Any]:
        """Return the rendered elements of `kind`, such as "html", "metric" or "alert"."""
        deltas = dict(self._deltas)  # another thread may be in a rerun
        elements = [deltas[delta_path].new_element for delta_path in sorted(deltas)]
        return [getattr(element, kind) for element in elements if element.HasField(kind)]

    def get_charts(self) -> list[dict[str, Any]]:
        """Return the data of each rendered chart."""
        return decode_components(self.get_elements("bidi_component"), "chart")

    def get_scene(self) -> dict[str, Any]:
        """Return the frame token, live sliders and previews of the last rerun."""
        if self._scene is None:
            self._scene = decode_components(self.get_elements("bidi_component"), "scene")[0]
        return self._scene

    def request_frame(self, timeout: float = TIMEOUT_SECONDS, **request: Any) -> httpx.Response:
        """Request a frame, as in `request_frame(positions={"control-n_estimators": 7})`."""
        return self.http.get(
            f"{self.url}/_frame",
            params={"request": json.dumps(request)},
            headers={"X-Frame-Token": self.get_scene()["token"]},
            timeout=timeout,
        )

    def text(self) -> str:
        """Return the page's text and metric values, including markup."""
        kinds = ("heading", "markdown", "html", "text", "alert", "metric")
        bodies = (element.body for kind in kinds for element in self.get_elements(kind))
        return "\n".join(body for body in bodies if not body.startswith("<style>"))

    def list_errors(self) -> list[str]:
        return [alert.body for alert in self.get_elements("alert") if alert.format == alert.ERROR]

    def find(self, label: str) -> tuple[str, Any, str]:
        """Return the element type, proto and fragment ID of the widget with `label`."""
        for delta in list(self._deltas.values()):
            kind, widget = _get_element(delta)
            if getattr(widget, "label", None) == label and hasattr(widget, "disabled"):
                return kind, widget, delta.fragment_id
        raise LookupError(f"no widget labelled {label!r}")

    def _receive_message(self) -> tuple[ForwardMsg, int]:
        frame = self._socket.recv(TIMEOUT_SECONDS, decode=False)
        return ForwardMsg.FromString(frame), len(frame)

    def _apply_message(self, message: ForwardMsg, previous_cache: dict[str, ForwardMsg]) -> bool:
        """Apply `message` to the client's state, and return whether it ends the rerun."""
        delta_path = tuple(message.metadata.delta_path)
        message = previous_cache.get(message.ref_hash, message)
        if message.metadata.cacheable:
            self._message_cache[message.hash] = message
        match message.WhichOneof("type"):
            case "new_session":
                self.session_id = message.new_session.initialize.session_id or self.session_id
                self.theme = message.new_session.custom_theme
                fragment_ids = message.metadata.run.fragment_ids
                previous_deltas = self._deltas.items() if fragment_ids else ()
                self._deltas = {
                    path: delta
                    for path, delta in previous_deltas
                    if delta.fragment_id not in fragment_ids
                }
            case "navigation":
                self._page_hash = message.navigation.page_script_hash
            case "page_info_changed":
                self.query = parse_qs(message.page_info_changed.query_string)
            case "page_not_found":
                raise AppError(f"no page {self._page_name!r}")
            case "delta" if message.delta.HasField("new_element"):
                self._deltas[delta_path] = message.delta
                if getattr(widget := _get_element(message.delta)[1], "set_value", False):
                    self._widget_states.pop(widget.id, None)
                    self.set_by_app[widget.id] = widget
            case "delta" if (expander := message.delta.add_block.expandable).id:
                self.drawers[expander.label] = expander.id
            case "script_finished":
                return message.script_finished != message.FINISHED_EARLY_FOR_RERUN
        return False


def get_widget_options(widget: Any) -> list[str]:
    return [getattr(option, "content", option) for option in getattr(widget, "options", ())]


def _get_element(delta: Any) -> tuple[str, Any]:
    kind = delta.new_element.WhichOneof("type")
    return kind, getattr(delta.new_element, kind)


def _make_widget_state(kind: str, widget: Any, value: Any) -> WidgetState:
    values = list(value) if isinstance(value, list | tuple) else [value]
    if kind == "checkbox":
        return WidgetState(id=widget.id, bool_value=value)
    if kind == "number_input":
        return WidgetState(id=widget.id, double_value=float(value))
    if kind == "slider" and not widget.options:
        return WidgetState(id=widget.id, double_array_value={"data": map(float, values)})
    options = get_widget_options(widget)
    if options and not set(map(str, values)) <= set(options):
        raise LookupError(f"{widget.label!r} has the options {options}; got {value!r}")
    if kind in ("slider", "multiselect", "button_group"):
        return WidgetState(id=widget.id, string_array_value={"data": map(str, values)})
    return WidgetState(id=widget.id, string_value=str(value))
