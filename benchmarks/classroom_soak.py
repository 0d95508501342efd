"""The classroom benchmark's soak test: the server's memory under mixed work, against its bound."""

import random
from collections import Counter
from functools import partial

import numpy as np

from benchmarks import large_files
from benchmarks.classroom_load import (
    LoadTest,
    move_random_slider,
)
from benchmarks.classroom_support import print_target_status, sample_memory, serve_warm_dashboard
from benchmarks.measuring import print_table
from ensemble_core.config import load_config
from tests.support.websocket_client import DashboardClient

_MAX_MEMORY_GROWTH = 0.05  # relative rise in the server's peak, from the fourth fifth to the last
_AWAY_FRACTION = 0.4  # of the duration, so that uploads both accumulate and expire
_THINK_SECONDS = 8.0
_DATASETS = ("iris", "heart", "concrete", "moons")
_PAGES = ("votes", "tree", "data", "explain")
_UPLOAD_ROW_COUNTS = (2000, 160_000, 310_000, 310_000)  # up to 19 MB
_PERIOD_COUNT = 5


def run_soak_scenario(student_count: int = 10, duration_seconds: int = 900) -> None:
    """Track memory while `student_count` concurrent students start and end sessions."""
    outcomes: list[str] = []
    env = {"ENSEMBLE_AWAY_MINUTES": str(_AWAY_FRACTION * duration_seconds / 60)}
    with serve_warm_dashboard(env) as server, sample_memory(server, 2.0) as samples:
        tasks = [partial(_run_short_sessions, server.url, outcomes)] * student_count
        load_test = LoadTest(duration_seconds, _THINK_SECONDS).run(tasks)
    print(f"{len(load_test.page_loads)} sessions, {len(load_test.slider_moves)} slider moves")
    print(
        *(f"- {count} x {name}" for name, count in Counter(outcomes + load_test.errors).items()),
        sep="\n",
        end="\n\n",
    )
    peaks = [period.max(axis=0) for period in np.array_split(np.array(samples), _PERIOD_COUNT)]
    print_table(
        ("Fifth", "Server's peak MB", "Peak MB, including workers"),
        [
            ("At the start", *map(round, samples[0])),
            *((number, *map(round, peak)) for number, peak in enumerate(peaks, start=1)),
        ],
    )
    added_mb = max(sample.server_mb for sample in samples) - samples[0].server_mb
    bound_mb = load_config().memory_mb
    print_target_status(
        f"the server grows by less than the bound of {bound_mb:,} MB ({added_mb:,.0f} MB)",
        added_mb < bound_mb,
    )
    growth = peaks[-1][0] / peaks[-2][0] - 1
    print_target_status(
        f"growth below {_MAX_MEMORY_GROWTH:.0%} in the last fifth ({growth:+.0%})",
        growth < _MAX_MEMORY_GROWTH,
    )


def _run_short_sessions(
    url: str, outcomes: list[str], load_test: LoadTest, rng: random.Random
) -> None:
    """Run sessions of 3 to 7 requests until `load_test` stops. Two in three upload a file."""
    while not load_test.stop_event.is_set():
        with DashboardClient(url) as client:
            has_file = rng.random() < 2 / 3
            load_test.page_loads.append(
                client.open(
                    data=rng.choice(_DATASETS),
                    random_state=rng.randrange(1000),
                    n_estimators=10 if has_file else 500,
                )
            )
            if has_file:
                outcomes.append(_upload_survey(client, rng))
            for _ in load_test.pace_requests(rng, max_count=rng.randint(3, 7)):
                if rng.random() < 0.25:
                    client.open(rng.choice(_PAGES))
                else:
                    load_test.slider_moves.append(move_random_slider(client, rng, ["Max depth"]))


def _upload_survey(client: DashboardClient, rng: random.Random) -> str:
    """Upload a new file, and return the outcome. Dismiss a refusal at the memory bound."""
    frame = large_files.generate_survey_frame(rng.getrandbits(64), rng.choice(_UPLOAD_ROW_COUNTS))
    client.upload("survey.csv", large_files.write_csv(frame))
    if not any("enough free memory" in message for message in client.list_errors()):
        return "upload accepted"
    client.click("Dismiss")
    return "upload refused at the bound"
