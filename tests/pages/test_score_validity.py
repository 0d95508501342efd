"""Displayed scores estimate performance on new data, and recommendations use all rows."""

from pathlib import Path

import numpy as np
import pandas as pd

import ensemble_core as ec
from ensemble_core.analysis.evaluation.scores import format_score
from ensemble_core.lessons.library import read_lesson

SAMPLES_DIRECTORY = Path(__file__).parents[1] / "samples" / "misleading_scores"


def upload_sample(dashboard, name):
    return dashboard.upload(f"{name}.csv", (SAMPLES_DIRECTORY / f"{name}.csv").read_bytes())


def upload_frame(dashboard, frame):
    return dashboard.upload("table.csv", frame.to_csv(index=False).encode())


def compute_validation_score(name, **options):
    problem = ec.make_problem(ec.read_table(SAMPLES_DIRECTORY / f"{name}.csv"), **options)
    return format_score(ec.fit(problem, "random_forest").score_sets()[1])


def get_button_labels(dashboard):
    return [button.label for button in dashboard.app.button]


def make_numeric_frame(row_count):
    values = np.random.default_rng(0).normal(size=(row_count, 3)).round(3)
    return pd.DataFrame(values, columns=["a", "b", "c"])


def test_group_split_is_named_and_compared_with_random_split(open_page):
    dashboard = upload_sample(open_page(), "repeated_subjects")
    assert (
        f"Validation accuracy {compute_validation_score('repeated_subjects')} 95% interval"
        in dashboard.text
    )
    assert "Split by group (patient_id)" in dashboard.text
    assert (
        f"at random {compute_validation_score('repeated_subjects', split='random')}"
        in dashboard.visit("data").text
    )
    assert dashboard.set("split", "random").view.problem.split_strategy == "random"
    assert dashboard.set("split", "group").view.problem.split_column == "patient_id"
    assert (
        "Out-of-bag scores ignore groups"
        in dashboard.visit("bagging").set("bagging_section", "out_of_bag").text
    )


def test_time_split_plots_actual_and_predicted_values(open_page):
    dashboard = upload_sample(open_page("data"), "time_ordered")
    assert "Actual and predicted over time" in dashboard.charts


def test_candidate_group_column_is_scored_and_can_be_selected(open_page):
    frame = make_numeric_frame(240).assign(Country=[f"land {index % 12}" for index in range(240)])
    dashboard = upload_frame(open_page("data"), frame.rename(columns={"c": "target"}))
    assert "new values of Country" in dashboard.text and "by group (Country)" in dashboard.text
    assert dashboard.click("split by Country").view.problem.split_column == "Country"


def test_detected_weight_column_can_be_applied(open_page):
    dashboard = upload_sample(open_page("data"), "frequency_weights").click("Use it as weights")
    assert dashboard.view.problem.weight_column == "Freq"
    assert "rows weighted by Freq" in dashboard.visit("boundary").text


def test_sidebar_metric_and_threshold_apply_to_every_page(open_page):
    dashboard = open_page(data="card_payments", size=400, n_estimators=10)
    assert "Validation F1 (fraud)" in dashboard.text and "always legit 0.0000" in dashboard.text
    dashboard.set("metric", "recall").set("threshold", 0.2)
    model = ec.fit(ec.make_problem(dashboard.view.source.table), "random_forest", n_estimators=10)
    rows = model.problem.validation.query("payment == 'fraud'")
    expected = format_score((model.predict_proba(rows)[:, 0] >= 0.2).mean())
    assert f"Validation recall (fraud) {expected}" in dashboard.text
    assert "the threshold of 0.2" in dashboard.visit("votes").text
    assert "recall (fraud) by max depth" in dashboard.visit("sweeps").text
    assert "recall (fraud)" in dashboard.visit("explain").text
    assert "THRESHOLD = 0.2" in dashboard.visit("export").app.code[0].value
    dashboard.put(compare_section="thresholds", miss_cost=20.0).visit("compare")
    dashboard.click("lowest-cost threshold")
    assert dashboard.view.problem.threshold == ec.find_cost_threshold(model, 20)


def test_leak_warning_reports_score_without_leaking_feature(open_page):
    frame = make_numeric_frame(300).assign(
        target=lambda rows: np.where(rows["a"] > 0, "up", "down")
    )
    dashboard = upload_frame(open_page(), frame)
    problem = ec.make_problem(ec.read_table(frame), features=["b", "c"])
    expected = format_score(ec.fit(problem, "random_forest").validation_score)
    assert f"Without it, validation accuracy is {expected}." in dashboard.text


def test_sweep_cross_validates_by_default_and_ranks_stump_last_on_iris(open_page):
    dashboard = open_page("sweeps")
    frame = next(iter(dashboard.charts.values())).to_frame()
    assert "fold_5" in frame and frame["rank"][0] == len(frame)


def test_selected_sweep_value_does_not_transfer_to_another_parameter(open_page):
    dashboard = open_page("sweeps", sweep_folds="none", sweep_pick="2", sweep_n_estimators="1,2,50")
    assert dashboard.app.get_by_key("control-sweep_pick").value == "max_depth:2"
    dashboard.set("sweep_x", "n_estimators")
    best_round_count = (
        next(iter(dashboard.charts.values())).to_frame().query("rank == 1")["n_estimators"].item()
    )
    assert dashboard.click("Apply").view.spec.round_count == best_round_count != 2


def test_subsampled_sweep_shows_preview_without_recommendation(open_page):
    frame = make_numeric_frame(3300).assign(target=lambda rows: rows["a"] + rows["b"] ** 2)
    dashboard = upload_frame(open_page(model="decision_tree"), frame).visit("sweeps")
    assert "A preview on a sample" in dashboard.text and "Best:" not in dashboard.text
    assert dashboard.app.get_by_key("control-sweep_folds").value == "none"
    assert "Apply" not in get_button_labels(dashboard)
    dashboard.click("Find the best on all rows")
    assert dashboard.app.get_by_key("control-sweep_folds").value == "5"
    assert "Best:" in dashboard.text and "Apply" in get_button_labels(dashboard)


def test_test_set_reports_rows_previously_used_for_training(open_page):
    dashboard = open_page("data", data="heart").set("sealed", True).visit("export")
    assert "184 of its rows were used for training or validation earlier" in dashboard.text


def test_legacy_url_parameters_are_migrated(open_page):
    dashboard = open_page(
        "compare",
        data="heart",
        compare_section="thresholds",
        compare_metric="f1",
        compare_class=1,
        compare_threshold=0.3,
    )
    problem = dashboard.view.problem
    assert (problem.metric, problem.positive_index, problem.threshold) == ("f1", 1, 0.3)
    assert not dashboard.alerts


def test_legacy_parameters_in_lesson_file_are_migrated(tmp_path):
    (tmp_path / "old.toml").write_text(
        'format = 1\ntitle = "t"\n[[steps]]\npage = "sweeps"\nask = "?"\noptions = ["a", "b"]\n'
        'answer = "a"\ntask = "t"\nexplain = "e"\nchange = { sweep_metric = "f1" }\n'
    )
    assert read_lesson(tmp_path / "old.toml", "old").steps[0].change == {"metric": "f1"}
