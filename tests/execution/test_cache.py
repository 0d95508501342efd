import threading
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from ensemble_core.errors import InputError
from ensemble_core.execution.cache import Cache
from ensemble_core.execution.memory_budget import MemoryBudget
from ensemble_core.execution.progress import track_job_progress
from ensemble_core.execution.sizeof import estimate_size
from tests.support.job_helpers import CancelledByRerun, make_unique_key, wait_until


@pytest.fixture
def cache(monkeypatch):
    monkeypatch.setenv("ENSEMBLE_CACHE_MB", "1")
    return Cache(MemoryBudget())


def test_cache_evicts_least_recently_used(cache):
    for name in "abcad":
        cache.get_or_compute(("table", name), lambda: bytes(300_000))
    assert [name for name in "abcd" if cache.get_entry(("table", name))] == ["a", "c", "d"]
    assert 900_000 < cache.nbytes <= 1_000_000


def test_oversized_value_is_cached_without_evicting_others(cache):
    small = cache.get_or_compute(("table", "small"), make_unique_key)
    oversized_values = [
        cache.get_or_compute(("table", n), lambda: bytes(2_000_000)) for n in range(3)
    ]
    assert cache.get_or_compute(("table", "small"), make_unique_key) == small
    assert cache.get_or_compute(("table", 2), make_unique_key) is oversized_values[2]
    assert cache.get_entry(("table", 0)) is None


def test_get_or_compute_nests_and_caches_none(cache):
    assert (
        cache.get_or_compute(("t", 1), lambda: cache.get_or_compute(("t", 2), lambda: None)) is None
    )
    assert cache.get_or_compute(("t", 1), make_unique_key) is None


def test_evict_namespace_is_safe_in_finalizer(cache):
    class EvictsOnFinalize:
        def __del__(self):
            cache.evict_namespace("second")

    cache.get_or_compute(("first", 1), EvictsOnFinalize)
    cache.get_or_compute(("second", 1), lambda: bytes(2_000_000))
    retained_value = cache.get_or_compute(("third", 1), make_unique_key)
    cache.evict_namespace("first")
    assert cache.get_entry(("first", 1)) is cache.get_entry(("second", 1)) is None
    assert cache.get_or_compute(("third", 1), make_unique_key) == retained_value
    assert cache.get_or_compute(("first", 1), make_unique_key) == cache.get_or_compute(
        ("first", 1), make_unique_key
    )


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_waiter_shares_result_or_recomputes_after_cancellation(cache, background, is_cancelled):
    started, progress_updates = threading.Event(), []

    def compute_blocking():
        started.set()
        wait_until(lambda: progress_updates)
        if is_cancelled:
            raise CancelledByRerun
        return "first"

    background(cache.get_or_compute, ("table",), compute_blocking)
    started.wait()
    with track_job_progress("second", progress_updates.append):
        value = cache.get_or_compute(("table",), lambda: "second")
    assert value == ("second" if is_cancelled else "first")


def test_waiter_receives_input_error_with_option(cache, background):
    started, progress_updates = threading.Event(), []

    def raise_after_wait():
        started.set()
        wait_until(lambda: progress_updates)
        raise InputError("No such sheet.", option="sheet")

    background(cache.get_or_compute, ("table",), raise_after_wait)
    started.wait()
    with track_job_progress("second", progress_updates.append), pytest.raises(InputError) as raised:
        cache.get_or_compute(("table",), make_unique_key)
    assert (str(raised.value), raised.value.option) == ("No such sheet.", "sheet")


def test_estimate_size_counts_shared_objects_once():
    @dataclass
    class Result:
        frame: pd.DataFrame
        parts: dict

    array = np.zeros(100_000)
    frame = pd.DataFrame({"x": np.zeros(50_000)})
    result = Result(frame, {"twice": (array, array), "many": [bytes(1000) for _ in range(500)]})
    assert estimate_size(result) == pytest.approx(800_000 + 400_000 + 500_000, rel=0.05)


def test_batch_results_do_not_evict_other_partitions(cache):
    cache.get_or_compute(("table", "model"), lambda: bytes(450_000))
    cache.get_or_compute(("table", "score"), lambda: 0.9)
    for fit_index in range(20):
        cache.store_value(("table", fit_index), bytes(210_000), 0, 0.0, in_batch=True)
    assert cache.get_entry(("table", "model")) and cache.get_entry(("table", "score"))
    assert [fit_index for fit_index in range(20) if cache.get_entry(("table", fit_index))] == [
        18,
        19,
    ]
