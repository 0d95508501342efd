"""Timing helpers and Markdown table output for the benchmarks."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence

# Operation name, this project's seconds, the baseline's seconds, and the target speedup.
type SpeedupRow = tuple[str, float, float, str]


def time_call[T](function: Callable[[], T]) -> tuple[float, T]:
    """Call `function`, and return the elapsed seconds and its result."""
    start_time = time.perf_counter()
    result = function()
    return time.perf_counter() - start_time, result


def measure_median_seconds(function: Callable[[], object], repeat_count: int = 7) -> float:
    """Return the median seconds of `repeat_count` calls of `function`.

    `function` must not read results that its earlier calls cached.
    """
    return statistics.median(time_call(function)[0] for _ in range(repeat_count))


def format_duration(seconds: float) -> str:
    """Format `seconds` as "1.25 s", "125 ms" or "1.2 ms"."""
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{1000 * seconds:.{0 if seconds >= 0.01 else 1}f} ms"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, flushing each row as `rows` yields it."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def print_speedups(baseline_name: str, rows: Iterable[SpeedupRow]) -> None:
    """Print each operation's time, the baseline's time, the speedup and its target."""
    print_table(
        ("Operation", "Ensemble Explorer", baseline_name, "Speedup", "Target"),
        (
            (
                operation,
                format_duration(seconds),
                format_duration(baseline_seconds),
                f"{baseline_seconds / seconds:.1f}",
                target,
            )
            for operation, seconds, baseline_seconds, target in rows
        ),
    )
