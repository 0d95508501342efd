"""Exports can be downloaded, and the report renders offline."""

import pandas as pd
from playwright.sync_api import expect

import ensemble_core as ec
from tests.support.browser_steps import open_menu_page

MARKUP = '</script><img src="x" onerror="document.title=1"><a href="y">z</a>'


def download_file(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    return download.value


def test_report_and_chart_data_can_be_downloaded(page, server, tmp_path):
    page.goto(f"{server}/export?data=heart&sealed=true&n_estimators=10")
    page.get_by_role("button", name="Evaluate this model on the test set").click()
    expect(page.get_by_text("was evaluated 1 time.")).to_be_visible()
    download_file(page, "Report").save_as(report_path := tmp_path / "report.html")
    assert "was evaluated 1 time." in report_path.read_text(encoding="utf-8")
    open_menu_page(page, "explain")
    page.get_by_text("Chart data and Python").click()
    table = pd.read_csv(download_file(page, "Permutation importance").path())
    assert len(table) == 11


def test_report_renders_offline_and_escapes_markup(page, tmp_path):
    frame = ec.load_dataset("penguins").frame.rename(columns={"bill_length_mm": MARKUP})
    table = ec.read_table(frame.replace("Adelie", MARKUP), name=MARKUP)
    model = ec.fit(ec.make_problem(table, "species"), "random_forest", n_estimators=10)
    (report_path := tmp_path / "report.html").write_text(ec.export_report(model), encoding="utf-8")
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.context.set_offline(True)
    page.goto(report_path.as_uri())
    expect(page.locator("figure:has(.cartesianlayer)")).to_have_count(7)
    assert page.title() == f"Predicting species from {MARKUP}"
    assert page.locator("img, a").count() == 0
    assert (requests, errors) == ([report_path.as_uri()], [])
