import io

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.analysis.evaluation.test_set import EvaluationLog
from ensemble_core.datasets.table_loading import CompressedContent
from ensemble_core.execution import jobs
from ensemble_core.export import export_jobs
from ensemble_core.readers import ReadOptions
from ensemble_core.trees.plane import make_plane


@pytest.fixture(scope="module")
def model():
    problem = ec.make_problem(ec.load_dataset("penguins"), "species", test_size=0.2)
    return ec.fit(problem, "xgboost", n_estimators=5)


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setenv("ENSEMBLE_WORKERS", "1")
    monkeypatch.setenv("ENSEMBLE_FIT_MEMORY_MB", "500")
    jobs.start_pool()
    yield
    jobs.stop_pool()


def test_workers_preview_predict_and_report_within_the_limits(model, pool):
    problem = model.problem
    rows = problem.table.frame.sample(10_003, replace=True, random_state=0, ignore_index=True)
    rows.loc[10_001, "bill_length_mm"] = 999  # only the second chunk is out of range
    content = CompressedContent.compress(ec.export_csv(rows))
    file = export_jobs.SecondFile("file", content, ReadOptions())
    preview = jobs.run_job(export_jobs.make_preview_job(problem, file))
    assert (preview.row_count, len(preview.first_rows.original)) == (10_003, 5)

    content = jobs.run_job(export_jobs.make_predictions_job(model, file, rows.shape))
    frame = pd.read_csv(io.BytesIO(content), low_memory=False)
    assert frame["predicted species"].tolist() == model.predict(rows).tolist()
    probabilities = frame.filter(like="probability").to_numpy(np.float32)
    np.testing.assert_array_equal(probabilities, model.predict_proba(rows))
    assert frame["beyond training range"][10_001] == "bill_length_mm"

    file = export_jobs.SecondFile("larger file", file.content, ReadOptions())
    with pytest.raises(ec.InputError, match="allows 500 MB"):
        jobs.run_job(export_jobs.make_predictions_job(model, file, (20_000, 10_000)))

    log = EvaluationLog()
    plane = make_plane(problem, "bill_length_mm", "body_mass_g", problem.feature_values[0])

    def build_report():
        return jobs.run_job(export_jobs.make_report_job(model, log, plane, 0, "", "session"))

    assert "was evaluated 0 times" in build_report()
    ec.open_test_set(model, log)
    assert "was evaluated 1 time." in build_report()
