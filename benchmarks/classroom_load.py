"""Load-test a running server with simulated students who move sliders, without a browser.

    python -m benchmarks.classroom_load http://127.0.0.1:8501 --page votes --students 30

Prints a JSON summary. Exits with status 1 if a client failed or timed out, or no move completed.
"""

import argparse
import json
import math
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from tests.support.websocket_client import DashboardClient, RoundTrip

SLIDER_LABELS = ("Number of trees", "Max depth")
PERCENTILES = (50, 95, 100)
_JOIN_TIMEOUT_SECONDS = 15

type UserTask = Callable[[LoadTest, random.Random], None]


@dataclass
class LoadTest:
    """A load test of fixed duration, and its recorded round trips and errors."""

    duration_seconds: float
    think_seconds: float = 3.0  # mean pause between a user's requests
    page_loads: list[RoundTrip] = field(default_factory=list)
    slider_moves: list[RoundTrip] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    unfinished_count: int = 0  # threads still running after the join timeout
    stop_event: threading.Event = field(default_factory=threading.Event)

    def run(self, tasks: Sequence[UserTask]) -> LoadTest:
        """Run each task in its own thread, seeded by its index, for `duration_seconds`."""
        threads = [
            threading.Thread(target=self._run_task, args=(task, random.Random(seed)), daemon=True)
            for seed, task in enumerate(tasks)
        ]
        for thread in threads:
            thread.start()
        time.sleep(self.duration_seconds)
        self.stop_event.set()
        deadline = time.monotonic() + _JOIN_TIMEOUT_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        self.unfinished_count = sum(thread.is_alive() for thread in threads)
        return self

    def pace_requests(self, rng: random.Random, max_count: int = 1000) -> Iterator[int]:
        """Yield up to `max_count` times, each after a random think time, until the test stops."""
        for index in range(max_count):
            if self.stop_event.wait(self.think_seconds * rng.uniform(0.5, 1.5)):
                return
            yield index

    def _run_task(self, task: UserTask, rng: random.Random) -> None:
        self.stop_event.wait(rng.uniform(0, self.think_seconds))  # staggers the start times
        try:
            task(self, rng)
        except Exception as error:
            self.errors.append(repr(error))


def move_random_slider(
    client: DashboardClient, rng: random.Random, slider_labels: Sequence[str] = SLIDER_LABELS
) -> RoundTrip:
    """Set one of `slider_labels` to a random value. Raise RuntimeError if the page has an error."""
    label = rng.choice(slider_labels)
    _, slider, _ = client.find(label)
    round_trip = client.set(label, rng.choice(slider.options or range(1, int(slider.max) + 1)))
    if error_messages := client.list_errors():
        raise RuntimeError(error_messages[0])
    return round_trip


def move_sliders(
    client: DashboardClient, slider_labels: Sequence[str], load_test: LoadTest, rng: random.Random
) -> None:
    """Move the sliders of the open page of `client` until `load_test` stops."""
    for _ in load_test.pace_requests(rng):
        load_test.slider_moves.append(move_random_slider(client, rng, slider_labels))


def simulate_student(
    url: str, page: str, slider_labels: Sequence[str], load_test: LoadTest, rng: random.Random
) -> None:
    """Open `page` and move sliders until `load_test` stops."""
    with DashboardClient(url) as client:
        load_test.page_loads.append(client.open(page))
        move_sliders(client, slider_labels, load_test, rng)


def compute_percentile_ms(round_trips: Sequence[RoundTrip], percentile: int) -> float:
    """Return the nearest-rank latency percentile in ms, or NaN if `round_trips` is empty."""
    latencies = sorted(round_trip.seconds for round_trip in round_trips)
    if not latencies:
        return math.nan
    return 1000 * latencies[math.ceil(percentile * len(latencies) / 100) - 1]


def make_count_parser(max_count: int) -> Callable[[str], int]:
    """Return an argparse type that accepts an integer from 1 to `max_count`."""

    def parse_count(text: str) -> int:
        if not text.isdecimal() or not 0 < int(text) <= max_count:
            raise argparse.ArgumentTypeError(
                f"must be an integer from 1 to {max_count}; got {text!r}"
            )
        return int(text)

    return parse_count


def _summarize_latency(round_trips: Sequence[RoundTrip]) -> dict[str, float]:
    return {
        f"p{percentile}": round(compute_percentile_ms(round_trips, percentile), 1)
        for percentile in PERCENTILES
    }


def main() -> int:
    parser = argparse.ArgumentParser(description="Load-test a server on a loopback address.")
    parser.add_argument("url", help="server URL, such as http://127.0.0.1:8501")
    parser.add_argument("--page", default="", help="URL path of the page")
    parser.add_argument("--sliders", nargs="+", default=SLIDER_LABELS, help="slider labels")
    parser.add_argument("--students", type=make_count_parser(200), default=30, help="client count")
    parser.add_argument(
        "--think", type=make_count_parser(60), default=3, help="mean think time, in seconds"
    )
    parser.add_argument("--seconds", type=make_count_parser(300), default=20, help="test duration")
    arguments = parser.parse_args()
    task = partial(simulate_student, arguments.url, arguments.page, arguments.sliders)
    load_test = LoadTest(arguments.seconds, arguments.think).run([task] * arguments.students)
    summary = {
        "moves": len(load_test.slider_moves),
        "load_ms": _summarize_latency(load_test.page_loads),
        "move_ms": _summarize_latency(load_test.slider_moves),
        "unfinished": load_test.unfinished_count,
        "errors": Counter(load_test.errors),
    }
    print(json.dumps(summary))
    return int(bool(load_test.errors or load_test.unfinished_count or not load_test.slider_moves))


if __name__ == "__main__":
    raise SystemExit(main())
