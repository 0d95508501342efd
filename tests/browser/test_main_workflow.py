"""The main workflow in a real browser: set parameters, select a point, zoom and upload."""

import re

import pandas as pd
from playwright.sync_api import expect
from sklearn.ensemble import RandomForestClassifier

import ensemble_core as ec
from tests.support.browser_steps import locate_in_plot, open_menu_page, open_with_upload
from tests.support.harness import wait_for_idle

SEPAL_FEATURES = ["sepal length (cm)", "sepal width (cm)"]
BOUNDARY_IMAGE = ".st-key-plane image"  # the first is the regions, and the last the rings
RECORD_BOUNDARY_IMAGES = """selector => {
  window.boundaryImages = new Set();
  new MutationObserver(() => boundaryImages.add(document.querySelector(selector).href.baseVal))
    .observe(document.querySelector(".st-key-plane"), {subtree: true, attributes: true});
}"""


def convert_to_pixels(page, x, y):
    """Convert the data coordinates `x` and `y` to viewport pixels."""
    plot = page.locator(".st-key-plane .js-plotly-plot")
    (x_min, x_max), (y_min, y_max) = plot.evaluate(
        "p => [p.layout.xaxis.range, p.layout.yaxis.range]"
    )
    fractions = (x - x_min) / (x_max - x_min), (y_max - y) / (y_max - y_min)
    return locate_in_plot(page, "plane", *fractions)


def click_plane(page, x, y):
    page.mouse.click(*convert_to_pixels(page, x, y))


def test_slider_updates_the_boundary_image_and_the_url(page, server):
    page.goto(server)
    wait_for_idle(page)
    initial_image = page.locator(BOUNDARY_IMAGE).first.get_attribute("href")
    page.get_by_role("slider", name="Max depth").press("Home")
    expect(page.get_by_role("heading", name="100 trees, depth up to 1:")).to_be_visible()
    expect(page.locator(BOUNDARY_IMAGE).first).not_to_have_attribute("href", initial_image)
    expect(page).to_have_url(re.compile("max_depth=1$"))
    open_menu_page(page, "votes")
    expect(page).to_have_url(re.compile(r"/votes\?max_depth=1$"))
    page.reload()
    expect(page.get_by_role("heading", name="100 trees, depth up to 1:")).to_be_visible()


def test_votes_for_a_clicked_point_match_scikit_learn(page, server):
    page.goto(server)
    wait_for_idle(page)
    click_plane(page, 7.4, 2.2)
    page.get_by_role("button", name="See the votes on your point").click()
    expect(page.get_by_role("heading", name="Every tree's vote")).to_be_visible()
    wait_for_idle(page)
    point = [float(cell) for cell in page.locator(".ee-figures dd").all_inner_texts()[1:]]
    assert abs(point[0] - 7.4) < 0.1 and abs(point[1] - 2.2) < 0.1

    train = ec.make_problem(ec.load_dataset("iris"), "species").train
    forest = RandomForestClassifier(random_state=0).fit(train[SEPAL_FEATURES], train.species)
    row = pd.DataFrame([point], columns=SEPAL_FEATURES)
    predicted_class, votes, _, probability = page.locator(".ee-marked td").all_inner_texts()
    assert (predicted_class, probability) == (
        forest.predict(row)[0],
        f"{forest.predict_proba(row).max():.4f}",
    )
    tree_predictions = [
        forest.classes_[int(tree.predict([point])[0])] for tree in forest.estimators_
    ]
    assert votes.startswith(f"{tree_predictions.count(predicted_class)} ")


def test_click_on_a_point_selects_its_row(page, server):
    page.goto(f"{server}/votes")
    wait_for_idle(page)
    click_plane(page, 5.7, 4.4)
    expect(page.get_by_text("Prediction for row 16")).to_be_visible()


def test_box_selection_zooms_and_the_zoom_survives_a_slider_change(page, server):
    page.goto(server)
    wait_for_idle(page)
    page.mouse.move(*convert_to_pixels(page, 5.5, 3.4))
    page.mouse.down()
    page.mouse.move(*convert_to_pixels(page, 6.5, 2.6), steps=5)
    page.mouse.up()
    expect(page.get_by_role("button", name="Zoom out")).to_be_visible()
    page.get_by_role("slider", name="Max depth").press("Home")
    expect(page.get_by_role("heading", name="depth up to 1:")).to_be_visible()
    wait_for_idle(page)
    x_min, x_max = page.locator(".st-key-plane .js-plotly-plot").evaluate(
        "p => p.layout.xaxis.range"
    )
    assert 5.3 < x_min < 5.55 and 6.45 < x_max < 6.7


def test_play_draws_each_step_without_a_rerun_and_ends_on_the_initial_image(page, server):
    sent_frames = []
    page.on(
        "websocket", lambda socket: socket.on("framesent", lambda frame: sent_frames.append(frame))
    )
    page.goto(f"{server}/?n_estimators=5")
    wait_for_idle(page)
    final_image, frame_count = (
        page.locator(BOUNDARY_IMAGE).first.get_attribute("href"),
        len(sent_frames),
    )
    page.evaluate(RECORD_BOUNDARY_IMAGES, BOUNDARY_IMAGE)
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("boundaryImages.size >= 4")  # 1, 2, 3 and 5 trees
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    wait_for_idle(page)
    expect(page.locator(BOUNDARY_IMAGE).first).to_have_attribute("href", final_image)
    assert len(sent_frames) <= frame_count + 1  # the release at the end


def test_upload_with_categories_and_missing_values_is_fitted(page, server):
    rows = [
        f"{i % 17 or ''},{'tea' if i % 3 else 'coffee'},{'yes' if i % 3 else 'no'}"
        for i in range(60)
    ]
    open_with_upload(page, server, ["hours,drink,slept", *rows])
    expect(page.get_by_role("heading", name="predicted slept")).to_be_visible()
    expect(page.locator(".ee-figures")).to_contain_text("Validation accuracy1.0000")


def test_controls_keep_their_values_across_pages(page, server):
    page.goto(f"{server}/votes?n_estimators=9&row=12")
    wait_for_idle(page)
    page.get_by_label("Open tree").fill("7")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Tree 7 of 9")).to_be_visible()
    expect(page.get_by_label("Row", exact=True)).to_have_value("12")
    open_menu_page(page, "bagging")
    expect(page.get_by_role("heading", name="regions of tree 7")).to_be_visible()
    expect(page.get_by_label("Tree", exact=True)).to_have_value("7")
    expect(page.get_by_label("Row", exact=True)).to_have_value("12")


def test_deep_link_renders_as_the_first_request_to_a_server(page, fresh_server):
    page.goto(f"{fresh_server}/votes?data=heart&model=bagging&n_estimators=7&row=3")
    expect(page.get_by_role("heading", name="Bagging, 7 trees")).to_be_visible()
    expect(page.get_by_text("Prediction for row 3")).to_be_visible()
