import re
from dataclasses import fields

import pytest
import yaml

from ensemble_core import launcher
from ensemble_core.config import Settings
from tests.support.harness import ROOT

VARIABLES = [f"ENSEMBLE_{field.name.upper()}" for field in fields(Settings)]


def list_replicas():
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    return {name: service for name, service in services.items() if "build" in service}


@pytest.mark.parametrize("variable", VARIABLES)
def test_compose_passes_the_setting_to_every_replica(variable):
    replicas = list_replicas()
    assert replicas
    for replica in replicas.values():
        assert replica["environment"].get(variable, "").startswith(f"${{{variable}:"), (
            f"Add `{variable}: ${{{variable}:-}}` to x-settings in compose.yaml."
        )


def test_compose_mounts_the_course_directory_where_the_setting_points():
    for replica in list_replicas().values():
        [mount] = [v for v in replica["volumes"] if "ENSEMBLE_COURSE" in v["source"]]
        assert mount["read_only"]
        assert replica["environment"]["ENSEMBLE_COURSE"].endswith(f":+{mount['target']}}}")


def test_every_nginx_upstream_resolves_every_replica_at_run_time():
    expected_addresses = [
        f"{name}:{replica['environment']['STREAMLIT_SERVER_PORT']}"
        for name, replica in list_replicas().items()
    ]
    upstreams = re.findall(
        r"upstream \w+ \{(.*?)\}", (ROOT / "deploy/nginx.conf").read_text(), re.S
    )
    assert upstreams
    for upstream in upstreams:
        assert re.findall(r"server (\S+) resolve\b", upstream) == expected_addresses


@pytest.mark.parametrize("key_name", ["", "missing.pem", "invalid.pem"])
def test_launcher_reports_an_unusable_certificate(key_name, tmp_path, monkeypatch, capsys):
    (tmp_path / "invalid.pem").write_text("not PEM")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STREAMLIT_SERVER_SSL_CERT_FILE", "invalid.pem")
    monkeypatch.setenv("STREAMLIT_SERVER_SSL_KEY_FILE", key_name)
    monkeypatch.setattr("sys.argv", ["ensemble-explorer"])
    with pytest.raises(SystemExit):
        launcher.main()
    assert f"STREAMLIT_SERVER_SSL_KEY_FILE={key_name!r}" in capsys.readouterr().err
