import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

# XGBoost's threads otherwise spin, which slows parallel test processes severalfold.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.fixture(autouse=True)
def restore_main_module(monkeypatch):
    """Streamlit's AppTest leaves its script as `__main__`, which a spawned process would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture
def gate(tmp_path):
    """Yield the path whose creation releases `block_until_released`; create it on teardown."""
    yield tmp_path / "gate"
    (tmp_path / "gate").touch()


@pytest.fixture
def background():
    """Yield a function that runs a call on another thread and returns its future."""
    executor = ThreadPoolExecutor(4)
    yield executor.submit
    executor.shutdown(wait=False)
