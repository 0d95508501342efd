"""Start an app on a free loopback port, and drive it with Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil
from playwright.sync_api import Browser, Page, sync_playwright
from playwright.sync_api import ViewportSize as Viewport

ROOT = Path(__file__).resolve().parents[2]
DASHBOARD_COMMAND = (sys.executable, "-m", "ensemble_core.launcher")
TEXTBOOK_APP = ROOT / "benchmarks" / "textbook_app.py"
PROJECTOR_VIEWPORT = Viewport(width=1366, height=768)
LAPTOP_VIEWPORT = Viewport(width=1280, height=800)
PHONE_VIEWPORT = Viewport(width=390, height=844)
_PHONE_USER_AGENT = "Mozilla/5.0 (Linux; Android 10; K) Chrome/140.0.0.0 Mobile Safari/537.36"
PHONE_DEVICE: dict[str, Any] = {
    "viewport": PHONE_VIEWPORT,
    "user_agent": _PHONE_USER_AGENT,
    "has_touch": True,
    "is_mobile": True,
}
TIMEOUT_SECONDS = 120

_BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
_POLL_INTERVAL_MS = 40
_MIN_IDLE_POLL_COUNT = 9  # longer than the 200 ms by which Streamlit debounces a slider
# Streamlit reports a rerun only once the server has started it, which a loaded machine delays.
_MARK_REQUESTED_RERUNS = """() => {
  if (WebSocket.prototype.marksReruns) return;
  const RERUN_SCRIPT_TAG = 0x5a; // the first byte of a BackMsg with the field rerun_script
  const send = WebSocket.prototype.send;
  const clearMark = () => delete document.body.dataset.rerunRequested;
  WebSocket.prototype.marksReruns = true;
  WebSocket.prototype.send = function (message) {
    if (message[0] === RERUN_SCRIPT_TAG) {
      document.body.dataset.rerunRequested = "";
      for (const type of ["message", "close"]) this.addEventListener(type, clearMark);
    }
    return send.call(this, message);
  };
}"""
_BUSY_SELECTORS = (
    "body[data-rerun-requested]",
    '[data-testid="stApp"]:not([data-test-script-state="notRunning"])',
    '[data-testid="stApp"]:not([data-test-connection-state="CONNECTED"])',
    '[data-testid="stSkeleton"]',
    '[data-testid="stAppSkeleton"]',
    '[data-stale="true"]',
    '[data-testid="stBidiComponentRegular"]:not([data-role])',
    '.ee-chart[aria-busy="true"]',
)


@dataclass(frozen=True)
class Server:
    url: str  # without a trailing slash
    port: int
    process: subprocess.Popen[bytes]
    log: Path

    def list_processes(self) -> list[psutil.Process]:
        """Return the server process, followed by its descendants."""
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def get_cpu_seconds(self, workers_only: bool = False) -> float:
        return sum(t.user + t.system for t in self._query_processes("cpu_times")[workers_only:])

    def get_page_cpu_seconds(self) -> float:
        """Return the CPU time of the server process alone."""
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def get_memory_mb(self) -> float:
        return sum(self.list_memory_mb())

    def list_memory_mb(self) -> list[float]:
        """Return each process's PSS on Linux, which counts shared pages once, or else its RSS."""
        memory_infos = self._query_processes("memory_full_info" if psutil.LINUX else "memory_info")
        return [getattr(info, "pss", info.rss) / 1e6 for info in memory_infos]

    def wait_for_idle(self, quiet_seconds: float = 1.0) -> None:
        """Wait until CPU usage is below 10% of one core for `quiet_seconds`, or a timeout."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            previous_cpu_seconds = self.get_cpu_seconds()
            time.sleep(quiet_seconds)
            if self.get_cpu_seconds() - previous_cpu_seconds < 0.1 * quiet_seconds:
                return

    def _query_processes(self, method_name: str) -> list[Any]:
        results = []
        for process in self.list_processes():
            with suppress(psutil.NoSuchProcess):
                results.append(getattr(process, method_name)())
        return results


def find_free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serve_app(
    app: Path | Sequence[str] = DASHBOARD_COMMAND,
    env: Mapping[str, str] | None = None,
    port: int | None = None,
    base_path: str = "",
) -> Iterator[Server]:
    """Run the dashboard, a command, or a Streamlit script, in an empty directory.

    A script therefore uses Streamlit's defaults, unless a `.streamlit` directory is beside it.
    """
    port = port or find_free_port()
    streamlit_env = {
        "STREAMLIT_SERVER_ADDRESS": "127.0.0.1",
        "STREAMLIT_SERVER_PORT": str(port),
        "STREAMLIT_SERVER_BASE_URL_PATH": base_path,
        "STREAMLIT_SERVER_HEADLESS": "true",
        "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "false",
        "STREAMLIT_LOGGER_HIDE_WELCOME_MESSAGE": "true",
        "PYTHONPATH": str(ROOT),
    }
    command = (sys.executable, "-m", "streamlit", "run", str(app)) if isinstance(app, Path) else app
    server_env = {**streamlit_env, **(env or {})}
    scheme = "https" if "STREAMLIT_SERVER_SSL_CERT_FILE" in server_env else "http"
    with run_server(command, server_env, port, base_path, scheme) as server:
        yield server


@contextmanager
def run_server(
    command: Sequence[str],
    env: Mapping[str, str],
    port: int,
    base_path: str = "",
    scheme: str = "http",
) -> Iterator[Server]:
    """Start `command`, yield once its health check passes, and terminate it on exit."""
    with tempfile.TemporaryDirectory() as directory:
        log = Path(directory, "server.log")
        with log.open("wb") as log_file:
            process = subprocess.Popen(
                command, cwd=directory, env={**os.environ, **env}, stdout=log_file, stderr=log_file
            )
        server = Server(f"{scheme}://127.0.0.1:{port}{base_path}", port, process, log)
        try:
            _wait_until_healthy(server)
            yield server
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()
            process.wait()


def _wait_until_healthy(server: Server) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while server.process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{server.url}/_stcore/health", verify=False, trust_env=False).is_success:
                return
        time.sleep(0.1)
    raise RuntimeError(
        f"The server on port {server.port} did not start:\n{server.log.read_text()[-4000:]}"
    )


def find_chromium() -> str | None:
    """Return the path of the browser named by `ENSEMBLE_BROWSER`, or of the first on the PATH."""
    names = (
        [configured_name]
        if (configured_name := os.environ.get("ENSEMBLE_BROWSER"))
        else _BROWSER_NAMES
    )
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    if not (path := find_chromium()):
        raise RuntimeError("Install Chromium, or set ENSEMBLE_BROWSER to the path of Chrome.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        try:
            yield browser
        finally:
            browser.close()


def wait_for_idle(page: Page) -> None:
    """Wait until no rerun or chart rendering is in progress in `_MIN_IDLE_POLL_COUNT` polls."""
    page.locator('[data-testid="stElementContainer"]').first.wait_for(
        state="attached", timeout=TIMEOUT_SECONDS * 1000
    )
    busy_elements = page.locator(", ".join(_BUSY_SELECTORS))
    page.evaluate(_MARK_REQUESTED_RERUNS)
    deadline = time.monotonic() + TIMEOUT_SECONDS
    idle_poll_count = 0
    while idle_poll_count < _MIN_IDLE_POLL_COUNT:
        if time.monotonic() > deadline:
            raise TimeoutError(f"The page is still running or rendering after {TIMEOUT_SECONDS} s.")
        page.wait_for_timeout(_POLL_INTERVAL_MS)
        idle_poll_count = 0 if busy_elements.count() else idle_poll_count + 1
