import pytest
from playwright.sync_api import expect

from tests.support.browser_steps import open_menu_page
from tests.support.harness import wait_for_idle


@pytest.mark.parametrize("slowdown", [1, 6])
def test_back_and_forward_move_one_view_per_press(page, server, slowdown):
    """By default, Streamlit's menu pushes one or two history entries, depending on CPU speed."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": slowdown})
    dataset_select = page.get_by_role("combobox", name="Data set")

    def select_dataset(name):
        dataset_select.click()
        page.get_by_role("option", name=name).click()

    def expect_view(relative_url, dataset_label):
        expect(page).to_have_url(server + relative_url)
        expect(dataset_select).to_have_value(dataset_label)
        wait_for_idle(page)

    views = [
        ("/", "Iris flowers"),
        ("/?data=penguins", "Penguins"),
        ("/tree?data=penguins", "Penguins"),
        ("/tree?data=iris", "Iris flowers"),
    ]
    page.goto(server)
    expect_view(*views[0])
    select_dataset("Penguins")
    expect_view(*views[1])
    open_menu_page(page, "tree")
    expect_view(*views[2])
    select_dataset("Iris flowers")
    expect_view(*views[3])
    for view in reversed(views[:-1]):
        page.go_back()
        expect_view(*view)
    for view in views[1:]:
        page.go_forward()
        expect_view(*view)


def test_back_after_reload_keeps_the_lesson_and_adds_no_history_entries(page, server):
    page.goto(f"{server}/?start=splits")
    wait_for_idle(page)
    open_menu_page(page, "votes")
    wait_for_idle(page)
    page.reload()
    wait_for_idle(page)
    entry_count = page.evaluate("history.length")
    for _ in range(entry_count - 2):  # the first entry is about:blank
        page.go_back()
        wait_for_idle(page)
        assert "lesson=splits" in page.url
    assert page.evaluate("history.length") == entry_count
