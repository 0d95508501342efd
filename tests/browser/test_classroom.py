"""Privacy and recovery, in a real browser on the real pages."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from pages.widgets.navigation import HOME_PAGE, PAGES
from tests.support import browser_steps
from tests.support.harness import serve_app, wait_for_idle


def upload_table(page, column):
    rows = "".join(f"{n % 11 / 4},{n * 7 % 13},{'yes' if n % 5 < 2 else 'no'}\n" for n in range(60))
    browser_steps.upload_file(page, "mine.csv", f"{column},other,outcome\n{rows}".encode())
    expect(page.locator(".ee-chart").first).to_contain_text(column)
    wait_for_idle(page)


def open_url(page, url):
    page.goto(url)
    wait_for_idle(page)


def test_pages_make_no_external_requests(server, page):
    external_urls, server_host = [], urlsplit(server).netloc

    def block_request(route):
        external_urls.append(route.request.url)
        route.abort()

    page.route(lambda url: urlsplit(url).netloc != server_host, block_request)
    websocket_hosts = []
    page.on("websocket", lambda socket: websocket_hosts.append(urlsplit(socket.url).netloc))
    for name in PAGES:
        open_url(page, f"{server}/{'' if name == HOME_PAGE else name}?n_estimators=5")
    assert external_urls == []
    assert set(websocket_hosts) == {server_host}


def test_first_page_load_is_compressed(server, page):
    open_url(page, server)
    sizes = page.evaluate(
        "performance.getEntriesByType('resource').map(r => [r.encodedBodySize, r.decodedBodySize])"
    )
    encoded_size, decoded_size = map(sum, zip(*sizes, strict=True))
    assert encoded_size < decoded_size / 2


def test_uploads_do_not_leak_through_equal_file_names_or_shared_links(server, new_page):
    ada, ben, guest = new_page(), new_page(), new_page()
    for page, column in ((ada, "adas_secret"), (ben, "bens_secret")):
        open_url(page, server)
        upload_table(page, column)
    assert "secret" not in ada.url
    open_url(guest, ada.url)
    expect(guest.get_by_text("Upload it to continue")).to_be_visible()
    assert "_secret" not in guest.content()
    assert "adas_secret" not in ben.content()
    assert "bens_secret" not in ada.content()


def test_upload_survives_a_reconnection(server, page):
    relay = browser_steps.WebSocketRelay(page)
    open_url(page, server)
    upload_table(page, "kept_column")
    relay.disconnect()
    browser_steps.wait_until(page, lambda: len(relay.connections) > 1)
    wait_for_idle(page)
    page.get_by_role("slider", name="Number of trees").press("ArrowRight")
    page.wait_for_url("**n_estimators=101*")
    wait_for_idle(page)
    expect(page.locator(".ee-chart").first).to_contain_text("kept_column")


def test_reload_after_restart_restores_the_view_with_base_path_and_passcode(page):
    options = {"env": {"ENSEMBLE_PASSCODE": "oak"}, "base_path": "/trees"}
    with serve_app(**options) as first_server:
        page.goto(f"{first_server.url}/votes?data=heart&n_estimators=7")
        page.get_by_label("Class passcode").fill("oak")
        page.get_by_role("button", name="Enter").click()
        wait_for_idle(page)
        page.get_by_role("slider", name="Number of trees").press("ArrowRight")
        page.wait_for_url("**/trees/votes?*n_estimators=8*")
        wait_for_idle(page)
        expected_text = page.get_by_test_id("stMain").inner_text()
    with serve_app(port=first_server.port, **options):
        page.reload()
        wait_for_idle(page)
        assert page.get_by_test_id("stMain").inner_text() == expected_text
