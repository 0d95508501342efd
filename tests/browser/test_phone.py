"""Content that must be visible on a narrow screen without horizontal scrolling."""

from itertools import combinations, product

import pytest
from playwright.sync_api import expect

from tests.support.browser_steps import compute_gap, get_bounding_boxes, get_center, upload_file
from tests.support.harness import PHONE_VIEWPORT, wait_for_idle

CLASSES = [f"Passed the final examination at the {n} attempt" for n in ("first", "second", "third")]
COLUMNS = [
    f"Average weekly hours of {activity} in the last year"
    for activity in ("sleep", "study", "work")
]
ROWS = [f"{n % 7},{n % 11},{n},{CLASSES[n // 20]}" for n in range(60)]
LONG_NAMES_CSV = "\n".join([",".join([*COLUMNS, "outcome"]), *ROWS]).encode()


def is_within_viewport_width(element):
    box = element.bounding_box()
    return box["x"] >= 0 and box["x"] + box["width"] <= PHONE_VIEWPORT["width"] - 16


@pytest.fixture
def open_long_names(page, server):
    def open_section(path, section):
        page.goto(f"{server}/{path}?data=upload&n_estimators=3")
        upload_file(page, "long.csv", LONG_NAMES_CSV)
        page.get_by_role("radio", name=section).click()
        wait_for_idle(page)
        page.get_by_test_id("stSidebar").hover()
        page.get_by_test_id("stSidebarCollapseButton").locator("button").click()
        page.set_viewport_size(PHONE_VIEWPORT)
        wait_for_idle(page)

    return open_section


def test_tree_diagram_is_initially_centered_on_its_root(page, server):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(f"{server}/tree?data=digits&n_estimators=6")
    for tree_number in range(1, 7):
        page.get_by_role("spinbutton", name="Tree", exact=True).fill(str(tree_number))
        page.keyboard.press("Enter")
        page.get_by_role("heading", name=f"Tree {tree_number} of").wait_for()
        wait_for_idle(page)
        root = page.locator(".st-key-tree-diagram .bars path").first.bounding_box()
        assert root["x"] + root["width"] / 2 == pytest.approx(PHONE_VIEWPORT["width"] / 2, abs=10)


def test_four_boosting_panels_fit_the_phone_width(phone, server):
    phone.goto(f"{server}/boosting?model=adaboost&n_estimators=3")
    panel_elements = phone.locator(".annotation-text, .nsewdrag")
    expect(panel_elements).to_have_count(8)
    wait_for_idle(phone)
    assert all(map(is_within_viewport_width, panel_elements.all()))


def test_model_boundaries_fit_the_phone_width(phone, server):
    phone.goto(f"{server}/compare?compare_section=boundaries")
    captions = phone.locator(".st-key-stacked-boundaries .textpoint text")
    expect(captions).to_have_count(10)
    wait_for_idle(phone)
    assert all(map(is_within_viewport_width, captions.all()))


@pytest.mark.parametrize(
    ("relative_url", "panel_count"),
    [
        ("variance?variance_section=edit", 6),
        ("variance?variance_section=resample&data=concrete", 8),
        ("bagging?bagging_section=methods", 5),
    ],
)
def test_panels_and_captions_fit_the_phone_width(phone, server, relative_url, panel_count):
    phone.goto(f"{server}/{relative_url}&n_estimators=3")
    chart = phone.locator(".ee-chart").first
    images, captions = chart.locator("image"), chart.locator(".annotation-text, .textpoint text")
    expect(images).to_have_count(panel_count)
    expect(captions).to_have_count(panel_count)
    wait_for_idle(phone)
    assert all(map(is_within_viewport_width, images.or_(captions).all()))
    assert min(box["width"] for box in get_bounding_boxes(images)) > 120
    assert min(compute_gap(*pair) for pair in combinations(get_bounding_boxes(captions), 2)) > 0


def test_shap_values_do_not_overlap_untruncated_category_labels(phone, server):
    statuses = "Married-civ-spouse", "Married-AF-spouse", "Married-spouse-absent"
    rows = (f"{statuses[n % 3]},{n % 7},{'yes' if n % 3 else 'no'}" for n in range(60))
    phone.goto(f"{server}/explain?data=upload&n_estimators=3")
    upload_file(phone, "adults.csv", "\n".join(["status,age,rich", *rows]).encode())
    phone.get_by_role("radio", name="Why this prediction").click()
    chart = phone.locator(".st-key-contributions")
    labels, value_labels = chart.locator(".ytick text"), chart.locator(".bartext")
    expect(value_labels).to_have_count(2)
    wait_for_idle(phone)
    assert labels.first.text_content().removeprefix("status= ") in statuses
    assert (
        min(
            compute_gap(*pair)
            for pair in product(get_bounding_boxes(labels), get_bounding_boxes(value_labels))
        )
        > 0
    )


def test_long_y_axis_categories_do_not_clip_the_x_axis_title(phone, server):
    rows = (f"{n % 7},{CLASSES[n % 3]},{'yes' if n % 3 else 'no'}" for n in range(60))
    phone.goto(f"{server}/?data=upload&n_estimators=3")
    upload_file(phone, "long.csv", "\n".join([f"{COLUMNS[0]},exam,hired", *rows]).encode())
    chart = phone.locator(".ee-chart").first
    expect(chart.locator(".ytitle")).to_have_text("exam")
    wait_for_idle(phone)
    assert (
        get_bounding_boxes(chart.locator(".xtitle"))[0]["right"]
        <= get_bounding_boxes(chart)[0]["right"]
    )


def test_swipe_over_a_plot_scrolls_and_each_tap_selects(phone, server):
    phone.goto(f"{server}/tree?model=decision_tree")
    boxes = phone.locator(".st-key-tree-diagram .trace.bars").first.locator("path")
    boxes.first.wait_for()
    wait_for_idle(phone)
    (x, y), devtools = get_center(boxes.first), phone.context.new_cdp_session(phone)
    for step, event_type in enumerate(["touchStart", *["touchMove"] * 8, "touchEnd"]):
        points = [{"x": x, "y": y - 10 * step}] * (event_type != "touchEnd")
        devtools.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})
        phone.wait_for_timeout(50)
    wait_for_idle(phone)
    assert get_center(boxes.first)[1] < y - 40
    assert "node=" not in phone.url
    for box, is_root in (
        (next(filter(is_within_viewport_width, boxes.all()[1:])), False),
        (boxes.first, True),
    ):
        phone.touchscreen.tap(*get_center(box))
        expect(phone.get_by_role("heading", name="Node 0:")).to_have_count(int(is_root))
        wait_for_idle(phone)


def test_lesson_buttons_are_spaced_for_touch_input(phone, server):
    phone.goto(f"{server}/?start=splits")
    buttons = [phone.get_by_role("button", name=name, exact=True) for name in ("Reset", "Close")]
    expect(buttons[1]).to_be_visible()
    wait_for_idle(phone)
    reset, close = map(get_center, buttons)
    assert close[0] - reset[0] > 60 and close[1] == reset[1]


def test_second_column_of_boosting_panels_starts_within_a_narrow_window(page, server):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(f"{server}/boosting?n_estimators=3")
    caption = page.locator(".st-key-rounds .annotation-text").nth(1)
    caption.wait_for()
    wait_for_idle(page)
    assert caption.bounding_box()["x"] < PHONE_VIEWPORT["width"] - 40


def test_long_shap_axis_title_is_not_clipped(page, open_long_names):
    open_long_names("explain", "Why this prediction")
    assert is_within_viewport_width(page.locator(".st-key-contributions .xtitle"))


def test_confusion_matrix_keeps_its_width_with_long_class_names(page, open_long_names):
    open_long_names("compare", "Mistakes")
    assert page.locator(".st-key-confusion .nsewdrag").bounding_box()["width"] > 190


def test_prediction_column_of_the_rules_table_fits_the_viewport(page, open_long_names):
    open_long_names("tree", "Rules")
    assert is_within_viewport_width(page.locator(".st-key-rules th").last)
