import re

from playwright.sync_api import expect

from ensemble_core.datasets.drawn_points import GRID_SIZE, serialize_sketch
from ensemble_core.lessons.library import load_bundled_lessons
from tests.support.browser_steps import WebSocketRelay, locate_in_plot, open_menu_page
from tests.support.harness import wait_for_idle


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    wait_for_idle(page)


def press_depth_slider_key(page, key, press_count):
    for _ in range(press_count):
        page.locator(".st-key-control-max_depth").get_by_role("slider").press(key)
        wait_for_idle(page)


def click_plane(page, x, y):
    """Click at fractions `x` and `y` of the plot's width and height, from its top left."""
    page.mouse.click(*locate_in_plot(page, "plane", x, y))
    wait_for_idle(page)


def test_first_lesson_can_be_completed(server, page):
    lesson, panel = load_bundled_lessons()["splits"], page.locator(".st-key-lesson")
    page.goto(server)
    link = page.get_by_role("link", name="Start lesson 1")
    expect(link).to_be_in_viewport()
    link.click()
    for step in lesson.steps:
        click_button(page, step.answer)
        expect(panel).to_contain_text("Now try it.")
        if depth := step.change.get("max_depth"):
            press_depth_slider_key(page, "ArrowRight", depth - step.settings["max_depth"])
            expect(page).to_have_url(re.compile(f"max_depth={depth}(&|$)"))
        else:
            click_button(page, "Do it for me")
        expect(panel).to_contain_text(f"Right: “{step.answer}”")
        expect(page.locator(".js-plotly-plot").first).to_be_in_viewport(ratio=0.75)
        click_button(page, "Next")
    page.reload()
    for question in lesson.questions:
        click_button(page, question.answer)
        click_button(page, "Next")
    press_depth_slider_key(page, "End", 1)
    expect(panel).to_contain_text("Goal met.")
    press_depth_slider_key(page, "Home", 1)
    press_depth_slider_key(page, "ArrowRight", 2)
    expect(panel).to_contain_text("Challenge passed.")
    click_button(page, "Finish")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download summary").click()
    summary = download.value.path().read_text(encoding="utf-8")
    assert f"{lesson.title}: Finished; 7 of 7 answers right" in summary


def test_copied_link_opens_the_same_view_in_another_browser(server, new_page):
    teacher, student = new_page(), new_page()
    teacher.context.grant_permissions(["clipboard-read", "clipboard-write"])
    teacher.goto(f"{server}/?data=penguins&model=xgboost&n_estimators=7&x=body_mass_g")
    wait_for_idle(teacher)
    click_plane(teacher, 0.9, 0.9)
    click_button(teacher, "See the votes on your point")
    teacher.get_by_text("Copy link").click()
    teacher.locator(".st-key-link [data-testid=stCode] button").click()
    link = teacher.evaluate("navigator.clipboard.readText()")
    assert link.startswith(f"{server}/votes?") and "learning_rate=0.3" in link
    student.goto(link)
    wait_for_idle(student)
    expect(student.get_by_text("Prediction for your point")).to_be_visible()
    expect(student.get_by_test_id("stAlert")).to_have_count(0)
    assert (
        student.get_by_test_id("stMain").inner_text()
        == teacher.get_by_test_id("stMain").inner_text()
    )


def test_clicks_add_and_remove_drawn_points(server, page):
    page.goto(f"{server}/?data=drawn&drawn=A00B11&pen=C&n_estimators=5")
    wait_for_idle(page)
    relative_position = 30.55 / 40, 1 - 20.55 / 40
    for expected in ("A00B11Cuk&", "A00B11&", "A00B11Cuk&"):
        click_plane(page, *relative_position)
        assert f"drawn={expected}" in page.url + "&"


def test_clicks_during_a_rerender_add_points_of_the_class_selected_at_click_time(server, page):
    relay = WebSocketRelay(page)
    page.goto(f"{server}/?data=drawn&n_estimators=5")
    wait_for_idle(page)
    box = page.locator(".js-plotly-plot .nsewdrag").first.bounding_box()
    click_button(page, "Clear")
    expect(page.get_by_role("heading", name="no model yet")).to_be_visible()
    expect(page.locator(".st-key-plane .nsewdrag").first).to_be_visible()
    expected = {}

    def draw_points(class_label, y):
        page.get_by_role("radio", name=f"Draw {class_label}").click()
        for x in range(3, 40, 5):
            left, top = (x + 0.5) / GRID_SIZE, 1 - (y + 0.5) / GRID_SIZE
            page.mouse.click(box["x"] + left * box["width"], box["y"] + top * box["height"])
            expected[x, y] = class_label

    relay.pause()  # no click is acknowledged
    draw_points("A", 5)
    draw_points("B", 15)
    relay.resume()
    draw_points("C", 25)  # while the chart is being rebuilt
    expect(page).to_have_url(re.compile(f"drawn={serialize_sketch(expected)}(&|$)"))
    wait_for_idle(page)
    assert f"drawn={serialize_sketch(expected)}&" in page.url + "&"


def test_start_again_erases_answers_only_after_confirmation(server, page):
    page.goto(f"{server}/?start=splits")
    click_button(page, load_bundled_lessons()["splits"].steps[0].answer)
    open_menu_page(page, "lessons")
    wait_for_idle(page)
    expected_url = page.url
    page.get_by_role("button", name="Start again").click()
    wait_for_idle(page)
    assert page.url == expected_url
    click_button(page, "Erase my answers")
    expect(page.locator(".st-key-lesson")).to_contain_text("Predict.")
