"""`explore_model` starts a private server in a child process, which ends with its parent."""

import subprocess
import sys
from urllib.parse import parse_qsl, urlsplit

import httpx
import psutil
import pytest

import ensemble_core as ec
from ensemble_core.exploring import EXPLORED_VIEW
from tests.support.harness import ROOT
from tests.support.imported_models import fit_lightgbm
from tests.support.job_helpers import wait_until
from tests.support.websocket_client import DashboardClient

SCRIPT = """
import ensemble_core as ec
model = ec.fit(ec.make_problem(ec.load_dataset("iris")), "random_forest", n_estimators=5)
print(f"{model.validation_score:.4f}", flush=True)
ec.explore_model(model, open_browser=False)
"""


def test_server_shows_the_model_on_loopback_to_whoever_has_its_path():
    estimator, X, y = fit_lightgbm()
    with ec.explore_model(estimator, X, y, open_browser=False) as dashboard:
        address = urlsplit(dashboard.url)
        assert dict(parse_qsl(address.query)) == EXPLORED_VIEW
        origin = f"http://{address.netloc}"
        server = psutil.Process(dashboard._process.pid)
        with DashboardClient(origin + address.path.rstrip("/")) as client:
            client.open(**EXPLORED_VIEW)
            assert not client.list_errors()
            assert f"{estimator.score(X, y):.4f}" in client.text()
        listeners = [each for each in server.net_connections() if each.status == "LISTEN"]
        assert [each.laddr.ip for each in listeners] == ["127.0.0.1"]
        token = address.path.strip("/")
        assert len(token) == 32 and token not in " ".join(server.cmdline())
        for path in ("/", "/_stcore/health", f"/{token[:-1]}/"):
            response = httpx.get(origin + path, trust_env=False)
            assert response.status_code == 403 and token not in f"{response.text}{response.headers}"
    assert not server.is_running()


def test_script_keeps_serving_at_its_end_and_the_server_ends_with_it():
    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT], cwd=ROOT, stdout=subprocess.PIPE, text=True
    ) as script:
        try:
            score, address_line, prompt = (script.stdout.readline().strip() for _ in range(3))
            assert "Ctrl+C" in prompt
            with DashboardClient(address_line.split()[-1].partition("/?")[0]) as client:
                client.open(**EXPLORED_VIEW)
                assert score in client.text() and "Validation accuracy" in client.text()
            [server] = psutil.Process(script.pid).children()
        finally:
            script.kill()
    wait_until(lambda: has_exited(server))


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_arguments_are_checked():
    estimator, X, y = fit_lightgbm()
    with pytest.raises(ec.InputError, match="needs X and y"):
        ec.explore_model(estimator)
    with pytest.raises(ec.InputError, match="already has its rows"):
        ec.explore_model(ec.import_model(estimator, X, y), X, y)
