"""Smoke test for check_image.sh: run the image's command, upload a file and fit a model."""

import json
import random
import subprocess
import sys

from benchmarks.classroom import generate_survey_csv
from tests.support.harness import run_server
from tests.support.websocket_client import DashboardClient


def check_container(temporary_directory: str, container: str) -> None:
    storage_options = [
        "--storage-driver",
        "vfs",
        "--root",
        f"{temporary_directory}/store",
        "--runroot",
        f"{temporary_directory}/run",
    ]
    buildah = ["buildah", *storage_options]
    image_config = json.loads(subprocess.check_output([*buildah, "inspect", container]))["Docker"][
        "config"
    ]
    run_command = [*buildah, "run", "--env", "STREAMLIT_SERVER_ADDRESS=127.0.0.1", container, "--"]
    health_command = [*run_command, *image_config["Healthcheck"]["Test"][1:]]
    with run_server([*run_command, *image_config["Cmd"]], {}, 8501) as server:
        subprocess.run(health_command, check=True)
        with DashboardClient(server.url) as client:
            client.open(model="xgboost")
            client.upload("survey.csv", generate_survey_csv(random.Random(0), 500))
            assert client.get_charts() and not client.list_errors()
        app_process = next(
            p for p in server.list_processes() if p.cmdline()[1:] == image_config["Cmd"][1:]
        )
        assert app_process.uids().real == int(image_config["User"]) != 0
        app_process.terminate()
        server.process.wait(10)
    assert subprocess.run(health_command, capture_output=True).returncode != 0
    print("The image builds, serves and fits without root or a network, and stops on SIGTERM.")


if __name__ == "__main__":
    check_container(*sys.argv[1:])
