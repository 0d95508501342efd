"""Classroom scenarios in which every student moves sliders: on one model, or each on their own."""

import random
import time
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice

import httpx
import numpy as np
from joblib import Parallel, cpu_count, delayed
from sklearn.ensemble import RandomForestClassifier

import ensemble_core as ec
from benchmarks.classroom_load import (
    SLIDER_LABELS,
    LoadTest,
    compute_percentile_ms,
    move_random_slider,
    move_sliders,
)
from benchmarks.classroom_support import print_load_tests, print_target_status, serve_warm_dashboard
from benchmarks.measuring import time_call
from ensemble_core.training.parameters import MAX_DEPTH
from tests.support.harness import TEXTBOOK_APP, serve_app
from tests.support.websocket_client import DashboardClient, RoundTrip

_BASELINE_MOVE_COUNT = 20
_BASELINE_FIT_COUNT = 60
_DRAG_SECONDS = 1.0
_DISPLAY_INTERVAL_SECONDS = 1 / 60  # a browser reports the pointer once per display frame
_RETRY_SECONDS = 0.1  # after a frame whose fit is not ready, as in frames.js


def run_class_scenario(student_count: int = 100, duration_seconds: int = 30) -> None:
    """Compare latency on a shared model, with clicks and with drags, with the textbook app's."""
    baseline_test, rng = LoadTest(0), random.Random(0)
    with serve_app(TEXTBOOK_APP) as server, DashboardClient(server.url) as client:
        client.open()
        baseline_test.slider_moves = [
            move_random_slider(client, rng) for _ in range(_BASELINE_MOVE_COUNT)
        ]
    frames: list[RoundTrip] = []
    with serve_warm_dashboard() as server, ExitStack() as stack:
        clients = [stack.enter_context(DashboardClient(server.url)) for _ in range(student_count)]
        for client in clients:
            client.open()
        click_tasks = [partial(move_sliders, client, SLIDER_LABELS) for client in clients]
        drag_tasks = [partial(_drag_sliders, client, frames) for client in clients]
        # A drag is part of the 3 s between moves.
        load_tests = {
            f"{student_count}, clicking": LoadTest(duration_seconds).run(click_tasks),
            f"{student_count}, dragging": LoadTest(duration_seconds, 3 - _DRAG_SECONDS).run(
                drag_tasks
            ),
        }
        memory_mb = server.get_memory_mb()
    print_load_tests({"Textbook app, 1": baseline_test, **load_tests})
    target_ms = compute_percentile_ms(baseline_test.slider_moves, 95) / 2
    for name, load_test in load_tests.items():
        print_target_status(
            f"{name}: no errors, and p95 within half the textbook app's ({target_ms:.0f} ms)",
            compute_percentile_ms(load_test.slider_moves, 95) <= target_ms
            and not (load_test.errors or load_test.unfinished_count),
        )
    drag_count = max(1, len(load_tests[f"{student_count}, dragging"].slider_moves))
    print(f"\nFrames per drag: {len(frames) / drag_count:.1f}")
    print(f"Final memory, including workers: {memory_mb:,.0f} MB")


def run_own_scenario(student_count: int = 100, duration_seconds: int = 40) -> None:
    """Count the views per second when each student fits their own seed of a forest on heart."""
    fit_rate = _measure_library_fit_rate()
    with serve_warm_dashboard() as server, ExitStack() as stack:
        clients = [stack.enter_context(DashboardClient(server.url)) for _ in range(student_count)]
        for seed, client in enumerate(clients, 1):
            client.open(data="heart", random_state=seed)
        tasks = [partial(_move_to_new_depths, client) for client in clients]
        page_seconds = server.get_page_cpu_seconds()
        load_test = LoadTest(duration_seconds)
        elapsed_seconds, _ = time_call(partial(load_test.run, tasks))
        page_seconds = server.get_page_cpu_seconds() - page_seconds
        memory_mb = server.get_memory_mb()
    print_load_tests({f"{student_count}, own seeds": load_test})
    view_count = len(load_test.slider_moves)
    view_rate = view_count / elapsed_seconds
    print_target_status(
        f"1.5x as many views per second ({view_rate:.1f}) as scikit-learn makes fits "
        f"({fit_rate:.1f}): {view_rate / fit_rate:.2f}x",
        view_rate >= 1.5 * fit_rate,
    )
    print(f"\nCPU time of the page process per view: {1000 * page_seconds / view_count:.0f} ms")
    print(f"Final memory, including workers: {memory_mb:,.0f} MB")


def _drag_sliders(
    client: DashboardClient, frames: list[RoundTrip], load_test: LoadTest, rng: random.Random
) -> None:
    """Drag a slider for `_DRAG_SECONDS` with one frame request in flight, release it, and repeat.

    A move's latency runs from the release to the end of its rerun.
    """
    for _ in load_test.pace_requests(rng):
        label = rng.choice(SLIDER_LABELS)
        _, widget, _ = client.find(label)
        slider = next(s for s in client.get_scene()["sliders"] if widget.id.endswith(s["key"]))
        end_position = rng.randint(int(slider["low"]), int(slider["high"]))
        known_digests = [
            part["digest"] for chart in client.get_charts() for part in chart["parts"].values()
        ]
        shown_position = slider["position"]
        start_time = time.monotonic()
        while (remaining_seconds := start_time + _DRAG_SECONDS - time.monotonic()) > 0:
            distance = (end_position - slider["position"]) * remaining_seconds / _DRAG_SECONDS
            if (position := round(end_position - distance)) == shown_position:
                time.sleep(_DISPLAY_INTERVAL_SECONDS)
                continue
            request = {"positions": {slider["key"]: position}, "known": known_digests}
            try:
                response = client.request_frame(timeout=remaining_seconds, **request)
            except httpx.TimeoutException:  # the release does not wait for the last frame
                break
            if response.status_code == httpx.codes.OK:
                shown_position = position
                frames.append(RoundTrip(response.elapsed.total_seconds(), len(response.content)))
            elif response.status_code in (httpx.codes.ACCEPTED, httpx.codes.TOO_MANY_REQUESTS):
                time.sleep(_RETRY_SECONDS)
            else:
                response.raise_for_status()
        value = widget.options[end_position] if widget.options else end_position
        load_test.slider_moves.append(client.set(label, value))
        if error_messages := client.list_errors():
            raise RuntimeError(error_messages[0])


def _move_to_new_depths(client: DashboardClient, load_test: LoadTest, rng: random.Random) -> None:
    """Visit each limited depth at most once, so that every view needs a new fit."""
    depths = list(MAX_DEPTH.choices[:-1])
    rng.shuffle(depths)
    for index in load_test.pace_requests(rng, max_count=len(depths)):
        load_test.slider_moves.append(client.set(MAX_DEPTH.label, depths[index]))
        if error_messages := client.list_errors():
            raise RuntimeError(error_messages[0])


def _measure_library_fit_rate() -> float:
    """Return how many of the scenario's forests scikit-learn fits per second on all cores."""
    problem = ec.make_problem(ec.load_dataset("heart"), "HeartDisease")
    X, y = problem.X[: problem.n_train], problem.y[: problem.n_train]
    depths = islice(cycle(MAX_DEPTH.choices[:-1]), _BASELINE_FIT_COUNT)
    calls = [delayed(_fit_forest)(X, y, depth, seed) for seed, depth in enumerate(depths)]
    with Parallel(cpu_count()) as parallel:
        parallel(calls[: 4 * cpu_count()])  # starts the processes
        seconds, _ = time_call(partial(parallel, calls))
    return len(calls) / seconds


def _fit_forest(X: np.ndarray, y: np.ndarray, max_depth: int, seed: int) -> None:
    RandomForestClassifier(max_depth=max_depth, random_state=seed).fit(X, y)
