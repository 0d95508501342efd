"""Uploads in a real browser."""

from playwright.sync_api import expect

from tests.support.browser_steps import open_menu_page, upload_file
from tests.support.harness import wait_for_idle

COLUMN_NAMES = ["**b** ![i](x)", "<img src=x>", "http://a.test", "<a href=x>:smile:"]
CLASS_LABELS = ["[l](http://b.test)", "<i>:cat:</i>"]
ROWS = [f"{n / 4},{CLASS_LABELS[n % 2]},{n % 7},{CLASS_LABELS[n % 3 == 0]}" for n in range(40)]
CONTENT = "\n".join([",".join(COLUMN_NAMES), *ROWS]).encode()
INJECTED_ELEMENT_SELECTOR = (
    ":is([data-testid=stMain], [data-testid=stSidebarUserContent]) "
    ":is(a:not([data-testid=stPageLink-NavLink]), "
    "img, "
    "[data-testid=stMarkdownContainer] :is(strong, em, i))"
)


def open_section(page, label):
    page.get_by_role("radio", name=label).click()
    wait_for_idle(page)
    expect(page.get_by_role("radio", name=label)).to_be_checked()


def test_markup_in_uploaded_names_is_rendered_literally(page, server):
    page.goto(f"{server}/?n_estimators=3")
    main = page.get_by_test_id("stMain")
    upload_file(page, "t.csv", CONTENT)
    expect(main).to_contain_text(f"Predicting {COLUMN_NAMES[-1]} (2 classes)")
    wait_for_idle(page)
    assert not page.locator(INJECTED_ELEMENT_SELECTOR).count()
    page.get_by_role("button", name="Check on the Data page").click()
    for section, expected_texts in {
        "Overview": [*COLUMN_NAMES, *CLASS_LABELS, f"Predict {COLUMN_NAMES[-1]} by"],
        "Columns": [*COLUMN_NAMES, *CLASS_LABELS],
        "How it was read": [*COLUMN_NAMES, *CLASS_LABELS],
        "One-hot encoding": [COLUMN_NAMES[1], *CLASS_LABELS],
    }.items():
        open_section(page, section)
        rendered_text = main.text_content().replace("\u2060", "")
        assert [text for text in expected_texts if text not in rendered_text] == []
        assert not page.locator(INJECTED_ELEMENT_SELECTOR).count()
    upload_file(
        page,
        "**x** :smile:.csv",
        f"{COLUMN_NAMES[0]},{COLUMN_NAMES[2]}\n1,www.c.test\n2,www.c.test".encode(),
    )
    expect(main).to_contain_text("was not loaded")
    assert "**x** :smile:.csv" in main.text_content().replace("\u2060", "")
    assert not page.locator(INJECTED_ELEMENT_SELECTOR).count()


def test_earlier_upload_is_not_reselected_after_button_navigation(page, server):
    page.goto(f"{server}/?start=splits")
    wait_for_idle(page)
    upload_file(page, "t.csv", CONTENT)
    expect(page.get_by_role("button", name="Close")).to_have_count(2)
    page.get_by_role("button", name="Close").last.click()
    open_menu_page(page, "boundary")
    wait_for_idle(page)
    page.get_by_role("combobox", name="Data set").fill("Penguins")
    page.keyboard.press("Enter")
    page.wait_for_url("**data=penguins**")
    wait_for_idle(page)
    page.get_by_role("button", name="See the votes on").click()
    page.wait_for_url("**/votes?**")
    wait_for_idle(page)
    page.locator(".st-key-control-max_depth").get_by_role("slider").press("Home")
    wait_for_idle(page)
    assert "data=penguins" in page.url


def test_second_upload_survives_a_reload(page, server):
    page.goto(f"{server}/data?n_estimators=3")
    main = page.get_by_test_id("stMain")
    upload_file(page, "first.csv", CONTENT)
    expect(main).to_contain_text("Rows40")
    upload_file(page, "second.csv", CONTENT.rsplit(b"\n", 5)[0])
    expect(main).to_contain_text("Rows35")
    open_section(page, "Columns")
    expect(main).to_contain_text("Rows35")
    page.reload()
    expect(main).to_contain_text("Rows35")
    expect(main).to_contain_text("Distribution of each column")


def test_rejected_file_is_removed_from_the_sidebar(page, server):
    page.goto(f"{server}/?n_estimators=3")
    upload_file(page, "rejected.csv", b"")
    expect(page.get_by_test_id("stMain")).to_contain_text("rejected.csv was not loaded")
    wait_for_idle(page)
    sidebar = page.get_by_test_id("stSidebar")
    expect(sidebar).not_to_contain_text("rejected")
    expect(sidebar.get_by_role("button", name="Upload", exact=True)).to_be_enabled()
