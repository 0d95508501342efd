"""Classroom scenarios with long jobs: Compare, a large prediction and a large heatmap link."""

import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from random import Random

import numpy as np
import pandas as pd
import psutil

from benchmarks.classroom_load import SLIDER_LABELS, LoadTest, move_random_slider
from benchmarks.classroom_support import print_load_tests, print_target_status, serve_warm_dashboard
from benchmarks.measuring import print_table, time_call
from pages.widgets.text import escape_markdown
from tests.support.harness import Server
from tests.support.websocket_client import DashboardClient

_SPLIT_COUNT = 3
_POLL_SECONDS = 0.2
_CLASS_COUNT = 100
_TRAINING_ROW_COUNT = 2000
_PREDICTED_ROW_COUNT = 200_000
_ESTIMATE_PATTERN = re.compile(r"roughly (\d+) (second|minute)")


@dataclass
class _CompareTimeline:
    """What one student's Compare page showed, in seconds since the class opened it."""

    split_times: dict[int, float] = field(default_factory=dict)  # by finished split count
    estimates: list[tuple[float, float]] = field(default_factory=list)  # (shown at, remaining)

    def record_page(self, client: DashboardClient, elapsed_seconds: float) -> None:
        """Record the progress that the running page of `client` shows."""
        for bar in client.get_elements("progress"):
            if match := _ESTIMATE_PATTERN.search(bar.text):
                remaining_seconds = int(match[1]) * (60 if match[2] == "minute" else 1)
                self.estimates.append((elapsed_seconds, remaining_seconds))
        if match := re.search(r"Provisional: (\d+) of", client.text()):
            self.split_times.setdefault(int(match[1]), elapsed_seconds)

    def get_split_time(self, split_count: int) -> float:
        """Return when the page first showed at least `split_count` finished splits."""
        return min(seconds for count, seconds in self.split_times.items() if count >= split_count)

    def compute_estimate_ratio(self, elapsed_seconds: float) -> float:
        """Return the estimated over the actual remaining time, as shown at `elapsed_seconds`."""
        shown_at, remaining_seconds = min(self.estimates, key=lambda e: abs(e[0] - elapsed_seconds))
        return remaining_seconds / (self.get_split_time(_SPLIT_COUNT) - shown_at)


def run_compare_scenario(student_count: int = 40) -> None:
    """Open Compare for all students at once, each with their own seed, and follow every page."""
    timelines = [_CompareTimeline() for _ in range(student_count)]
    with serve_warm_dashboard() as server, ExitStack() as stack:
        clients = [stack.enter_context(DashboardClient(server.url)) for _ in timelines]
        executor = stack.enter_context(ThreadPoolExecutor(student_count))
        start_time = time.monotonic()
        running = {
            executor.submit(
                client.open, "compare", random_state=seed, compare_repeats=_SPLIT_COUNT
            ): (client, timeline)
            for seed, (client, timeline) in enumerate(zip(clients, timelines, strict=True), 1)
        }
        while running:
            time.sleep(_POLL_SECONDS)
            for future, (client, timeline) in list(running.items()):
                if future.done():
                    future.result()
                    timeline.split_times[_SPLIT_COUNT] = time.monotonic() - start_time
                    del running[future]
                else:
                    timeline.record_page(client, time.monotonic() - start_time)
    times = {
        count: [timeline.get_split_time(count) for timeline in timelines]
        for count in range(1, _SPLIT_COUNT + 1)
    }
    print_table(
        ("Splits shown", "First student, s", "Last student, s"),
        ((count, f"{min(values):.1f}", f"{max(values):.1f}") for count, values in times.items()),
    )
    print_target_status("every first split before any second", max(times[1]) <= min(times[2]))
    for fraction in (0.1, 0.25, 0.5):
        seconds = fraction * statistics.median(times[_SPLIT_COUNT])
        ratios = [timeline.compute_estimate_ratio(seconds) for timeline in timelines]
        print_target_status(
            f"estimates at {seconds:.0f} s within 2x ({min(ratios):.2f} to {max(ratios):.2f})",
            min(ratios) >= 0.5 and max(ratios) <= 2,
        )


def run_predict_scenario() -> None:
    """Predict and download 200,000 rows of 100 classes while another student moves sliders."""
    training_csv = _generate_classes(_TRAINING_ROW_COUNT, seed=1).to_csv(index=False).encode()
    new_rows = _generate_classes(_PREDICTED_ROW_COUNT, seed=2).drop(columns="label")
    new_csv = new_rows.to_csv(index=False).encode()
    idle_test, busy_test, rng = LoadTest(0), LoadTest(0), Random(0)
    with (
        serve_warm_dashboard() as server,
        DashboardClient(server.url) as client,
        DashboardClient(server.url) as other_client,
        ThreadPoolExecutor(1) as executor,
    ):
        client.open()
        client.upload("training.csv", training_csv)
        client.open("export")
        other_client.open()
        server.wait_for_idle()
        idle_test.slider_moves = [move_random_slider(other_client, rng) for _ in range(30)]

        def predict_rows() -> bytes:
            client.upload("new.csv", new_csv, "New rows")
            client.click(escape_markdown(f"Predict {_PREDICTED_ROW_COUNT:,} rows"))
            return client.download(
                escape_markdown(f"Predictions for {_PREDICTED_ROW_COUNT:,} rows")
            )

        initial_cpu_seconds = _read_worker_cpu_seconds(server)
        final_cpu_seconds = dict(initial_cpu_seconds)  # sampled, since a used worker is replaced
        page_seconds = server.get_page_cpu_seconds()
        future = executor.submit(time_call, predict_rows)
        memory_samples = [server.get_memory_mb()]
        while not future.done():
            busy_test.slider_moves.append(move_random_slider(other_client, rng, SLIDER_LABELS))
            memory_samples.append(server.get_memory_mb())
            time.sleep(0.4)
            final_cpu_seconds |= _read_worker_cpu_seconds(server)
        elapsed_seconds, content = future.result()
        page_seconds = server.get_page_cpu_seconds() - page_seconds
    worker_seconds = sum(final_cpu_seconds.values()) - sum(initial_cpu_seconds.values())
    print_load_tests({"Another student, idle server": idle_test, "During the job": busy_test})
    print_target_status("a line for each row", content.count(b"\n") == _PREDICTED_ROW_COUNT + 1)
    print(f"\nUpload, prediction and {len(content) / 1e6:.0f} MB download: {elapsed_seconds:.1f} s")
    print(
        f"CPU: workers {worker_seconds:.1f} s; page process, with the moves, {page_seconds:.1f} s"
    )
    print(
        f"Memory, including workers: from {memory_samples[0]:,.0f} to {max(memory_samples):,.0f} MB"
    )


def run_heatmap_scenario() -> None:
    """Open a link to a 100 x 100 heatmap, then confirm it."""
    grid = {"sweep_max_depth": "1..100", "sweep_n_estimators": "1..100"}
    with serve_warm_dashboard() as server, DashboardClient(server.url) as client:
        open_link = partial(client.open, "sweeps", sweeps_section="heatmap", **grid)
        rows = []
        for name, action in (("Open the link", open_link), ("Run", partial(client.click, "Run"))):
            page_seconds = server.get_page_cpu_seconds()
            seconds = action().seconds
            page_seconds = server.get_page_cpu_seconds() - page_seconds
            rows.append((name, f"{seconds:.2f}", f"{page_seconds:.2f}", len(client.get_charts())))
            if action is open_link:
                is_priced = (
                    bool(_ESTIMATE_PATTERN.search(client.text())) and not client.get_charts()
                )
    print_table(("Action", "Seconds", "CPU seconds of the page process", "Charts"), rows)
    print_target_status("priced and confirmed first", is_priced)


def _read_worker_cpu_seconds(server: Server) -> dict[int, float]:
    """Return the CPU time of each live descendant of the server, by process ID."""
    cpu_seconds = {}
    for process in server.list_processes()[1:]:
        with suppress(psutil.NoSuchProcess):
            cpu_seconds[process.pid] = sum(process.cpu_times()[:2])
    return cpu_seconds


def _generate_classes(row_count: int, seed: int) -> pd.DataFrame:
    """Return eight features that are normally distributed around each class's center."""
    centers = np.random.default_rng(0).normal(size=(_CLASS_COUNT, 8))
    generator = np.random.default_rng(seed)
    classes = generator.integers(_CLASS_COUNT, size=row_count)
    values = generator.normal(centers[classes], 0.6).round(3)
    return pd.DataFrame(values).add_prefix("x").assign(label=[f"c{index}" for index in classes])
