"""The Explain and Export pages, test set evaluation and chart data downloads."""

import gc
import io
import weakref
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
import pytest

import ensemble_core as ec
from ensemble_core.analysis.evaluation.test_set import EvaluationLog
from ensemble_core.config import DATA_DIR
from pages.widgets import downloads

SECTIONS = ("importance", "dependence", "row")
HEART_CSV = (DATA_DIR / "heart.csv").read_bytes()
SAMPLE_PATHS = sorted((Path(__file__).parents[1] / "samples").glob("*.csv"))


@pytest.fixture
def download_builders(monkeypatch):
    """Record the function that builds the content of each download button, by file name."""
    builders = {}
    monkeypatch.setattr(
        downloads.st,
        "download_button",
        lambda _, build, name, *args, **kwargs: builders.update({name: build}),
    )
    return builders


def assert_sections_render(dashboard):
    for section in SECTIONS:
        dashboard.put(explain_section=section)
        assert dashboard.charts and not dashboard.app.error
        for chart in dashboard.charts.values():
            go.Figure(chart.figure)
            assert len(chart.to_frame()) and chart.caption


@pytest.mark.parametrize(
    "settings",
    [
        {"data": "heart", "model": "adaboost"},
        {"data": "penguins", "model": "xgboost", "early_stopping_rounds": 2},
        {"data": "digits", "model": "extra_trees", "explain_noise": "true"},
        {"data": "cosine", "model": "bagging"},
        {"data": "animals", "model": "random_forest"},
        {"data": "iris", "model": "random_forest", "min_samples_split": 700},
    ],
    ids=lambda settings: settings["data"],
)
def test_sections_render_and_downloads_build(open_page, download_builders, settings):
    dashboard = open_page("explain", n_estimators=5, **settings)
    assert dashboard.view.spec.family.name == settings["model"]
    assert_sections_render(dashboard)
    dashboard.visit("export")
    assert len(download_builders) == 4
    assert all(len(build()) > 100 for build in download_builders.values())


@pytest.mark.parametrize("path", SAMPLE_PATHS, ids=lambda path: path.stem)
def test_edge_case_files_are_explained_and_reported(open_page, download_builders, path):
    dashboard = open_page("explain", n_estimators=3).upload(path.name, path.read_bytes())
    assert dashboard.view.source.is_upload
    assert_sections_render(dashboard)
    dashboard.visit("export")
    assert "Permutation importance" in download_builders["random_forest_report.html"]()


def test_shap_values_of_edited_point_sum_to_prediction(open_page):
    dashboard = open_page("explain", data="heart", n_estimators=5, explain_section="row", row=1)
    dashboard.app.number_input(key="field-0-False").set_value(77.0)
    table = dashboard.run().charts["SHAP values for your point"].to_frame()
    edited = dashboard.view.problem.table.frame.head(1).assign(Age=77)
    assert table["SHAP value"].sum() == pytest.approx(
        dashboard.view.fit_model().predict_proba(edited)[0, 1]
    )
    assert table.set_index("feature")["value"]["Age"] == "77"


def test_test_set_is_evaluated_only_on_click_and_count_survives_settings(
    open_page, download_builders
):
    dashboard = open_page("export", n_estimators=5).upload("heart.csv", HEART_CSV)
    assert "was evaluated 0 times" in download_builders["random_forest_report.html"]()
    assert "Test accuracy" not in dashboard.run().text
    model = dashboard.view.fit_model()
    test_rows = model.problem.table.frame.iloc[model.problem.split.test]
    expected_score = (model.predict(test_rows) == test_rows[model.problem.target]).mean()
    assert (
        f"Test accuracy {expected_score:.4f}"
        in dashboard.click("Evaluate this model on the test set").text
    )
    dashboard.put(max_depth=2, split_seed=9)
    assert "Test accuracy" not in dashboard.text and "was evaluated 1 time." in dashboard.text
    dashboard.click("Evaluate this model on the test set").put(sealed="false")
    assert "was evaluated 2 times" in download_builders["random_forest_report.html"]()
    assert "was evaluated 0 times" in open_page("export").upload("heart.csv", HEART_CSV).text


def test_evaluation_count_survives_reload_and_is_per_table(open_page, download_builders):
    dashboard = open_page("export", n_estimators=5).upload("heart.csv", HEART_CSV)
    dashboard.click("Evaluate this model on the test set").set("data", "iris").set("data", "upload")
    reloaded = open_page("export", **dashboard.settings).upload("renamed.csv", HEART_CSV)
    assert "was evaluated 1 time, 1 of them before" in reloaded.text and not reloaded.alerts
    reloaded.put(max_depth=2).click("Evaluate this model on the test set")
    assert "was evaluated 2 times" in download_builders["random_forest_report.html"]()
    assert "was evaluated 0 times" in reloaded.put(data="concrete", sealed="true").text


def test_batch_predictions_keep_row_order_and_are_released_with_upload(
    open_page, download_builders
):
    dashboard = open_page("export", data="heart", n_estimators=5)
    rows = pd.read_csv(io.BytesIO(HEART_CSV)).sample(20, random_state=0).iloc[:, ::-1]

    def set_second_file(frame):
        return dashboard.upload("new.csv", ec.export_csv(frame), "New rows")

    assert (
        "lacks a column that the model needs: Age"
        in set_second_file(rows.drop(columns="Age")).alerts
    )
    set_second_file(rows)
    predictions = pd.read_csv(io.BytesIO(download_builders.pop("predictions.csv")()))
    assert list(predictions["predicted HeartDisease"]) == list(
        dashboard.view.fit_model().predict(rows)
    )
    rows_reference = weakref.ref(dashboard.app.session_state["new rows"][1])
    dashboard.click("Remove new")
    gc.collect()
    assert rows_reference() is None


@pytest.mark.filterwarnings("error:obj.round")
def test_preview_formats_predictions_dates_and_missing_values(open_page):
    dashboard = open_page("export", data="cosine", model="xgboost", n_estimators=5)
    content = pd.DataFrame({"day": pd.to_datetime(["2024-03-01", None]), "x": 0.5}).to_parquet()
    dashboard.upload("new.parquet", content, "New rows")
    prediction = dashboard.run().view.fit_model().predict(pd.DataFrame({"x": [0.5]}))[0]
    preview_cells = dashboard.text.partition("predicted y")[2].split()
    assert preview_cells[:3] == ["2024-03-01", f"{prediction:.6g}", f"{prediction:.6g}"]


def test_report_labels_each_test_evaluation_with_its_own_metric():
    table, log = ec.load_dataset("heart"), EvaluationLog()
    for target in ("HeartDisease", "Age"):
        model = ec.fit(ec.make_problem(table, target, test_size=0.2), "decision_tree", max_depth=2)
        ec.open_test_set(model, log)
    evaluations_html = (
        ec.export_report(model, log)
        .partition("<th>Test evaluation</th>")[2]
        .partition("</table>")[0]
    )
    _, classifier_row, regressor_row, _ = evaluations_html.split("</tr>")
    assert "Classifier" in classifier_row and "(accuracy)" in classifier_row
    assert "Regressor" in regressor_row and "(R²)" in regressor_row


def test_chart_downloads_are_created_only_when_expander_is_open(open_page, download_builders):
    dashboard = open_page("explain", data="heart", n_estimators=5)
    assert not download_builders
    dashboard.app.session_state["chart-data"] = True
    dashboard.run()
    table = pd.read_csv(
        io.BytesIO(download_builders["permutation_importance_on_validation_rows.csv"]())
    )
    pd.testing.assert_frame_equal(table, ec.importances(dashboard.view.fit_model()).frame)
    assert len(download_builders) == 2
