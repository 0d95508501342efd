import pytest

from ensemble_core.execution.cache import Cache
from ensemble_core.execution.memory_budget import WORK_FRACTION, MemoryBudget, MemoryFullError


@pytest.fixture
def budget(monkeypatch):
    monkeypatch.setenv("ENSEMBLE_MEMORY_MB", "4")
    monkeypatch.setenv("ENSEMBLE_CACHE_MB", "2")
    return MemoryBudget()


def list_cached_names(cache):
    return {name for _, name in cache._list_keys()}


def test_reservation_is_refused_until_another_is_released(budget):
    reservation = budget.reserve_bytes(2_000_000)
    with pytest.raises(MemoryFullError, match="ENSEMBLE_MEMORY_MB"):
        budget.reserve_bytes(1_200_001)
    assert budget.reserved_bytes == 2_000_000
    del reservation
    assert budget.reserve_bytes(3_000_000)


def test_downloads_fit_while_uploads_are_refused(budget):
    reservations = [
        budget.reserve_bytes(3_000_000),
        budget.reserve_bytes(600_000, WORK_FRACTION),
    ]
    with pytest.raises(MemoryFullError):
        budget.reserve_bytes(1, WORK_FRACTION)
    assert len(reservations) == 2


def test_cache_shrinks_for_reservation_and_grows_after_it(budget):
    cache = Cache(budget)
    for name in "abcd":
        cache.get_or_compute(("table", name), lambda: bytes(450_000))
    reservation = budget.reserve_bytes(3_000_000)
    assert list_cached_names(cache) == {"c", "d"}
    del reservation
    cache.get_or_compute(("table", "e"), lambda: bytes(450_000))
    assert list_cached_names(cache) == {"c", "d", "e"}


def test_oversized_entries_count_toward_bound(budget):
    cache = Cache(budget)
    for name, size in {"small": 1000, "first": 1_800_000, "second": 1_800_000}.items():
        cache.get_or_compute(("table", name), lambda size=size: bytes(size))
    assert list_cached_names(cache) == {"small", "second"}
    assert len(cache.get_or_compute(("table", "huge"), lambda: bytes(5_000_000))) == 5_000_000
    assert list_cached_names(cache) == {"small", "second"}
