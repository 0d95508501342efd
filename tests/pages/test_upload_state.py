"""A new upload preserves the settings of the dataset that it replaces."""

import pytest

from pages.state.stored_file import store_file
from pages.state.upload_state import MAX_PREVIOUS_UPLOADS, UploadState
from pages.state.uploads import Upload


def make_csv(offset):
    rows = [
        f"{index % 5},{index / 7 + offset},{index % 9},{'yes' if index % 3 else 'no'}"
        for index in range(60)
    ]
    return "\n".join(["district,ozone,income,bought", *rows]).encode()


def return_with_button(dashboard):
    dashboard.click("Back to first")


def return_with_selectbox(dashboard):
    dashboard.upload("third.csv", make_csv(2))
    fingerprint = Upload("first.csv", store_file(make_csv(0))).fingerprint
    assert "first.csv (earlier upload)" in dashboard.app.get_by_key("control-data").options
    dashboard.set("data", f"upload:{fingerprint}")


def return_with_upload(dashboard):
    for offset in range(2, MAX_PREVIOUS_UPLOADS + 3):  # until the first file's bytes are evicted
        dashboard.upload(f"{offset}.csv", make_csv(offset))
    dashboard.upload("first.csv", make_csv(0))


@pytest.mark.parametrize(
    "return_to_first_file", [return_with_button, return_with_selectbox, return_with_upload]
)
def test_returning_to_file_restores_settings_and_test_score(open_page, return_to_first_file):
    dashboard = open_page("export", n_estimators=3).upload("first.csv", make_csv(0))
    dashboard.put(roles="1:category", left_out="3", sealed="true").click(
        "Evaluate this model on the test set"
    )
    expected_settings = dict(dashboard.settings)
    expected_score = dashboard.app.session_state["openings"].get_model_evaluation(
        dashboard.view.fit_model()
    )
    assert expected_score

    dashboard.upload("wrong.csv", make_csv(1))
    assert dashboard.view.source.table.name == "wrong.csv"
    assert "roles" not in dashboard.settings

    return_to_first_file(dashboard)
    assert dashboard.view.source.table.name == "first.csv"
    assert dashboard.settings == expected_settings
    assert (
        dashboard.app.session_state["openings"].get_model_evaluation(dashboard.view.fit_model())
        is expected_score
    )


@pytest.mark.parametrize("page", ["boundary", "data"])
def test_back_button_restores_bundled_dataset_settings(open_page, page):
    dashboard = open_page(page, data="penguins", left_out="3", n_estimators=3)
    expected_settings = dict(dashboard.settings)
    dashboard.upload("wrong.csv", make_csv(1)).click("Back to Penguins")
    assert dashboard.settings == expected_settings


def test_link_settings_survive_upload_of_wrong_file(open_page):
    author = open_page(n_estimators=3).upload("first.csv", make_csv(0)).put(left_out="3")
    reader = open_page(**author.settings).upload("wrong.csv", make_csv(1))
    assert reader.upload("first.csv", make_csv(0)).settings == author.settings


def test_missing_file_keeps_lessons_and_hidden_uploader_usable(open_page):
    dashboard = open_page("lessons", data="upload", file="0" * 12, hide="upload", n_estimators=3)
    assert "Upload it to continue" in dashboard.alerts
    assert len(dashboard.app.file_uploader) == 1
    dashboard.app.button(key="open-own-data").click()
    assert not dashboard.visit("data").alerts
    assert dashboard.settings["lesson"] == "own-data"


def test_previous_uploads_stay_within_size_limit(monkeypatch):
    monkeypatch.setenv("ENSEMBLE_MAX_FILE_MB", "1")
    uploads = UploadState()
    for name in "abc":
        uploads.set_current(Upload(name, store_file(name.encode() * 2**20)))
    assert [upload.name for upload in uploads.previous.values()] == ["b"]


def test_evaluation_count_from_link_merges_into_existing_log(open_page):
    first = open_page("export", sealed="true", n_estimators=3).click(
        "Evaluate this model on the test set"
    )
    second = open_page("export", sealed="true", n_estimators=3)
    assert "was evaluated 1 time" in second.put(opened=first.settings["opened"]).run().text
