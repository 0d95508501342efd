"""Server startup and result output that the classroom scenarios share."""

import threading
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.classroom_load import PERCENTILES, LoadTest, compute_percentile_ms
from benchmarks.measuring import print_table
from tests.support.harness import Server, serve_app
from tests.support.websocket_client import RoundTrip


class MemorySample(NamedTuple):
    """The memory of the server process, and of it together with its workers."""

    server_mb: float
    total_mb: float


@contextmanager
def serve_warm_dashboard(env: Mapping[str, str] | None = None) -> Generator[Server]:
    """Start the dashboard with the container image's malloc setting, and wait for its warm-up."""
    with serve_app(env={"MALLOC_ARENA_MAX": "2", **(env or {})}) as server:
        server.wait_for_idle()
        yield server


@contextmanager
def sample_memory(server: Server, interval_seconds: float = 0.5) -> Generator[list[MemorySample]]:
    """Yield a list that receives a sample of `server` at each interval during the block."""
    samples: list[MemorySample] = []
    stop_event = threading.Event()

    def record_samples() -> None:
        while not stop_event.is_set():
            process_mb = server.list_memory_mb()
            samples.append(MemorySample(process_mb[0], sum(process_mb)))
            stop_event.wait(interval_seconds)

    thread = threading.Thread(target=record_samples)
    thread.start()
    try:
        yield samples
    finally:
        stop_event.set()
        thread.join()


def print_load_tests(load_tests: dict[str, LoadTest]) -> None:
    """Print a table of slider latencies with a row for each named test, then their errors."""

    def make_row(name: str, load_test: LoadTest) -> Sequence[object]:
        moves = load_test.slider_moves
        latencies = [
            f"{compute_percentile_ms(moves, percentile):,.0f}" for percentile in PERCENTILES
        ]
        failure_counts = len(load_test.errors), load_test.unfinished_count
        return name, len(moves), *latencies, _compute_mean_kb(moves), *failure_counts

    print_table(
        ("Students", "Moves", "p50 ms", "p95 ms", "Max ms", "kB per move", "Errors", "Unfinished"),
        (make_row(name, load_test) for name, load_test in load_tests.items()),
    )
    error_counts = Counter(error for load_test in load_tests.values() for error in load_test.errors)
    for error, count in error_counts.items():
        print(f"- {count} x {error}")


def _compute_mean_kb(round_trips: Sequence[RoundTrip]) -> int:
    total_bytes = sum(round_trip.nbytes for round_trip in round_trips)
    return round(total_bytes / 1000 / max(1, len(round_trips)))


def print_target_status(target: str, is_met: bool) -> None:
    """Print whether `target` was met."""
    print(f"- {'Met' if is_met else 'MISSED'}: {target}")
