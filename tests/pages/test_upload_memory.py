"""Uploads are read in workers, held once, and refused at the memory bound."""

import gc
import io
import threading

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.analysis import problem_preparation
from ensemble_core.analysis.data_quality import checks
from ensemble_core.datasets import table_loading
from ensemble_core.datasets.catalog import get_catalog
from ensemble_core.execution import jobs
from ensemble_core.execution.cache import CACHE
from ensemble_core.execution.memory_budget import BUDGET, UPLOAD_FRACTION, MemoryFullError
from ensemble_core.execution.progress import track_job_progress
from ensemble_core.readers import ReadOptions
from pages.state.stored_file import store_file
from pages.state.uploads import Upload
from tests.support.job_helpers import CancelledByRerun, block_until_released, make_job, wait_until


def make_frame(seed, row_count=400):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 3)).round(3), columns=["a", "b", "c"])
    return frame.assign(grade=rng.integers(1, 6, row_count), y=np.where(frame["a"] > 0, "p", "q"))


def make_csv(seed, row_count=400):
    return make_frame(seed, row_count).to_csv(index=False).encode()


def make_workbook(seed):
    make_frame(seed).to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


def interrupt_wait(_progress):
    raise CancelledByRerun


@pytest.fixture
def set_free_bytes(monkeypatch):
    def set_bound(free_bytes):
        gc.collect()
        monkeypatch.setattr(
            BUDGET, "max_bytes", (BUDGET.reserved_bytes + free_bytes) / UPLOAD_FRACTION
        )

    return set_bound


@pytest.fixture
def parse_calls(monkeypatch):
    calls, parse_file = [], table_loading.parse_file
    monkeypatch.setattr(
        table_loading, "parse_file", lambda *args: calls.append(1) or parse_file(*args)
    )
    return calls


def test_equal_uploads_share_memory_but_not_names(parse_calls):
    content = make_csv(1)
    first, second = (Upload(name, store_file(content)) for name in ("ada.csv", "ben.csv"))
    first_table = first.read(ReadOptions())
    reserved_bytes = BUDGET.reserved_bytes
    second_table = second.read(ReadOptions())
    assert first.file is second.file and first_table.frame is second_table.frame
    assert (first_table.name, second_table.name) == ("ada.csv", "ben.csv")
    assert first.get_cache_namespace(first_table) != second.get_cache_namespace(second_table)
    assert len(parse_calls) == 1 and BUDGET.reserved_bytes <= reserved_bytes


def test_released_upload_ends_its_reservations():
    gc.collect()
    reserved_bytes = BUDGET.reserved_bytes
    upload = Upload("t.csv", store_file(make_csv(2, 5000)))
    table_bytes = upload.read(ReadOptions()).frame.memory_usage().sum()
    assert BUDGET.reserved_bytes > reserved_bytes + table_bytes
    del upload
    wait_until(lambda: BUDGET.reserved_bytes <= reserved_bytes)


@pytest.mark.parametrize(("make_file", "expected_parse_count"), [(make_csv, 4), (make_workbook, 1)])
def test_overrides_equal_a_fresh_read_and_share_unchanged_columns(
    parse_calls, make_file, expected_parse_count
):
    content = make_file(3)
    upload = Upload("t", store_file(content))
    base_frame = upload.read(ReadOptions()).frame
    for overrides in (
        {"missing_codes": [5, "q"]},
        {"roles": {"grade": "category"}},
        {"day_first": True},
    ):
        table, expected = upload.read(ReadOptions(**overrides)), ec.read_table(content, **overrides)
        pd.testing.assert_frame_equal(table.frame, expected.frame)
        assert (table.digest, table.notes, table.recipe) == (
            expected.digest,
            expected.notes,
            expected.recipe,
        )
        assert np.shares_memory(table.frame["a"].to_numpy(), base_frame["a"].to_numpy())
    assert len(parse_calls) == expected_parse_count
    assert base_frame.notna().all(axis=None)


@pytest.mark.parametrize("free_fraction", [0.5, 1.2], ids=["file", "table"])
def test_refusal_keeps_current_view_and_hides_other_uploads(
    open_page, set_free_bytes, free_fraction
):
    held_content, new_content = make_csv(4, 20_000), make_csv(5, 20_000)
    other_upload = Upload("other.csv", store_file(held_content))
    other_upload.read(ReadOptions())
    dashboard = open_page(n_estimators=3).upload("mine.csv", make_csv(6)).put(left_out="3")
    expected_settings = dict(dashboard.settings)
    set_free_bytes(int(free_fraction * len(new_content)))

    messages = [
        dashboard.upload("t.csv", content).alerts for content in (held_content, new_content)
    ]
    assert messages[0] == messages[1]
    assert "t.csv was not loaded. This server does not have enough free memory" in messages[0]
    assert (dashboard.view.source.table.name, dashboard.settings) == ("mine.csv", expected_settings)
    assert dashboard.app.session_state["uploads"].pending is None
    assert "not loaded" not in dashboard.click("Dismiss").alerts

    set_free_bytes(50_000_000)
    assert dashboard.upload("t.csv", new_content).view.source.table.name == "t.csv"


def test_table_beyond_bound_is_refused_before_it_is_decoded(set_free_bytes, monkeypatch):
    upload = Upload(
        "t.parquet",
        store_file(pd.DataFrame(np.zeros((500_000, 2)), columns=["a", "b"]).to_parquet()),
    )
    set_free_bytes(1_000_000)
    monkeypatch.setattr("pyarrow.parquet.ParquetFile", None)
    with pytest.raises(MemoryFullError):
        upload.read(ReadOptions())


def test_full_server_keeps_working_on_accepted_upload(open_page, set_free_bytes):
    dashboard = open_page(n_estimators=3).upload("t.csv", make_csv(11))
    problem = dashboard.view.full_problem
    set_free_bytes(0)
    CACHE.clear()
    assert dashboard.put(n_estimators=2).view.full_problem is problem
    assert dashboard.charts and "memory" not in dashboard.alerts


def test_refused_second_file_keeps_the_previous_one(open_page, set_free_bytes):
    dashboard = open_page("export", data="cosine", n_estimators=3)
    dashboard.upload("small.csv", b"x,n\n0.5,1\n", "New rows")
    set_free_bytes(500_000)
    dashboard.upload("large.csv", b"x,n\n" + b"0.5,1\n" * 200_000, "New rows")
    assert "large.csv was not loaded" in dashboard.alerts
    assert dashboard.app.session_state["second file content"].name == "small.csv"


class TestWithWorkers:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def pool(cls):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ENSEMBLE_WORKERS", "1")
            jobs.start_pool()
        yield jobs._pool
        jobs.stop_pool()

    @pytest.fixture
    def busy_workers(self, pool, gate):
        """Occupy every worker until the returned function is called."""
        wait_until(lambda: not pool._queue.running)
        for _ in pool.workers:
            job = make_job(block_until_released, gate)
            threading.Thread(target=jobs.run_job, args=(job,), daemon=True).start()
        wait_until(lambda: len(pool._queue.running) == len(pool.workers))
        return gate.touch

    def test_interrupted_read_continues_and_cancelled_read_stops(self, pool, busy_workers):
        kept, cancelled = (Upload("t.csv", store_file(make_csv(seed))) for seed in (7, 8))
        for upload in (kept, cancelled):
            with track_job_progress("user", interrupt_wait), pytest.raises(CancelledByRerun):
                upload.read(ReadOptions())
        wait_until(lambda: len(pool._queue.queued) == 2)
        cancelled.cancel_read()
        gc.collect()
        wait_until(lambda: len(pool._queue.queued) == 1)
        [read] = kept._running_read.values()
        busy_workers()
        assert kept.read(ReadOptions()).frame is read.wait_for_result().loaded.table.frame

    def test_worker_returns_the_same_problem_and_its_warnings(self, monkeypatch, parse_calls):
        content = make_csv(9, 150_000)  # its columns are large enough to be sent out of band
        table = Upload("t.csv", store_file(content)).read(ReadOptions())
        expected = ec.make_problem(ec.read_table(content), "y", sample=2000)
        pd.testing.assert_frame_equal(table.frame, expected.table.frame)
        monkeypatch.setattr(problem_preparation, "make_problem", None)
        monkeypatch.setattr(checks, "_run_checks", None)
        problem = problem_preparation.prepare_problem(table, "y", {"sample": 2000})
        assert problem.table is table and problem.key == expected.key and not parse_calls
        np.testing.assert_array_equal(problem.X, expected.X)
        assert checks.find_data_quality_warnings(problem)[0].columns == ("a",)

    def test_catalog_does_not_wait_for_course_files(self, busy_workers, tmp_path, monkeypatch):
        course_directory = tmp_path / "course"
        course_directory.mkdir()
        (course_directory / "grades.xlsx").write_bytes(make_workbook(10))
        (course_directory / "empty.csv").touch()
        monkeypatch.setenv("ENSEMBLE_COURSE", str(course_directory))
        catalog = get_catalog()
        assert catalog.pending_checks.keys() == {"grades", "empty"}

        busy_workers()
        assert catalog.wait_for_dataset("grades").file == "grades.xlsx"
        with pytest.raises(ec.InputError, match="The file is empty"):
            catalog.wait_for_dataset("empty")
        assert get_catalog().errors == ("empty.csv: The file is empty.",)
        assert "empty" not in get_catalog().datasets
        assert any(
            course_directory / "grades.xlsx" in key
            for key in CACHE._list_keys()
            if key[0] == "course"
        )
