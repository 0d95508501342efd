"""Serve every page from outside the checkout. CI sets ENSEMBLE_COMMAND to an installed command."""

import os
import random
import subprocess
from pathlib import Path

import pytest

from benchmarks.classroom import generate_survey_csv
from ensemble_core.datasets.catalog import get_datasets
from pages.widgets.navigation import HOME_PAGE, PAGES
from tests.support.harness import (
    DASHBOARD_COMMAND,
    PROJECTOR_VIEWPORT,
    ROOT,
    TIMEOUT_SECONDS,
    find_chromium,
    launch_chromium,
    serve_app,
    wait_for_idle,
)
from tests.support.imported_models import fit_lightgbm, to_csv
from tests.support.job_helpers import wait_until
from tests.support.requirements import require_or_skip
from tests.support.websocket_client import DashboardClient

INSTALLED_COMMAND = os.environ.get("ENSEMBLE_COMMAND")


@pytest.fixture(scope="module")
def server():
    with (
        serve_app([INSTALLED_COMMAND], {"PYTHONPATH": ""})
        if INSTALLED_COMMAND
        else serve_app(DASHBOARD_COMMAND) as running_server
    ):
        yield running_server


@pytest.mark.parametrize("page", PAGES)
def test_deep_link_to_each_page_renders(server, page):
    with DashboardClient(server.url) as client:
        client.open("" if page == HOME_PAGE else page, n_estimators=5)
        assert not client.list_errors()
        assert client.text() or client.get_charts()


@pytest.mark.parametrize("data", get_datasets())
def test_each_bundled_dataset_renders(server, data):
    with DashboardClient(server.url) as client:
        client.open(data=data, n_estimators=3)
        assert not client.list_errors()
        assert client.get_charts()


def test_streamlit_config_is_loaded_from_any_working_directory(server):
    with DashboardClient(server.url) as client:
        client.open()
        assert client.theme.light.primary_color == "#0072B2"


def test_long_fit_does_not_block_other_sessions(server, background):
    with DashboardClient(server.url) as busy_client, DashboardClient(server.url) as other_client:
        other_client.open()
        busy_client.open(n_estimators=1)
        busy_client.upload("survey.csv", generate_survey_csv(random.Random(0), 30_000))
        fit_future = background(busy_client.set, "Number of trees", 500)
        wait_until(lambda: busy_client.get_elements("progress"))
        other_client.set("Number of trees", 20)
        other_client.set("Max depth", 3)
        progress_bars = busy_client.get_elements("progress")
        wait_until(
            lambda: fit_future.done() or busy_client.get_elements("progress") != progress_bars
        )
        assert progress_bars and busy_client.get_elements("progress") not in ([], progress_bars), (
            "the fit ended first"
        )


def test_uploaded_lightgbm_model_opens_in_chromium(server, background, tmp_path):
    """The installed environment has no LightGBM."""
    require_or_skip(find_chromium(), "Chromium on the PATH, or Chrome's path in ENSEMBLE_BROWSER")
    estimator, X, y = fit_lightgbm()
    estimator.booster_.save_model(tmp_path / "model.txt")
    (tmp_path / "rows.csv").write_bytes(to_csv(X.assign(outcome=y)))

    def open_model():
        with launch_chromium() as browser:
            page = browser.new_page(viewport=PROJECTOR_VIEWPORT)
            page.set_default_timeout(TIMEOUT_SECONDS * 1000)
            page.goto(server.url)
            for name, expected_text in (
                ("model.txt", "Now upload a table"),
                ("rows.csv", "LightGBM (imported), 12 trees"),
            ):
                wait_for_idle(page)
                uploader = page.locator("[data-testid=stSidebar] input[type=file]")
                uploader.set_input_files(tmp_path / name)
                page.get_by_text(expected_text).first.wait_for()
            wait_for_idle(page)
            return page.locator("dl", has_text="Accuracy on supplied rows").inner_text()

    # On another thread, because other tests may have left Playwright running on this one.
    assert f"{estimator.score(X, y):.4f}" in background(open_model).result()


if INSTALLED_COMMAND:

    def test_explore_model_starts_the_installed_dashboard(tmp_path):
        program = (
            "import ensemble_core as ec, urllib.request as request\n"
            "model = ec.fit(ec.make_problem(ec.load_dataset('iris')), 'decision_tree')\n"
            "with ec.explore_model(model, open_browser=False) as dashboard:\n"
            "    request.build_opener(request.ProxyHandler({})).open(dashboard.url)"
        )
        python = Path(INSTALLED_COMMAND).with_name("python")
        subprocess.run([python, "-I", "-c", program], cwd=tmp_path, check=True)

    def test_every_dataset_lesson_and_template_is_installed():
        [package] = (
            Path(INSTALLED_COMMAND).parents[1].glob("lib/python*/site-packages/ensemble_core")
        )
        installed_directories = {"ensemble_core": package, "data": package / "dashboard" / "data"}
        installed_directories["pages"] = package / "dashboard" / "pages"
        for source, target in installed_directories.items():
            assert list_relative_paths(ROOT / source) <= list_relative_paths(target)

    def list_relative_paths(directory):
        files = (file for file in directory.rglob("*.*") if file.suffix != ".pyc")
        return {file.relative_to(directory) for file in files}
