"""Legibility at a projector's viewport size."""

from itertools import combinations, product

import pytest
from playwright.sync_api import expect

from benchmarks.inputs import generate_csv
from tests.support.browser_steps import compute_gap, get_bounding_boxes, open_with_upload
from tests.support.harness import wait_for_idle


def test_confusion_counts_of_26_classes_are_legible_and_do_not_overlap(page, server):
    url = f"{server}/compare?n_estimators=3"
    open_with_upload(page, url, generate_csv("26 classes").decode().splitlines())
    expect(page.get_by_text("26 classes")).to_be_visible()
    page.get_by_role("radio", name="Mistakes").click()
    count_labels = page.locator(".st-key-large-confusion .textpoint text")
    expect(count_labels.first).to_have_css("font-size", "12px")
    wait_for_idle(page)
    for box, other_box in combinations(get_bounding_boxes(count_labels), 2):
        is_horizontally_separate = (
            box["right"] < other_box["left"] or other_box["right"] < box["left"]
        )
        assert is_horizontally_separate or abs(box["y"] - other_box["y"]) > 14


def test_captions_of_eleven_models_do_not_overlap_their_images(page, server):
    pins = "decision_tree,max_depth:1"
    page.goto(f"{server}/compare?compare_section=boundaries&compare_pins={pins}")
    chart = page.locator(".st-key-boundaries")
    captions = chart.locator(".textpoint text")
    images = chart.locator(".imagelayer image:not(.layer-above *)")  # not the image of rings
    expect(images).to_have_count(11)
    wait_for_idle(page)
    assert (
        min(
            compute_gap(*pair)
            for pair in product(get_bounding_boxes(captions), get_bounding_boxes(images))
        )
        > 2
    )


def test_chart_data_expander_is_visible_without_scrolling(page, server):
    page.goto(server)
    wait_for_idle(page)
    expect(page.locator(".st-key-chart-data summary")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("town_count", [7, 25])
@pytest.mark.parametrize("page_path", ["", "boosting"])
def test_rotated_tick_labels_stay_within_the_chart(page, server, town_count, page_path):
    rows = (f"{chr(65 + n % town_count)}ammerton-on-the-Wold,{n % 2}" for n in range(200))
    open_with_upload(page, f"{server}/{page_path}?model=xgboost&n_estimators=3", ["town,y", *rows])
    expect(page.get_by_text("Read 200 rows")).to_be_visible()
    wait_for_idle(page)
    chart = page.locator(".ee-chart").first
    ticks = get_bounding_boxes(chart.locator(".xtick text, .x3tick text"))
    titles = get_bounding_boxes(chart.locator(".xtitle, .x3title"))
    assert ticks and titles
    assert (
        max(box["bottom"] for box in ticks + titles) <= get_bounding_boxes(chart)[0]["bottom"] + 1
    )
