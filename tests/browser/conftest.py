from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.harness import (
    PHONE_DEVICE,
    PROJECTOR_VIEWPORT,
    find_chromium,
    launch_chromium,
    serve_app,
)
from tests.support.requirements import require_or_skip

TIMEOUT_MS = 60_000
expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="session")
def browser():
    require_or_skip(find_chromium(), "Chromium on the PATH, or Chrome's path in ENSEMBLE_BROWSER")
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture(scope="session")
def server(browser):
    """The base URL of a dashboard that all tests share."""
    with serve_app() as shared_server:
        yield shared_server.url


@pytest.fixture
def fresh_server(browser):
    """The base URL of a dashboard that has served no session."""
    with serve_app() as new_server:
        yield new_server.url


@pytest.fixture
def new_page(browser):
    """A factory of pages, each in its own browser context, so that they share no cookies."""
    with ExitStack() as stack:

        def open_page():
            context = stack.enter_context(browser.new_context(viewport=PROJECTOR_VIEWPORT))
            context.set_default_timeout(TIMEOUT_MS)
            return context.new_page()

        yield open_page


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def phone(browser):
    """A page with a phone's viewport, user agent and touch input."""
    with browser.new_context(**PHONE_DEVICE) as context:
        context.set_default_timeout(TIMEOUT_MS)
        yield context.new_page()
