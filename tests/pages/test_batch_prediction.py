"""Batch prediction for a second uploaded file on the Export page."""

import gc
import io
import zipfile

from ensemble_core.execution.cache import CACHE

UPLOADER_KEY = "second-file"


def upload_second_file(dashboard, name, content):
    return dashboard.upload(name, content, "New rows")


def test_archive_member_can_be_selected_after_error(open_page):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("other.csv", "a,b\n" + "1,2\n" * 9)
        archive.writestr("new.csv", "x,n\n0.5,1\n99,2\n")
    dashboard = open_page("export", data="cosine", n_estimators=5)
    assert "lacks a column" in upload_second_file(dashboard, "new.zip", file.getvalue()).alerts
    dashboard.app.selectbox(key=f"{UPLOADER_KEY}-sheet").set_value("new.csv")
    assert not dashboard.run().alerts
    assert "1 of 2 rows is beyond the training range of x" in dashboard.text


def test_encoding_override_decodes_second_file(open_page):
    dashboard = open_page("export", data="cosine", n_estimators=5)
    upload_second_file(dashboard, "new.csv", "town,x\nPlzeň,0.5\nGyőr,0.6\n".encode("cp1250"))
    dashboard.app.selectbox(key=f"{UPLOADER_KEY}-encoding").set_value("cp1250")
    assert "Plzeň" in dashboard.run().text


def test_long_prediction_starts_on_request_and_is_evicted_with_its_file(open_page, monkeypatch):
    monkeypatch.setattr("pages.widgets.job_download.MAX_DEFERRED_SECONDS", 0)
    dashboard = open_page("export", data="cosine", n_estimators=5)

    def list_downloads():
        return [button.proto.label for button in dashboard.app.get("download_button")]

    upload_second_file(dashboard, "new.csv", b"x\n0.5\n0.6\n")
    assert "Predictions for 2 rows" not in list_downloads()
    dashboard.click("Predict 2 rows").run()
    assert "Predictions for 2 rows" in list_downloads()
    file_id = dashboard.app.session_state["second file content"].file_id
    assert any(key[0] == file_id for key in CACHE._list_keys())

    dashboard.put(n_estimators=6)
    assert "Predictions for 2 rows" not in list_downloads()
    upload_second_file(dashboard, "other.csv", b"x\n0.7\n")
    gc.collect()
    assert not any(key[0] == file_id for key in CACHE._list_keys())
