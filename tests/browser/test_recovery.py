"""A reload, a server restart and a long disconnection lose no work."""

from contextlib import ExitStack
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from ensemble_core.lessons.library import load_bundled_lessons
from tests.server.test_replicas import run_proxy
from tests.support.browser_steps import WebSocketRelay, open_menu_page, upload_file, wait_until
from tests.support.harness import find_free_port, serve_app, wait_for_idle
from tests.support.nginx import find_nginx

ROWS = [f"{n % 11 / 4},{n * 7 % 13},{'yes' if n % 5 < 2 else 'no'}" for n in range(80)]
CONTENT = "\n".join(["secret_column,other,outcome", *ROWS]).encode()
FILE_NAME = "Größe <b>1.csv"
MISSING_FILE_MESSAGE = "1.csv again to continue"
PASSCODE_ENV = {"ENSEMBLE_PASSCODE": "oak", "ENSEMBLE_WORKERS": "1"}


def get_query(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def locate_main_area(page):
    return page.get_by_test_id("stMain")


def sign_in(page, url):
    page.goto(url)
    page.get_by_label("Class passcode").fill("oak")
    page.get_by_role("button", name="Enter").click()
    wait_for_idle(page)


def upload_table(page):
    upload_file(page, FILE_NAME, CONTENT)
    expect(locate_main_area(page)).to_contain_text("Read 80 rows")
    wait_for_idle(page)


def visit_page(page, name):
    open_menu_page(page, name)
    page.wait_for_url(f"**/{name}*")
    wait_for_idle(page)


def answer_first_question(page):
    page.locator(".st-key-option-0").get_by_role("button").click()
    page.wait_for_url("**progress=**")
    wait_for_idle(page)


def test_reload_keeps_the_upload_and_test_score_only_in_the_same_tab(page, new_page, server):
    page.goto(f"{server}/export?n_estimators=3")
    wait_for_idle(page)
    upload_table(page)
    page.goto(f"{page.url}&sealed=true")
    page.get_by_role("button", name="Evaluate this model on the test set").click()
    expect(locate_main_area(page)).to_contain_text("was evaluated 1 time.")
    page.get_by_role("button", name="Close").click()
    wait_for_idle(page)
    expected_text = locate_main_area(page).inner_text()
    for _ in range(2):
        page.reload()
        wait_for_idle(page)
        assert locate_main_area(page).inner_text() == expected_text

    with page.expect_popup() as popup:  # copies sessionStorage, as "Duplicate tab" does
        page.evaluate("window.open(location.href)")
    other_browser = new_page()
    other_browser.goto(page.url)
    for other_page in (popup.value, other_browser):
        expect(locate_main_area(other_page)).to_contain_text("Upload it to continue")
        assert "secret_column" not in other_page.content()
        assert "1.csv" not in other_page.content()
    visit_page(page, "data")
    expect(locate_main_area(page)).to_contain_text("secret_column")


def test_restart_keeps_the_view_and_progress_and_names_the_missing_file(page):
    options = {"env": PASSCODE_ENV, "base_path": "/trees", "port": find_free_port()}
    with serve_app(**options) as server:
        sign_in(page, f"{server.url}/?start=splits")
        answer_first_question(page)
        page.get_by_role("button", name="Close").click()
        wait_for_idle(page)
        upload_table(page)
        expected_query = get_query(page)
    with serve_app(**options):
        expect(locate_main_area(page)).to_contain_text(MISSING_FILE_MESSAGE)
        assert FILE_NAME in locate_main_area(page).inner_text().replace("\u2060", "")
        visit_page(page, "lessons")
        assert get_query(page) == expected_query
        expect(page.get_by_role("button", name="Continue")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download summary").click()
        lesson_title = load_bundled_lessons()["splits"].title
        assert lesson_title in download.value.path().read_text(encoding="utf-8")

        page.reload()
        expect(locate_main_area(page)).to_contain_text(MISSING_FILE_MESSAGE)
        with page.expect_file_chooser() as chooser:
            locate_main_area(page).get_by_role("button", name="Upload", exact=True).click()
        chooser.value.set_files({"name": FILE_NAME, "mimeType": "text/csv", "buffer": CONTENT})
        expect(locate_main_area(page)).to_contain_text("Read 80 rows")
        wait_for_idle(page)
        assert get_query(page) == expected_query


def test_menu_click_that_starts_a_new_session_keeps_the_view(page):
    env, port = {"ENSEMBLE_WORKERS": "1"}, find_free_port()
    with serve_app(env=env, port=port) as server:
        page.goto(f"{server.url}/?start=splits")
        answer_first_question(page)
        expected_query = get_query(page)
        # Suppress the rerun on reconnection, as if the click had arrived first.
        page.evaluate("() => { window.dispatchEvent = () => true; }")
    app = page.get_by_test_id("stApp")
    expect(app).not_to_have_attribute("data-test-connection-state", "CONNECTED")
    with serve_app(env=env, port=port):
        expect(app).to_have_attribute("data-test-connection-state", "CONNECTED")
        visit_page(page, "votes")
        assert get_query(page) == expected_query


def test_long_disconnection_releases_the_upload_and_keeps_the_view(page):
    with serve_app(env={"ENSEMBLE_AWAY_MINUTES": "0.01", "ENSEMBLE_WORKERS": "1"}) as server:
        relay = WebSocketRelay(page)
        page.goto(f"{server.url}/export?n_estimators=7")
        wait_for_idle(page)
        upload_table(page)
        expected_query = get_query(page)
        with page.expect_download() as download:
            page.get_by_role("button", name="Script").click()
        page.route("**/_stcore/health", lambda route: route.abort())  # blocks reconnection
        relay.disconnect()
        wait_until(page, lambda: page.request.get(download.value.url).status == 404)
        page.unroute("**/_stcore/health")
        expect(locate_main_area(page)).to_contain_text(MISSING_FILE_MESSAGE)
        visit_page(page, "votes")
        assert get_query(page) == expected_query


def test_reload_download_and_failover_work_through_the_proxy(page, tmp_path):
    find_nginx()  # skips before the replicas start if nginx is missing
    with ExitStack() as stack:
        replicas = [stack.enter_context(serve_app(env=PASSCODE_ENV)) for _ in range(2)]
        ports = [*(replica.port for replica in replicas), find_free_port()]
        url = stack.enter_context(run_proxy(tmp_path, ports)).url
        sign_in(page, f"{url}/export?n_estimators=3")
        upload_table(page)
        expected_query = get_query(page)
        page.reload()
        with page.expect_download() as download:
            page.get_by_role("button", name="Script").click()
        assert FILE_NAME in download.value.path().read_text(encoding="utf-8")

        cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
        replicas[ports.index(int(cookies["ensemble_replica"]))].process.terminate()
        expect(locate_main_area(page)).to_contain_text(MISSING_FILE_MESSAGE)
        upload_table(page)
        assert get_query(page) == expected_query
