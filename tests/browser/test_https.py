"""HTTPS in Chromium with a self-signed certificate: direct, and through the documented proxy."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import TIMEOUT_MS
from tests.support import browser_steps
from tests.support.harness import (
    PROJECTOR_VIEWPORT,
    ROOT,
    find_free_port,
    serve_app,
    wait_for_idle,
)
from tests.support.nginx import run_nginx
from tests.support.requirements import require_or_skip

ENV = {"ENSEMBLE_PASSCODE": "oak", "ENSEMBLE_WORKERS": "1"}


@pytest.fixture
def certificate_paths(tmp_path):
    openssl = require_or_skip(shutil.which("openssl"), "openssl")
    certificate_path, key_path = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-days",
        "1",
        "-subj",
        "/CN=localhost",
    ]
    command = [openssl, *options, "-out", certificate_path, "-keyout", key_path]
    subprocess.run(command, check=True, capture_output=True)
    return str(certificate_path), str(key_path)


def check_sign_in_upload_and_download(browser, url):
    """Use the app at `url`, and return the Secure attribute of each cookie by name."""
    with browser.new_context(viewport=PROJECTOR_VIEWPORT, ignore_https_errors=True) as context:
        context.set_default_timeout(TIMEOUT_MS)
        page = context.new_page()
        page.goto(f"{url}/export?model=decision_tree")
        page.get_by_label("Class passcode").fill("oak")
        page.get_by_role("button", name="Enter").click()
        wait_for_idle(page)
        # Larger than nginx's default body limit and its memory buffers.
        rows = "".join(f"{n % 11},{n % 13},{'ab'[n % 11 < 4] * 3000}\n" for n in range(400))
        browser_steps.upload_file(page, "mine.csv", f"my_column,other,outcome\n{rows}".encode())
        expect(page.get_by_test_id("stCode")).to_contain_text("mine.csv")
        wait_for_idle(page)
        with page.expect_download() as download:
            page.get_by_role("button", name="Script").click()
        assert "mine.csv" in download.value.path().read_text()
        return {cookie["name"]: cookie["secure"] for cookie in context.cookies()}


def test_server_serves_https_with_secure_cookies_and_a_health_check(browser, certificate_paths):
    env = ENV | {
        "STREAMLIT_SERVER_SSL_CERT_FILE": certificate_paths[0],
        "STREAMLIT_SERVER_SSL_KEY_FILE": certificate_paths[1],
    }
    with serve_app(env=env) as server:

        def run_health_check():
            health_env = {**os.environ, **env, "STREAMLIT_SERVER_PORT": str(server.port)}
            command = [sys.executable, ROOT / "deploy" / "health.py"]
            return subprocess.run(command, env=health_env, capture_output=True).returncode

        is_secure = check_sign_in_upload_and_download(browser, server.url)
        assert is_secure["ensemble_class"] and all(is_secure.values())
        assert f"is at {server.url}" in server.log.read_text()
        assert run_health_check() == 0


def test_documented_proxy_snippet_serves_the_app(browser, certificate_paths, tmp_path):
    snippet = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/classroom.md").read_text(), re.S)[1]
    with serve_app(env=ENV, base_path="/trees") as server:
        port = find_free_port()
        assert snippet.count(":8501") == 1
        config = f"""pid /tmp/nginx.pid;
            events {{}}
            http {{
                access_log off;
                server {{
                    listen 127.0.0.1:{port} ssl;
                    ssl_certificate {certificate_paths[0]};
                    ssl_certificate_key {certificate_paths[1]};
                    {snippet.replace(":8501", f":{server.port}")}
                }}
            }}"""
        with run_nginx(config, tmp_path, port, "/trees", "https") as proxy:
            is_secure = check_sign_in_upload_and_download(browser, proxy.url)
    assert is_secure["ensemble_class"] and all(is_secure.values())
