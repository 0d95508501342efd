"""The product's name, the grouped menu, page titles, and the scroll position after a jump."""

from playwright.sync_api import expect

from pages.widgets.navigation import MENU
from tests.support.browser_steps import open_menu_page
from tests.support.harness import wait_for_idle


def test_menu_opens_a_page_of_each_group_at_its_title(page, server):
    page.set_viewport_size({"width": 1280, "height": 400})
    page.goto(f"{server}/?n_estimators=3")
    expect(page.get_by_text("Ensemble Explorer", exact=True)).to_be_in_viewport()
    for questions in MENU.values():
        name, question = list(questions.items())[-1]
        wait_for_idle(page)
        page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, main.scrollHeight)")
        open_menu_page(page, name)
        expect(page.get_by_role("heading", level=1)).to_have_text(name.capitalize())
        expect(page.get_by_text(question)).to_be_in_viewport(ratio=1)
        page.wait_for_url(f"**/{name}?*n_estimators=3*")


def test_jumps_on_a_phone_land_on_the_requested_chart(phone, server):
    def expect_chart(key, heading):
        expect(phone.get_by_role("heading", name=heading)).to_be_in_viewport()
        expect(phone.locator(f".st-key-{key}")).to_be_in_viewport(ratio=0.7)
        wait_for_idle(phone)

    phone.goto(f"{server}/?n_estimators=7")
    wait_for_idle(phone)
    phone.get_by_role("button", name="See the votes").click()
    expect_chart("votes", "Every tree's vote")
    phone.get_by_role("spinbutton", name="Open tree").fill("5")
    phone.keyboard.press("Enter")
    expect_chart("tree-diagram", "Tree 5 of 7")
    phone.get_by_role("button", name="Bootstrap sample").click()
    expect_chart("plane", "Bootstrap sample and regions of tree 5")
    phone.get_by_role("button", name="Open tree 5").click()
    expect_chart("tree-diagram", "Tree 5 of 7")
    phone.get_by_role("button", name="Why this split?").click()
    expect_chart("feature-gains", "each feature")
