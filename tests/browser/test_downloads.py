"""Downloads complete despite concurrent sessions and a slow connection."""

import pytest

from tests.support.browser_steps import WebSocketRelay, wait_until
from tests.support.harness import wait_for_idle
from tests.support.websocket_client import DashboardClient


@pytest.fixture
def relay(page, server):
    relay = WebSocketRelay(page)
    page.goto(f"{server}/export?n_estimators=3")
    wait_for_idle(page)
    return relay


def test_download_survives_reruns_of_other_sessions(page, server, relay):
    relay.pause()
    page.get_by_role("button", name="Script").click()
    wait_until(page, lambda: relay.has_received("backend_operation_response"))
    with DashboardClient(server) as other_client:
        for _ in range(3):
            other_client.open(n_estimators=3)
    with page.expect_download() as download:
        relay.resume()
    assert download.value.suggested_filename == "random_forest_model.py"
    assert "n_estimators=3" in download.value.path().read_text()


def test_download_clicked_during_a_rerun_has_the_new_parameters(page, relay):
    relay.pause()
    page.get_by_role("slider", name="Number of trees").press("ArrowRight")
    wait_until(page, lambda: relay.has_received("script_finished"))
    page.get_by_role("button", name="Script").click()
    wait_until(page, lambda: relay.has_received("backend_operation_response"))
    with page.expect_download() as download:
        relay.resume()
    assert "n_estimators=4" in download.value.path().read_text()


def test_download_url_returns_404_to_another_browser(page, new_page, server, relay):
    with page.expect_download() as download:
        page.get_by_role("button", name="Script").click()
    other_page = new_page()
    assert other_page.request.get(download.value.url).status == 404
    other_page.goto(server)
    assert other_page.request.get(download.value.url).status == 404
    assert page.request.get(download.value.url).status == 200
