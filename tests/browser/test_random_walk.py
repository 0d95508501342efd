"""Seeded random actions in a real browser, which retains the state of removed widgets."""

import os
import random
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from ensemble_core.datasets.catalog import get_datasets
from ensemble_core.lessons.library import load_bundled_lessons
from ensemble_core.training.families import FAMILIES
from pages.state.model_settings import MODEL_PARAMS
from pages.widgets.navigation import PAGES
from tests.support.browser_steps import open_menu_page, upload_file
from tests.support.harness import wait_for_idle
from tests.support.model_buttons import MODEL_BUTTON_LABEL

SAMPLE_PATHS = sorted((Path(__file__).parent.parent / "samples").glob("*.csv"))
SEEDS = [int(seed) for seed in os.environ.get("WALK_SEEDS", "0 1").split()]
STEP_COUNT = 20
MAIN_SELECTOR = "[data-testid=stMain]"
APP_SELECTOR = f":is({MAIN_SELECTOR}, [data-testid=stSidebar])"


def pick_random_element(page, rng, selector):
    elements = page.locator(selector).filter(visible=True)
    return elements.nth(rng.randrange(count)) if (count := elements.count()) else None


def click_random_element(page, rng, selector):
    if target := pick_random_element(page, rng, selector):
        label = target.inner_text()
        target.dispatch_event("click")
        return label
    return None


def select_random_option(page, rng):
    if box := pick_random_element(page, rng, f"{APP_SELECTOR} [role=combobox]:enabled"):
        label = box.get_attribute("aria-label")
        box.press("ArrowDown")
        page.wait_for_timeout(200)
        option_label = click_random_element(page, rng, "[role=option]:not(:has-text('digits'))")
        page.keyboard.press("Escape")
        return label, option_label
    return None


def move_random_slider(page, rng):
    if slider := pick_random_element(page, rng, f"{APP_SELECTOR} input[type=range]:enabled"):
        slider.press(rng.choice(["ArrowLeft", "ArrowRight", "Home"]))
        return slider.get_attribute("aria-label")
    return None


def click_random_chart(page, rng):
    if plot := pick_random_element(page, rng, ".js-plotly-plot .nsewdrag"):
        plot.scroll_into_view_if_needed()
        box = plot.bounding_box()
        page.mouse.move(
            box["x"] + rng.random() * box["width"], box["y"] + rng.random() * box["height"]
        )
        page.wait_for_timeout(200)
        page.mouse.down()
        page.mouse.up()


def upload_random_sample(page, rng):
    sample = rng.choice(SAMPLE_PATHS)
    upload_file(page, sample.name, sample.read_bytes())
    page.wait_for_timeout(500)
    return sample.name


# {action name: (sampling weight, function)}
ACTIONS = {
    "menu": (3, lambda page, rng: open_menu_page(page, rng.choice(PAGES))),
    "button": (
        6,
        lambda page, rng: click_random_element(
            page, rng, f"{MAIN_SELECTOR} .stButton button:enabled"
        ),
    ),
    "section": (
        3,
        lambda page, rng: click_random_element(page, rng, f"{APP_SELECTOR} [role=radio]:enabled"),
    ),
    "toggle": (
        1,
        lambda page, rng: click_random_element(
            page, rng, f"{APP_SELECTOR} .stCheckbox input:enabled"
        ),
    ),
    "expander": (2, lambda page, rng: click_random_element(page, rng, f"{APP_SELECTOR} summary")),
    "select": (3, select_random_option),
    "slider": (1, move_random_slider),
    "chart": (3, click_random_chart),
    "upload": (1.5, upload_random_sample),
}


def get_query_params(page):
    query_params = dict(parse_qsl(urlsplit(page.url).query))
    return {name: text for name, text in query_params.items() if name != "progress"}


def assert_params_are_preserved(action, label, params_before, params_after):
    changed_names = {name for name, _ in params_before.items() ^ params_after.items()}
    if action in ("menu", "expander"):
        assert not changed_names
    elif action == "button" and not MODEL_BUTTON_LABEL.search(label or ""):
        assert changed_names.isdisjoint(MODEL_PARAMS) or "lesson" in params_before | params_after


def assert_no_stale_widgets(page):
    assert page.get_by_test_id("stException").all_inner_texts() == []
    expected_url = page.url
    query_params = get_query_params(page)
    expected_values = {"Model": FAMILIES[query_params.get("model", "random_forest")].label}
    if dataset := get_datasets().get(query_params.get("data", "iris")):
        expected_values["Data set"] = dataset.label
    for label, expected in expected_values.items():
        for box in page.get_by_role("combobox", name=label, exact=True).all():
            assert box.input_value() == expected
    page.keyboard.press("Escape")
    click_random_element(
        page, random.Random(0), ".st-key-link summary"
    )  # a rerun that must change nothing
    wait_for_idle(page)
    assert page.url == expected_url


@pytest.mark.parametrize("seed", SEEDS)
def test_random_actions_keep_widgets_and_url_consistent(page, server, seed):
    rng = random.Random(seed)
    lesson = f"&start={rng.choice(list(load_bundled_lessons()))}" if seed % 2 else ""
    page.goto(f"{server}/?n_estimators=6{lesson}")
    wait_for_idle(page)
    weights = [weight for weight, _ in ACTIONS.values()]
    for name in ["upload", *rng.choices(list(ACTIONS), weights, k=STEP_COUNT)]:
        params_before = get_query_params(page)
        label = ACTIONS[name][1](page, rng)
        print(name, label, end=" ")  # reported if the test fails
        page.wait_for_timeout(300)
        wait_for_idle(page)
        print(page.url)
        assert_params_are_preserved(name, label, params_before, get_query_params(page))
        assert_no_stale_widgets(page)
