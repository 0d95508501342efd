"""Cumulative layout shift stays low during a page load and during a slider's rerun."""

import pytest
from playwright.sync_api import expect

from pages.widgets.navigation import HOME_PAGE, PAGES
from tests.support.harness import wait_for_idle

OBSERVE_LAYOUT_SHIFT = """() => {
  window.layoutShift = 0;
  new PerformanceObserver(list => list.getEntries().forEach(e => window.layoutShift += e.value))
    .observe({type: "layout-shift"});
}"""


@pytest.mark.parametrize("name", PAGES)
def test_first_load_has_little_layout_shift(page, server, name):
    page.add_init_script(f"({OBSERVE_LAYOUT_SHIFT})()")
    page.goto(server if name == HOME_PAGE else f"{server}/{name}")
    wait_for_idle(page)
    expect(page.get_by_test_id("stMain").get_by_role("heading", level=2).first).to_be_visible()
    assert page.evaluate("window.layoutShift") < 0.1


def test_first_load_shows_a_loading_message_until_widgets_render(page, server):
    pending_routes = []
    page.route("**/Selectbox.*.js", lambda route: pending_routes.append(route))
    with page.expect_request("**/Selectbox.*.js"):
        page.goto(f"{server}/lessons")
    main = page.get_by_test_id("stMainBlockContainer")
    expect(main).to_have_css("content", '"Loading…"', pseudo="before")
    pending_routes[0].continue_()
    expect(main.get_by_role("button", name="Start").first).to_be_visible()
    expect(main).to_have_css("content", "none", pseudo="before")


def test_compare_page_does_not_shift_during_a_short_experiment(page, server):
    page.goto(f"{server}/compare?n_estimators=5&max_depth=2&compare_repeats=3")
    expect(page.get_by_role("button", name="Pin the sidebar")).to_be_visible()
    wait_for_idle(page)
    page.evaluate(OBSERVE_LAYOUT_SHIFT)
    page.get_by_role("slider", name="Max depth").press("ArrowRight")
    page.wait_for_url(lambda url: "max_depth=3" in url)
    wait_for_idle(page)
    assert page.evaluate("window.layoutShift") < 0.02


def test_long_experiment_shows_progress_in_a_fixed_overlay(page, server):
    page.goto(f"{server}/compare?data=concrete&n_estimators=400")
    stop_button = page.get_by_test_id("stMain").get_by_role("button", name="Stop")
    expect(page.locator(".st-key-running-scores")).to_have_css("position", "fixed")
    expect(stop_button).to_be_in_viewport()
    stop_button.click()
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_visible()


def test_pin_button_does_not_shift_during_a_long_experiment(page, server):
    page.goto(f"{server}/compare?data=concrete&n_estimators=300&compare_repeats=5&max_depth=20")
    expect(page.get_by_text("Verdict on")).to_be_visible()
    wait_for_idle(page)
    page.evaluate(OBSERVE_LAYOUT_SHIFT)
    page.get_by_role("slider", name="Max depth").press("Home")
    page.wait_for_url(lambda url: "max_depth=1&" in url + "&")
    wait_for_idle(page)
    assert page.evaluate("window.layoutShift") < 0.02
