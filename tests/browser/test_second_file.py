"""The second file survives a page change, with its chosen sheet."""

import io

import pandas as pd
from playwright.sync_api import expect

from tests.support.browser_steps import open_menu_page
from tests.support.harness import wait_for_idle


def test_second_file_and_its_sheet_survive_a_page_change(page, server):
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        pd.DataFrame({"x": [0.5, 0.2]}).to_excel(writer, sheet_name="Old", index=False)
        pd.DataFrame({"x": [0.5, 0.1, 99]}).to_excel(writer, sheet_name="New", index=False)
    page.goto(f"{server}/export?data=cosine&n_estimators=5")
    upload = {"name": "new.xlsx", "mimeType": "text/csv", "buffer": file.getvalue()}
    page.locator(".st-key-second-file input[type=file]").set_input_files(upload)
    expect(page.get_by_role("button", name="Predictions for 2 rows")).to_be_visible()
    sheet_select = page.locator(".st-key-second-file-sheet").get_by_role("combobox")
    wait_for_idle(page)
    sheet_select.scroll_into_view_if_needed()  # a scroll event would close the open list
    wait_for_idle(page)
    sheet_select.click()
    page.get_by_role("option", name="New").click()
    download_button = page.get_by_role("button", name="Predictions for 3 rows")
    expect(download_button).to_be_visible()

    open_menu_page(page, "tree")
    expect(download_button).to_have_count(0)
    wait_for_idle(page)
    open_menu_page(page, "export")
    with page.expect_download() as download:
        download_button.click()
    flags = pd.read_csv(download.value.path())["beyond training range"]
    assert flags.fillna("").tolist() == ["", "", "x"]
    page.get_by_role("button", name="Remove").click()
    expect(download_button).to_have_count(0)
