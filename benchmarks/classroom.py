"""Load-test one server with a simulated class, and check the latency and memory targets.

Usage: python -m benchmarks.classroom SCENARIO
"""

import argparse
import inspect
import random
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from benchmarks.classroom_files import FILE_SCENARIOS
from benchmarks.classroom_jobs import (
    run_compare_scenario,
    run_heatmap_scenario,
    run_predict_scenario,
)
from benchmarks.classroom_load import (
    SLIDER_LABELS,
    LoadTest,
    compute_percentile_ms,
    make_count_parser,
    move_random_slider,
    move_sliders,
)
from benchmarks.classroom_sliders import run_class_scenario, run_own_scenario
from benchmarks.classroom_soak import run_soak_scenario
from benchmarks.classroom_support import print_load_tests, print_target_status, serve_warm_dashboard
from benchmarks.large_files import generate_survey_frame
from tests.support.websocket_client import DashboardClient, RoundTrip

DATASETS = ("iris", "heart", "concrete", "moons")
TREE_COUNT_LABELS = SLIDER_LABELS[:1]


def run_mixed_scenario(student_count: int = 40, duration_seconds: int = 90) -> None:
    """Measure slider latency on fitted models while one student in eight runs grid searches."""
    search_count = max(1, student_count // 8)
    completed_searches: list[RoundTrip] = []
    with serve_warm_dashboard() as server, ExitStack() as stack:
        clients = [
            stack.enter_context(DashboardClient(server.url))
            for _ in range(student_count - search_count)
        ]
        for seed, client in enumerate(clients):
            client.open(data=DATASETS[seed % len(DATASETS)], random_state=seed, n_estimators=500)
        server.wait_for_idle()
        rng, idle_test = random.Random(0), LoadTest(0)
        idle_test.slider_moves = [
            move_random_slider(client, rng, TREE_COUNT_LABELS) for client in clients * 3
        ]
        slider_tasks = [partial(move_sliders, client, TREE_COUNT_LABELS) for client in clients]
        search_tasks = [partial(_run_grid_searches, server.url, completed_searches)] * search_count
        slider_test = LoadTest(duration_seconds / 2).run(slider_tasks)
        mixed_test = LoadTest(duration_seconds).run([*slider_tasks, *search_tasks])
        memory_mb = server.get_memory_mb()
        print_load_tests(
            {
                "Idle server, sequential moves": idle_test,
                f"{len(clients)} on fitted models": slider_test,
                f"{len(clients)} on fitted models, {search_count} on grid searches": mixed_test,
            }
        )
        idle_p95 = compute_percentile_ms(idle_test.slider_moves, 95)
        ratio = compute_percentile_ms(mixed_test.slider_moves, 95) / idle_p95
        print_target_status(f"p95 within 3x that of the idle server ({ratio:.1f}x)", ratio <= 3)
        print_target_status("no errors", not mixed_test.errors)
        print(f"\nGrid searches completed: {len(completed_searches)}")
        print(f"Memory, including workers: {memory_mb:,.0f} MB")


def generate_survey_csv(rng: random.Random, row_count: int) -> bytes:
    """Return a CSV file with numeric and categorical columns, missing values and a noisy target.

    The content is seeded from `rng`, so successive calls do not hit the server's cache.
    """
    return generate_survey_frame(rng.getrandbits(64), row_count).to_csv(index=False).encode()


def _run_grid_searches(
    url: str, completed_searches: list[RoundTrip], load_test: LoadTest, rng: random.Random
) -> None:
    for _ in load_test.pace_requests(rng):
        with DashboardClient(url) as client:
            client.open()
            client.upload("survey.csv", generate_survey_csv(rng, 10_000))
            client.open("sweeps")
            completed_searches.append(client.set("Section", "Grid"))


def main() -> None:
    scenarios: dict[str, Callable[..., None]] = {
        "class": run_class_scenario,
        "own": run_own_scenario,
        "compare": run_compare_scenario,
        "predict": run_predict_scenario,
        "heatmap": run_heatmap_scenario,
        "mixed": run_mixed_scenario,
        "soak": run_soak_scenario,
        **FILE_SCENARIOS,
    }
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("scenario", choices=scenarios)
    parser.add_argument(
        "--students",
        dest="student_count",
        type=make_count_parser(200),
        help="default: the scenario's own, such as 100 for class",
    )
    parser.add_argument(
        "--seconds",
        dest="duration_seconds",
        type=make_count_parser(1800),
        help="default: the scenario's own, such as 900 for soak",
    )
    arguments = vars(parser.parse_args())
    run_scenario = scenarios[name := arguments.pop("scenario")]
    if unused_names := arguments.keys() - inspect.signature(run_scenario).parameters.keys():
        parser.error(f"the scenario {name} has no {' or '.join(sorted(unused_names))}")
    run_scenario(**arguments)


if __name__ == "__main__":
    main()
