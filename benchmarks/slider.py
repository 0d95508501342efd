"""Benchmark dragging a slider on the Boundary page against the textbook app.

Usage: python -m benchmarks.slider
"""

import math
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from playwright.sync_api import Browser, Page

from benchmarks.inputs import generate_csv
from benchmarks.measuring import SpeedupRow, format_duration, print_speedups, print_table
from tests.support.browser_steps import upload_file
from tests.support.harness import (
    PROJECTOR_VIEWPORT,
    TEXTBOOK_APP,
    Server,
    launch_chromium,
    serve_app,
    wait_for_idle,
)
from tests.support.slider_steps import locate_position, press_thumb
from tests.support.websocket_client import DashboardClient

TREE_COUNT = "Number of trees"
# The tree counts are distinct, so that no chart is served from the cache.
SLIDER_VALUES = {
    TREE_COUNT: [100 + (7 + 6 * step) * (-1) ** step for step in range(14)],
    "Max depth": [3, 8, 5, 10, 2, 7, 4] * 2,
}
OTHER_INPUTS = ("heart", "concrete", "26 classes", "50,000 rows")
DRAG_SECONDS = 4
POINTER_RATE = 60  # events per second

# The title and the first image, which are replaced together.
_GET_PICTURE = """() => document.querySelector('.js-plotly-plot image')?.href.baseVal
  + document.querySelector('[data-output=plane-heading], .gtitle')?.textContent"""
# Sets `window.elapsed` to a promise of the milliseconds from an event to the end of the first frame
# in which `isDone` holds, or of undefined after 10 seconds. After a release, that is when the new
# picture is drawn, the rerun has ended and no chart is still drawing.
_TIMER_SCRIPT = f"""eventType => {{
  const getPicture = {_GET_PICTURE};
  const initialPicture = getPicture();
  const isLive = document.querySelector('.ee-chart');
  const isRunning = () => document.querySelector(
    '.stApp:not([data-test-script-state=notRunning]), [data-stale=true], [aria-busy=true]');
  const initialUrl = location.href;
  const isNew = () => !getPicture().startsWith('undefined') && getPicture() !== initialPicture;
  const isDone = eventType === 'pointermove' ? isNew
    : () => (isLive ? location.href !== initialUrl : isNew()) && !isRunning();
  const elapsed = new Promise(resolve => addEventListener(eventType, event => {{
    const stopTimer = () => resolve(performance.now() - event.timeStamp);
    const poll = () => isDone()
      ? scheduler.postTask(stopTimer, {{priority: 'user-blocking'}})
      : requestAnimationFrame(poll);
    requestAnimationFrame(poll);
  }}, {{once: true, capture: true}}));
  window.elapsed = Promise.race([elapsed, new Promise(resolve => setTimeout(resolve, 10000))]);
}}"""
# Counts the animation frames that show another picture than the one before.
_COUNTER_SCRIPT = f"""() => {{
  const getPicture = {_GET_PICTURE};
  let picture = getPicture();
  window.pictureCount = 0;
  const poll = () => {{
    window.pictureCount += picture !== (picture = getPicture());
    requestAnimationFrame(poll);
  }};
  poll();
}}"""


@contextmanager
def open_dashboard(browser: Browser, server: Server, input_name: str = "iris") -> Iterator[Page]:
    """Open the Boundary page at depth 6, on a bundled data set or a generated upload."""
    is_upload = " " in input_name
    with browser.new_page(viewport=PROJECTOR_VIEWPORT) as page:
        page.goto(f"{server.url}/?max_depth=6&data={'iris' if is_upload else input_name}")
        wait_for_idle(page)
        if is_upload:
            upload_file(page, "table.csv", generate_csv(input_name))
            page.wait_for_url("**data=upload*", timeout=120_000)
            wait_for_idle(page)
        server.wait_for_idle()
        yield page


def time_event(page: Page, event_type: str, action: Any) -> float:
    """Return the seconds from the event that `action` causes to its result; NaN if none comes."""
    page.evaluate(_TIMER_SCRIPT, event_type)
    action()
    return (page.evaluate("window.elapsed") or math.nan) / 1000


def move_thumb(page: Page, label: str, value: int, is_live: bool) -> None:
    """Move the pressed slider to `value`. The dashboard's depth slider has 0-based positions."""
    position = value - 1 if is_live and label != TREE_COUNT else value
    page.mouse.move(*locate_position(page, label, position))


def time_inputs(page: Page, label: str, values: list[int]) -> list[float]:
    """Return the seconds from each pointer move of one drag to its picture."""
    press_thumb(page, label)
    seconds = []
    for value in values:
        position = locate_position(page, label, value if label == TREE_COUNT else value - 1)
        seconds.append(time_event(page, "pointermove", lambda xy=position: page.mouse.move(*xy)))
        page.wait_for_timeout(100)
    page.mouse.up()
    wait_for_idle(page)
    return seconds


def time_releases(page: Page, label: str, is_live: bool) -> Iterator[float]:
    """Yield the seconds from each release of the slider until the page is drawn and idle."""
    for value in SLIDER_VALUES[label]:
        press_thumb(page, label)
        move_thumb(page, label, value, is_live)
        page.wait_for_timeout(300)
        yield time_event(page, "pointerup", page.mouse.up)
        wait_for_idle(page)


def measure_drag_rate(page: Page, max_tree_count: int) -> float:
    """Return the pictures per second while Number of trees is dragged back and forth."""
    low_x, y = locate_position(page, TREE_COUNT, 9)
    high_x, _ = locate_position(page, TREE_COUNT, max_tree_count)
    press_thumb(page, TREE_COUNT)
    page.evaluate(_COUNTER_SCRIPT)
    start_time = time.perf_counter()
    while (elapsed := time.perf_counter() - start_time) < DRAG_SECONDS:
        page.mouse.move(low_x + (high_x - low_x) * abs(2 * elapsed / DRAG_SECONDS - 1), y)
        time.sleep(max(0, start_time + elapsed + 1 / POINTER_RATE - time.perf_counter()))
    rate = page.evaluate("window.pictureCount") / (time.perf_counter() - start_time)
    page.mouse.up()
    wait_for_idle(page)
    return rate


def time_round_trips(url: str, label: str) -> Iterator[float]:
    """Yield the server round-trip seconds for each value of the slider `label`."""
    offset = 3 if label == TREE_COUNT else 0  # avoids the tree counts that the browser visited
    with DashboardClient(url) as client:
        client.open(max_depth=6)
        for value in SLIDER_VALUES[label]:
            yield client.set(label, value + offset).seconds


def compare_servers(browser: Browser, server: Server, baseline: Server) -> Iterator[SpeedupRow]:
    """Yield the median latencies on Iris. Moves alternate, so that load affects both equally."""
    for label, values in SLIDER_VALUES.items():
        with open_dashboard(browser, server) as page, open_dashboard(browser, baseline) as other:
            input_seconds = statistics.median(time_inputs(page, label, [n + 1 for n in values]))
            releases = zip(
                time_releases(page, label, True), time_releases(other, label, False), strict=True
            )
            release_seconds, baseline_seconds = np.nanmedian(list(releases), axis=0)
        yield f"{label}: input to picture", input_seconds, baseline_seconds, "12; aim 20"
        yield f"{label}: release to idle page", release_seconds, baseline_seconds, "4; aim 6"
        if label == TREE_COUNT:
            with open_dashboard(browser, server) as page:
                rate = measure_drag_rate(page, 200)
            operation = f"{label}: interval between pictures ({rate:.1f} a second)"
            yield operation, 1 / rate, baseline_seconds, "15; aim 25"
        trips = zip(
            time_round_trips(server.url, label), time_round_trips(baseline.url, label), strict=True
        )
        trip_seconds, baseline_trip_seconds = np.median(list(trips), axis=0)
        yield f"{label}: server round trip", trip_seconds, baseline_trip_seconds, "10"


def compare_inputs(browser: Browser, server: Server) -> Iterator[tuple[str, ...]]:
    """Yield each input's median latency from input to picture, and its ratio to that of Iris."""
    iris_seconds: dict[str, float] = {}
    for input_name in ("iris", *OTHER_INPUTS):
        cells = [input_name]
        with open_dashboard(browser, server, input_name) as page:
            for depth in (3, 5, 6):  # fits the depths to time
                press_thumb(page, "Max depth")
                move_thumb(page, "Max depth", depth, True)
                page.mouse.up()
                wait_for_idle(page)
            server.wait_for_idle()
            for label, values in (("Max depth", [3, 5, 6] * 3), (TREE_COUNT, [*range(90, 10, -9)])):
                seconds = statistics.median(time_inputs(page, label, values))
                ratio = seconds / iris_seconds.setdefault(label, seconds)
                cells.append(f"{format_duration(seconds)} ({ratio:.1f}x)")
        yield tuple(cells)


def measure_first_visit(browser: Browser, server: Server) -> float:
    """Return the megabytes that a first visit transfers over HTTP."""
    with open_dashboard(browser, server) as page:
        sizes = page.evaluate("performance.getEntries().map(entry => entry.transferSize ?? 0)")
    return sum(sizes) / 1e6


def main() -> None:
    with launch_chromium() as browser, serve_app() as server:
        with serve_app(TEXTBOOK_APP) as baseline:
            print_speedups("Textbook app", compare_servers(browser, server, baseline))
        header = "Input to picture (target 3x)", "Max depth", TREE_COUNT
        print_table(header, compare_inputs(browser, server))
        print(f"First visit: {measure_first_visit(browser, server):.2f} MB (target 2.7)")


if __name__ == "__main__":
    main()
