import re
import signal
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest
from websockets.exceptions import InvalidStatus

from ensemble_core.config import Settings
from pages.server.auth import SameOriginMiddleware
from pages.server.session_cleanup import select_sessions_to_close
from tests.support.harness import serve_app
from tests.support.job_helpers import has_ended, list_blocked_workers, wait_until
from tests.support.websocket_client import AppError, DashboardClient

CONFIDENTIAL_CSV = b"name,diagnosis\nAda,confidential\n"


@pytest.fixture(scope="module")
def server(small_app):
    with serve_app(
        small_app, {"ENSEMBLE_WORKERS": "1", "ENSEMBLE_MAX_FILE_MB": "5"}
    ) as running_server:
        yield running_server


def test_scripts_are_compressed_losslessly(server):
    with httpx.Client(base_url=server.url, trust_env=False) as http:
        script_path = re.search(r'src="\.(/static/js/[^"]+)"', http.get("/").text)[1]
        compressed, uncompressed = (
            http.get(script_path),
            http.get(script_path, headers={"Accept-Encoding": "identity"}),
        )
    assert compressed.content == uncompressed.content
    assert compressed.num_bytes_downloaded < uncompressed.num_bytes_downloaded / 2
    assert "javascript" in compressed.headers["content-type"]


@pytest.mark.parametrize(
    ("accept_encoding", "expected_encoding"),
    [
        ("gzip;q=0", None),
        ("br, GZIP ; Q=0.000, *", None),
        ("*;q=0, identity", None),
        ("notgzip", None),
        ("gzip;q=0.001", "gzip"),
        ("br;q=0, *", "gzip"),
    ],
)
def test_compression_follows_quality_values(server, accept_encoding, expected_encoding):
    with (
        DashboardClient(server.url) as client,
        httpx.Client(base_url=server.url, trust_env=False) as http,
    ):
        http.headers["Accept-Encoding"] = accept_encoding
        client.open()
        client.upload("table.csv", b"a,b\n" * 2000)
        media_path = client.get_elements("download_button")[0].url  # compressed by Starlette
        script_path = re.search(r'src="\.(/static/js/[^"]+)"', http.get("/").text)[1]
        for path in (script_path, media_path):
            assert http.get(path).headers.get("content-encoding") == expected_encoding


@pytest.mark.parametrize("path", ["/", "/compare", "/no-such-page"])
@pytest.mark.parametrize("headers", [{}, {"If-Modified-Since": "Fri, 01 Jan 2100 00:00:00 GMT"}])
def test_page_includes_the_stylesheet_regardless_of_cache_headers(server, path, headers):
    page = httpx.get(server.url + path, headers=headers, trust_env=False)
    assert page.status_code == 200
    assert page.text.count("<style>") == 1 and ".ee-heading" in page.text


def test_killed_worker_fails_only_its_own_job_and_a_retry_succeeds(server, gate, background):
    with (
        DashboardClient(server.url) as affected_client,
        DashboardClient(server.url) as other_client,
    ):
        fit_future = background(affected_client.open, gate=gate)
        wait_until(lambda: list_blocked_workers(gate) and "queued False" in affected_client.text())
        psutil.Process(list_blocked_workers(gate)[0]).kill()
        fit_future.result()
        assert "Try again" in affected_client.text()
        other_client.open(max_depth=9)
        assert "depth 9" in other_client.text()
        gate.touch()
        affected_client.rerun()
        assert "fitted" in affected_client.text()


def test_queued_job_is_reported_and_starts_when_the_running_session_disconnects(
    server, gate, background
):
    second_gate = gate.with_name("second")
    with DashboardClient(server.url) as first_client, DashboardClient(server.url) as second_client:
        background(first_client.open, gate=gate)
        wait_until(lambda: list_blocked_workers(gate))
        fit_future = background(second_client.open, gate=second_gate)
        wait_until(lambda: "queued True" in second_client.text())
        first_client.disconnect()
        wait_until(lambda: list_blocked_workers(second_gate))
        assert not psutil.pid_exists(list_blocked_workers(gate)[0])
        second_gate.touch()
        fit_future.result()


def test_upload_survives_a_reconnection(server):
    with DashboardClient(server.url) as client:
        client.open()
        client.upload("table.csv", CONFIDENTIAL_CSV)
        client.disconnect()
        client.connect()
        client.rerun()
        assert "confidential" in client.text()


def test_exception_log_omits_uploaded_data(server):
    with DashboardClient(server.url) as client:
        client.open()
        client.upload("private.csv", CONFIDENTIAL_CSV)
        with pytest.raises(AppError, match="confidential"):
            client.click("Crash")
    log = server.log.read_text()
    assert "KeyError" in log
    assert "confidential" not in log
    assert "private.csv" not in log


@pytest.mark.skipif(sys.platform != "linux", reason="reads the server's open files from /proc")
def test_large_upload_is_not_spooled_to_disk(server):
    process, open_paths = psutil.Process(server.process.pid), set()

    def sample_open_files_during_request(request):
        body = request.read()

        def iter_chunks():
            for start in range(0, len(body), 100_000):
                yield body[start : start + 100_000]
                httpx.get(f"{server.url}/_stcore/health", trust_env=False)
                open_paths.update(iter_open_files(process))

        request.stream = httpx.Request("PUT", request.url, content=iter_chunks()).stream

    with DashboardClient(server.url) as client:
        client.open()
        client.http.event_hooks = {"request": [sample_open_files_during_request]}
        client.upload("table.csv", CONFIDENTIAL_CSV * 100_000)
        assert "confidential" in client.text()
    assert str(server.log) in open_paths
    assert not [name for name in open_paths if name.endswith("(deleted)")]


def iter_open_files(process):
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(OSError):
            yield str(link.readlink())


def test_file_over_the_size_limit_is_rejected(server):
    with DashboardClient(server.url) as client:
        client.open()
        assert client.get_elements("file_uploader")[0].max_upload_size_mb == 5
        with pytest.raises(httpx.HTTPStatusError, match="413"):
            client.upload("table.csv", bytes(6_000_000))


def test_expired_session_is_freed_and_shutdown_leaves_no_process(small_app):
    env = {"ENSEMBLE_AWAY_MINUTES": "0.01", "ENSEMBLE_WORKERS": "1"}
    with serve_app(small_app, env) as server, DashboardClient(server.url) as observer:
        with DashboardClient(server.url) as uploader:
            uploader.open()
            uploader.upload("table.csv", CONFIDENTIAL_CSV)
            download_url = server.url + uploader.get_elements("download_button")[0].url
            assert observer.http.get(download_url).content == CONFIDENTIAL_CSV
            observer.open()
            assert "live uploads 1" in observer.text()
        wait_until(lambda: observer.rerun() and "live uploads 0" in observer.text())
        wait_until(lambda: observer.http.get(download_url).status_code == 404)
        processes = server.list_processes()
    assert server.process.returncode in (0, -signal.SIGTERM)
    wait_until(lambda: all(map(has_ended, processes)))


def test_many_disconnected_sessions_do_not_evict_an_unexpired_session_with_an_upload():
    disconnected_at = {"has upload": 0.0, "expired": -1000.0} | {
        f"reload {n}": n + 1.0 for n in range(100)
    }
    cutoff_after_ten_minutes = 600 - Settings().away_minutes * 60
    closed_ids = select_sessions_to_close(
        disconnected_at, {"has upload", "expired"}, disconnected_before=cutoff_after_ten_minutes
    )
    assert closed_ids == {"expired"} | {f"reload {n}" for n in range(37)}


def test_cross_origin_websocket_is_rejected():
    message_types = []

    async def record_message(message):
        message_types.append(message["type"])

    async def accept_websocket(_scope, _receive, send):
        await send({"type": "websocket.accept"})

    for origin in (b"http://class.test:8501", b"http://other.test"):
        scope = {
            "type": "websocket",
            "headers": [(b"host", b"class.test:8501"), (b"origin", origin)],
        }
        with pytest.raises(StopIteration):
            SameOriginMiddleware(accept_websocket)(scope, None, record_message).send(None)
    assert message_types == ["websocket.accept", "websocket.close"]


def test_passcode_protects_pages_websocket_uploads_and_downloads(small_app):
    env = {"ENSEMBLE_PASSCODE": "Bäume 42", "ENSEMBLE_WORKERS": "1"}
    with (
        serve_app(small_app, env, base_path="/trees") as server,
        DashboardClient(server.url, "Bäume 42 ") as client,
        httpx.Client(base_url=server.url, trust_env=False) as unauthenticated_client,
    ):
        client.open()
        client.upload("table.csv", CONFIDENTIAL_CSV)
        download_url = client.get_elements("download_button")[0].url
        assert client.http.get(server.url + download_url).content == CONFIDENTIAL_CSV

        assert (
            "not the passcode" in unauthenticated_client.post("/", data={"passcode": "guess"}).text
        )
        for path in (
            "/",
            "/votes",
            download_url,
            f"{download_url}/_stcore/health",
            "/_stcore/metrics",
        ):
            assert unauthenticated_client.get(path).status_code == 403
        upload = unauthenticated_client.put(
            f"/_stcore/upload_file/{client.session_id}/x", files={"f": b"1"}
        )
        assert "Class passcode" in upload.text
        with pytest.raises(InvalidStatus, match="403"):
            DashboardClient(server.url)

        form = {"passcode": "Bäume 42"}
        login_response = unauthenticated_client.post(
            "/votes?data=heart", data=form, follow_redirects=True
        )
        assert (login_response.status_code, login_response.url) == (
            200,
            f"{server.url}/votes?data=heart",
        )


def test_reruns_are_limited_to_one_blas_thread(server):
    with DashboardClient(server.url) as client:
        client.open()
        assert "max BLAS threads 1." in client.text()
