"""Expiry of deferred downloads. `tests/browser/test_downloads.py` tests their delivery."""

import time

import pytest
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage

from ensemble_core.execution.memory_budget import MemoryBudget, MemoryFullError
from pages.widgets import download_store
from pages.widgets.download_store import BUTTON_TTL_SECONDS, FILE_TTL_SECONDS, DownloadStore


@pytest.fixture
def store():
    return DownloadStore(MemoryMediaFileStorage("/media"))


@pytest.fixture
def add_button(store, monkeypatch):
    def add_deferred_button(session_id, content):
        monkeypatch.setattr(download_store, "get_session_id", lambda: session_id)
        return store.add_deferred(lambda: content, None, "0.1", "report.html", element_id="report")

    return add_deferred_button


def fetch_response(store, url):
    return store.make_response(url.rpartition("/")[2], "")


def test_large_files_of_two_sessions_do_not_collide(store, add_button):
    contents = {name: bytes(300_000) + name.encode() + bytes(2_000_000) for name in ("ada", "ben")}
    urls = {name: store.execute_deferred(add_button(name, contents[name])) for name in contents}
    assert all(fetch_response(store, urls[name]).body == contents[name] for name in contents)


def test_equal_files_are_held_once_and_count_toward_bound(store, add_button, monkeypatch):
    monkeypatch.setattr(download_store, "BUDGET", budget := MemoryBudget())
    urls = [store.execute_deferred(add_button(name, "x" * 1_000_000)) for name in ("ada", "ben")]
    assert fetch_response(store, urls[0]).body is fetch_response(store, urls[1]).body
    assert budget.reserved_bytes == 1_000_000
    budget.max_bytes = 2_000_000
    with pytest.raises(MemoryFullError):
        store.execute_deferred(add_button("cy", "x" * 1_000_000))
    store.evict_expired(set(), set(), time.monotonic())
    assert budget.reserved_bytes == 0


def test_button_from_previous_rerun_returns_latest_file(store, add_button):
    old_id = add_button("ada", "old")
    store.clear_session_refs("ada")  # a rerun starts
    store.remove_orphaned_files()  # another session's rerun ends
    store.evict_expired({"ada"}, {"ada"}, time.monotonic() + 2 * BUTTON_TTL_SECONDS)
    assert fetch_response(store, store.execute_deferred(old_id)).body == b"old"
    add_button("ada", "new")
    assert fetch_response(store, store.execute_deferred(old_id)).body == b"new"


def test_button_expires_only_after_removal_from_page(store, add_button):
    button_id = add_button("ada", "content")
    store.evict_expired({"ada"}, (), now := time.monotonic() + 2 * BUTTON_TTL_SECONDS)
    store.clear_session_refs("ada")
    store.evict_expired({"ada"}, (), now + 1)
    assert store.execute_deferred(button_id)
    store.evict_expired({"ada"}, (), now + 2 * BUTTON_TTL_SECONDS)
    with pytest.raises(KeyError):
        store.execute_deferred(button_id)


@pytest.mark.parametrize(("open_ids", "age_seconds"), [((), 0), ({"ada"}, FILE_TTL_SECONDS + 1)])
def test_file_is_evicted_when_session_closes_or_ttl_expires(
    store, add_button, open_ids, age_seconds
):
    url = store.execute_deferred(add_button("ada", "content"))
    store.evict_expired({"ada"}, (), time.monotonic())
    assert fetch_response(store, url).status_code == 200
    store.evict_expired(open_ids, (), time.monotonic() + age_seconds)
    assert fetch_response(store, url).status_code == 404
