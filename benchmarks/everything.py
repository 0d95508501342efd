"""Benchmark every page, control and public function, on every input and model family.

Usage: python -m benchmarks.everything

A full run takes over an hour; the options select a subset.
"""

import argparse
import statistics
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager

from benchmarks.every_control import Timing, time_pages
from benchmarks.every_fit import SEED, time_comparison, time_fits
from benchmarks.every_function import FunctionCost, measure_functions
from benchmarks.inputs import SHAPES, generate_csv
from benchmarks.measuring import format_duration, print_table
from benchmarks.slider import time_round_trips
from ensemble_core.training.families import FAMILIES
from pages.widgets.navigation import PAGES
from tests.support.harness import Server, serve_app
from tests.support.websocket_client import DashboardClient

BUNDLED_INPUTS = ("iris", "heart", "concrete")
_REGRESSION_INPUTS = ("concrete", "regression")


def list_cases(inputs: Sequence[str], families: Sequence[str]) -> list[tuple[str, str]]:
    """Return each (input name, family) pair in which the family supports the input's task."""
    return [
        (input_name, family)
        for input_name in inputs
        for family in families
        if input_name not in _REGRESSION_INPUTS or "regression" in FAMILIES[family].tasks
    ]


def benchmark_pages(inputs: Sequence[str], families: Sequence[str], pages: Sequence[str]) -> None:
    """Print the latency of controls and first views, then each interaction over its limit."""
    slow_rows: list[tuple[str, ...]] = []

    def iter_rows(server: Server, baseline_seconds: float) -> Iterator[tuple[object, ...]]:
        for input_name, family in list_cases(inputs, families):
            with _open_session(server, input_name, family) as client:
                timings = list(time_pages(server, client, pages))
            limit = _get_latency_limit(baseline_seconds, input_name)
            control_seconds = [
                timing.seconds
                for timing in timings
                if not (timing.used_worker or timing.is_first_view)
            ]
            first_view_seconds = [timing.seconds for timing in timings if timing.is_first_view]
            slow_rows.extend(
                (input_name, family, *_format_timing(timing))
                for timing in timings
                if timing.seconds > limit
            )
            within_limit_count = sum(seconds <= limit for seconds in control_seconds)
            yield (
                input_name,
                family,
                *_format_median_and_max(control_seconds),
                f"{within_limit_count} of {len(control_seconds)}",
                *_format_median_and_max(first_view_seconds),
                f"{server.get_memory_mb():,.0f} MB",
            )

    with serve_app() as server:
        print_table(
            (
                *("Input", "Family", "Control: median", "max", "within limit"),
                *("First view: median", "max", "Memory"),
            ),
            iter_rows(server, _measure_baseline_latency(server)),
        )
    print_table(("Input", "Family", "Over the limit", "Type", "Time"), slow_rows)


def benchmark_fits(inputs: Sequence[str], families: Sequence[str]) -> None:
    """Print the latency of slider moves that need a new fit.

    The target is 1.5 times the library's fit time, plus the latency limit of a move without a fit.
    """

    def iter_rows(server: Server, baseline_seconds: float) -> Iterator[tuple[object, ...]]:
        for input_name, family in list_cases(inputs, families):
            params = {"max_depth": 2, "random_state": SEED}
            with _open_session(server, input_name, family, **params) as client:
                fit_seconds = time_fits(server, client, input_name, family)
            page_seconds, library_seconds, _ = fit_seconds
            limit = 1.5 * library_seconds + _get_latency_limit(baseline_seconds, input_name)
            status = "met" if page_seconds <= limit else "missed"
            yield input_name, family, *map(format_duration, (*fit_seconds, limit)), status

    with serve_app() as server:
        print_table(
            (
                "Input",
                "Family",
                "Move with a fit",
                "Library fit",
                "on one core",
                "Target",
                "Status",
            ),
            iter_rows(server, _measure_baseline_latency(server)),
        )


def benchmark_comparisons(inputs: Sequence[str]) -> None:
    """Print the time of the Compare page's first view against sequential library fits."""

    def iter_rows(server: Server) -> Iterator[tuple[object, ...]]:
        for input_name in inputs:
            with _open_session(server, input_name, "random_forest", random_state=SEED) as client:
                fit_count, page_seconds, fit_seconds = time_comparison(server, client, input_name)
            durations = map(format_duration, (page_seconds, fit_seconds))
            yield input_name, fit_count, *durations, f"{page_seconds / fit_seconds:.2f}"

    with serve_app() as server:
        server.wait_for_idle()
        header = "Input", "Fits", "Compare: first view", "Library fits", "Ratio (at most 1.5)"
        print_table(header, iter_rows(server))


def benchmark_functions(inputs: Sequence[str], families: Sequence[str]) -> None:
    """Print the time and memory of each public function, on the generated inputs only."""
    measure_functions(generate_csv("small", seed=1), "xgboost")  # warm-up: excludes import time
    for input_name in (name for name in inputs if name in SHAPES):
        costs_by_family = {
            family: measure_functions(generate_csv(input_name), family)
            for _, family in list_cases([input_name], families)
        }
        rows = (
            (costs[0].function_name, *map(_format_cost, costs))
            for costs in zip(*costs_by_family.values(), strict=True)
        )
        print_table((input_name, *costs_by_family), rows)


def _measure_baseline_latency(server: Server) -> float:
    """Print and return the median seconds of a "Number of trees" move on Iris."""
    server.wait_for_idle()
    seconds = statistics.median(time_round_trips(server.url, "Number of trees"))
    print(f"Baseline latency (slider move on Iris): {format_duration(seconds)}\n")
    return seconds


def _get_latency_limit(baseline_seconds: float, input_name: str) -> float:
    return baseline_seconds * (3 if input_name in BUNDLED_INPUTS else 10)


@contextmanager
def _open_session(
    server: Server, input_name: str, family: str, **query_params: int
) -> Generator[DashboardClient]:
    """Yield a client with `family` selected and `input_name` loaded or uploaded."""
    is_bundled = input_name in BUNDLED_INPUTS
    with DashboardClient(server.url) as client:
        client.open("", model=family, data=input_name if is_bundled else "iris", **query_params)
        if not is_bundled:
            client.upload("table.csv", generate_csv(input_name))
        yield client


def _format_median_and_max(seconds: list[float]) -> tuple[str, str]:
    if not seconds:
        return "", ""
    return format_duration(statistics.median(seconds)), format_duration(max(seconds))


def _format_timing(timing: Timing) -> tuple[str, str, str]:
    interaction_type = "first view" if timing.is_first_view else "control"
    if timing.used_worker:
        interaction_type += ", uses a worker"
    return timing.location, interaction_type, format_duration(timing.seconds)


def _format_cost(cost: FunctionCost) -> str:
    return f"{format_duration(cost.seconds)}, {cost.megabytes:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("pages", "fits", "compare", "functions"))
    for option, choices in (
        ("inputs", (*BUNDLED_INPUTS, *SHAPES)),
        ("families", FAMILIES),
        ("pages", PAGES),
    ):
        parser.add_argument(f"--{option}", nargs="+", choices=list(choices), default=list(choices))
    arguments = parser.parse_args()
    if arguments.only in (None, "pages"):
        benchmark_pages(arguments.inputs, arguments.families, arguments.pages)
    if arguments.only in (None, "fits"):
        benchmark_fits(arguments.inputs, arguments.families)
    if arguments.only in (None, "compare"):
        benchmark_comparisons(arguments.inputs)
    if arguments.only in (None, "functions"):
        benchmark_functions(arguments.inputs, arguments.families)


if __name__ == "__main__":
    main()
