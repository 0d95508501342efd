import shutil
from pathlib import Path

import pytest

from tests.support.harness import ROOT


@pytest.fixture(scope="session")
def small_app(tmp_path_factory):
    """The path of a copy of small_app.py, next to the project's Streamlit configuration."""
    directory = tmp_path_factory.mktemp("small_app")
    shutil.copytree(ROOT / ".streamlit", directory / ".streamlit")
    return Path(shutil.copy(Path(__file__).with_name("small_app.py"), directory))
