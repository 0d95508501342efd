"""A disconnected session lasts 15 minutes, so only the bounded cache may reference a fit."""

import gc
import sys

import pytest

from ensemble_core.execution.cache import CACHE
from ensemble_core.training.fitting import FitResult
from ensemble_core.trees.ensemble import Ensemble
from pages.widgets.navigation import PAGES


def count_ensembles_after_cache_clear():
    CACHE.clear()
    gc.collect()
    return sum(type(instance) is Ensemble for instance in gc.get_objects())


@pytest.mark.parametrize("page", [page for page in PAGES if page != "compare"])
def test_session_holds_no_ensemble_reference(open_page, page, monkeypatch):
    initial_count = count_ensembles_after_cache_clear()
    dashboard = open_page(page, data="moons", n_estimators=3)
    dashboard.app.session_state["charts"] = None  # references held by the test driver
    monkeypatch.setitem(sys.modules, "__main__", sys)  # releases the most recently run script
    assert count_ensembles_after_cache_clear() <= initial_count


@pytest.mark.parametrize("page", PAGES)
def test_only_fit_cache_entry_holds_ensemble_reference(open_page, page, monkeypatch):
    initial_count = count_ensembles_after_cache_clear()
    dashboard = open_page(page, data="moons", n_estimators=3, compare_repeats=2)
    dashboard.app.session_state["charts"] = None
    monkeypatch.setitem(sys.modules, "__main__", sys)
    for key in CACHE._list_keys():
        if isinstance(CACHE.get_entry(key).value, FitResult):
            CACHE._remove_entry(key)
    gc.collect()
    assert sum(type(instance) is Ensemble for instance in gc.get_objects()) <= initial_count
