"""Charts that follow a dragged slider or the pointer, in a real browser."""

import re
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser_steps import locate_in_plot, wait_until
from tests.support.harness import wait_for_idle
from tests.support.slider_steps import drag_thumb, get_displayed_value, locate_position

PLANE_HEADING = '[data-output="plane-heading"]'


def open_url(page, url):
    page.goto(url)
    wait_for_idle(page)


def capture_outputs(page, chart_key):
    """Return the text of every live output, and the pixels of one chart."""
    wait_for_idle(page)
    texts = page.locator('[data-testid="stAppViewContainer"] [data-output]').all_inner_texts()
    screenshot = page.locator(f".st-key-{chart_key} .js-plotly-plot").screenshot()
    return texts, np.asarray(Image.open(BytesIO(screenshot)).convert("RGB"), int)


def count_history_entries(page):
    return page.evaluate("history.length")


def click_toolbar(page, chart_key, name):
    page.locator(f".st-key-{chart_key}").get_by_role("button", name=name).press("Enter")


@pytest.mark.parametrize(
    ("path", "label", "position", "chart_key", "expected_text"),
    [
        ("/?n_estimators=60", "Number of trees", 20, "plane", "{} trees"),
        ("/?data=heart&n_estimators=10", "Max depth", 2, "plane", "depth up to {}"),
        ("/?n_estimators=60", "Number of trees", 30, "growth", "{} trees"),
        ("/votes?n_estimators=60", "Number of trees", 20, "votes", "of {}. A tile"),
        ("/boosting?n_estimators=12", "Round", 9, "rounds", "round {}"),
        ("/tree?tree_section=split", "Drag the threshold", 2, "threshold-gains", "≤ {}gain"),
        ("/compare?compare_section=thresholds", "Threshold", 0.13, "roc", "threshold of {}"),
    ],
)
def test_dragged_frame_equals_a_fresh_page_and_release_adds_one_history_entry(
    server, page, new_page, path, label, position, chart_key, expected_text
):
    open_url(page, server + path)
    initial_url, entry_count = page.url, count_history_entries(page)
    value = drag_thumb(page, label, position)
    expect(page.get_by_test_id("stMain")).to_contain_text(
        expected_text.format(value.rstrip("0") if "." in value else value)
    )
    texts, pixels = capture_outputs(page, chart_key)
    assert page.url == initial_url

    page.mouse.up()
    expect(page).not_to_have_url(initial_url)
    wait_for_idle(page)
    assert count_history_entries(page) == entry_count + 1
    fresh_page = new_page()
    open_url(fresh_page, page.url)
    expected_texts, expected_pixels = capture_outputs(fresh_page, chart_key)
    assert texts == expected_texts
    assert (np.abs(pixels - expected_pixels).max(axis=2) > 40).mean() < 0.002


def test_held_arrow_key_moves_the_chart_and_its_release_reruns_once(server, page):
    open_url(page, f"{server}/?n_estimators=20")
    entry_count = count_history_entries(page)
    page.get_by_role("slider", name="Number of trees").focus()
    for _ in range(5):
        page.keyboard.down("ArrowLeft")
    expect(page.locator(PLANE_HEADING)).to_contain_text("15 trees")
    assert page.url.endswith("n_estimators=20")
    page.keyboard.up("ArrowLeft")
    page.wait_for_url("**n_estimators=15")
    wait_for_idle(page)
    assert count_history_entries(page) == entry_count + 1
    page.go_back()
    expect(page.locator(PLANE_HEADING)).to_contain_text("20 trees")


def test_touch_drag_moves_the_chart_beside_the_slider(server, phone):
    open_url(phone, server)
    expect(phone.locator(".st-key-control-max_depth")).to_be_in_viewport()
    expect(phone.locator(".st-key-plane .nsewdrag")).to_be_in_viewport(ratio=1)
    devtools = phone.context.new_cdp_session(phone)
    for event_type, position in (("touchStart", None), ("touchMove", 50), ("touchMove", 20)):
        x, y = locate_position(phone, "Number of trees", position)
        event = {"type": event_type, "touchPoints": [{"x": x, "y": y}]}
        devtools.send("Input.dispatchTouchEvent", event)
    wait_until(phone, lambda: int(get_displayed_value(phone, "Number of trees")) < 35)
    tree_count = get_displayed_value(phone, "Number of trees")
    expect(phone.locator(PLANE_HEADING)).to_contain_text(f", {tree_count} trees")
    assert "n_estimators" not in phone.url
    devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    phone.wait_for_url(f"**n_estimators={tree_count}")


def test_unfitted_value_keeps_the_picture_and_marks_it_as_pending(server, page):
    open_url(page, f"{server}/?n_estimators=10")
    page.route("**/_frame?*", lambda route: route.fulfill(status=202))
    depth = drag_thumb(page, "Max depth", 2)
    expect(page.locator("body.ee-pending")).to_have_count(1)
    expect(page.locator(PLANE_HEADING)).to_contain_text("any depth")
    page.unroute_all(behavior="wait")
    expect(page.locator(PLANE_HEADING)).to_contain_text(f"depth up to {depth}")
    expect(page.locator("body.ee-pending")).to_have_count(0)


def test_play_moves_the_slider_and_pause_keeps_its_value(server, page):
    open_url(page, f"{server}/?n_estimators=500")
    page.get_by_role("button", name="Play").click()
    pause_after_first_step = """() => {
      const heading = document.querySelector('[data-output=plane-heading]');
      const isMoved = !heading.innerText.includes('500');
      if (isMoved) document.querySelector('.ee-play').click();
      return isMoved;
    }"""
    page.wait_for_function(pause_after_first_step)
    tree_count = get_displayed_value(page, "Number of trees")
    assert int(tree_count) < 500
    page.wait_for_url(f"**n_estimators={tree_count}")
    expect(page.locator(PLANE_HEADING)).to_contain_text(f", {tree_count} tree")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_votes_follow_the_pointer_and_a_click_pins_the_point(server, page):
    open_url(page, f"{server}/votes?n_estimators=20")
    summary = page.locator('[data-output="summary"]')
    page.mouse.move(*locate_in_plot(page, "plane", 0.1, 0.1))
    expect(summary).to_contain_text("your pointsetosa")
    page.mouse.move(0, 0)
    expect(summary).to_contain_text("Prediction for row")
    page.mouse.move(*locate_in_plot(page, "plane", 0.97, 0.1))
    expect(summary).to_contain_text("your pointvirginica")
    hovered_text = summary.inner_text()
    page.mouse.down()
    page.mouse.up()
    page.wait_for_url("**point=*")
    page.mouse.move(0, 0)
    wait_for_idle(page)
    assert summary.inner_text() == hovered_text


def test_hovered_vote_tile_shows_its_tree_until_the_pointer_leaves(server, page):
    open_url(page, f"{server}/votes?n_estimators=20")
    page.mouse.move(*locate_in_plot(page, "votes", 0.25, 0.25), steps=3)
    expect(page.locator(PLANE_HEADING)).to_contain_text("Tree 3 of 20 alone")
    page.mouse.move(0, 0)
    expect(page.locator(PLANE_HEADING)).to_contain_text("Random forest, 20 trees")


def test_rerun_updates_a_category_axis_chart_in_place(server, page):
    open_url(page, f"{server}/?data=heart&x=ChestPainType&n_estimators=5")
    marker = page.locator(".st-key-plane .scatterlayer .point").first.element_handle()
    page.get_by_role("slider", name="Max depth").press("Home")
    page.wait_for_url("**max_depth=1")
    wait_for_idle(page)
    expect(page.locator(PLANE_HEADING)).to_contain_text("depth up to 1")
    assert marker.evaluate("element => element.isConnected")


def test_chart_downloads_with_its_title_and_legend(server, page):
    open_url(page, f"{server}/?n_estimators=5")
    with page.expect_download() as svg_download:
        click_toolbar(page, "plane", "Download as SVG")
    texts = set(ElementTree.parse(svg_download.value.path()).getroot().itertext())
    assert {"Random forest, 5 trees, any depth: predicted species", "setosa", "mistake"} <= texts
    with page.expect_download() as png_download:
        click_toolbar(page, "gallery", "Download as PNG")
    assert png_download.value.suggested_filename == "regions_of_individual_trees.png"
    assert Image.open(png_download.value.path()).width >= 2700


def test_present_mode_is_in_the_link_and_shows_one_chart_with_its_sliders(server, page):
    page.set_viewport_size({"width": 1920, "height": 1080})
    open_url(page, server)
    assert page.locator(".st-key-plane .js-plotly-plot").bounding_box()["height"] > 700
    click_toolbar(page, "plane", "Present this chart")
    page.wait_for_url("**present=plane")
    open_url(page, page.url)
    expect(page.locator(".js-plotly-plot:visible")).to_have_count(1)
    assert page.locator(".st-key-plane .nsewdrag").bounding_box()["width"] > 1600
    tree_count = drag_thumb(page, "Number of trees", 20)
    expect(page.locator(PLANE_HEADING)).to_contain_text(f", {tree_count} trees")
    page.mouse.up()
    page.wait_for_url("**n_estimators=*")
    wait_for_idle(page)
    page.get_by_role("button", name="Exit").click()
    expect(page).not_to_have_url(re.compile("present"))
    expect(page.locator(".js-plotly-plot:visible")).to_have_count(3)
