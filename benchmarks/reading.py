"""Benchmark `read_table` against `pandas.read_csv` on well-formed CSV files.

Usage: python -m benchmarks.reading
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import print_table, time_call
from ensemble_core.readers import read_table

READERS = {"read_table": read_table, "read_csv": pd.read_csv}
REPEAT_COUNT = 5
BYTES_PER_MB = 2**20

type TableRow = tuple[str, str, str, str, str]


@dataclass(frozen=True)
class ReadCost:
    """The time and memory of reading one file."""

    seconds: float  # minimum over the repeats
    megabytes: float  # increase in the process's peak RSS during the first read


def write_csv(path: Path, row_count: int, numeric_count: int, categorical_count: int) -> None:
    """Write a CSV file with `numeric_count` numeric and `categorical_count` categorical columns."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(row_count, numeric_count)).round(6)).add_prefix("x")
    categorical_columns = {
        f"kind{index}": rng.choice(["red", "green", "blue"], row_count)
        for index in range(categorical_count)
    }
    pd.concat([frame, pd.DataFrame(categorical_columns)], axis=1).to_csv(path, index=False)


def get_peak_memory_mb() -> float:
    """Return this process's peak RSS in MB."""
    status_path = Path("/proc/self/status")
    if status_path.exists():  # on Linux, getrusage includes the parent's peak
        return int(status_path.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / BYTES_PER_MB


def print_read_cost(reader_name: str, path: str, warm_up_path: str) -> None:
    """Read `path` in this process, and print the fields of `ReadCost`."""
    read_file = READERS[reader_name]
    read_file(warm_up_path)
    initial_peak_mb, seconds, peaks_mb = get_peak_memory_mb(), [], []
    for _ in range(REPEAT_COUNT):
        seconds.append(time_call(lambda: read_file(path))[0])
        peaks_mb.append(get_peak_memory_mb())
    print(min(seconds), peaks_mb[0] - initial_peak_mb)


def measure_read_cost(reader_name: str, path: Path, warm_up_path: Path) -> ReadCost:
    """Run `print_read_cost` in a subprocess, so that each reader has its own peak RSS."""
    arguments = reader_name, str(path), str(warm_up_path)
    command = [sys.executable, "-m", "benchmarks.reading", *arguments]
    return ReadCost(*map(float, subprocess.check_output(command, text=True).split()))


def format_row(title: str, value: float, baseline_value: float, unit: str, target: str) -> TableRow:
    """Return a table row with both values and their ratio."""
    ratio = value / baseline_value
    return title, f"{value:,.1f} {unit}", f"{baseline_value:,.1f} {unit}", f"{ratio:.2f}", target


def iter_rows(costs: dict[str, list[ReadCost]], titles: dict[str, str]) -> Iterator[TableRow]:
    """Yield the rows of each case in `costs`, then the scaling from "tenth" to "large"."""
    for case, (cost, baseline) in costs.items():
        title, target = titles[case], "ratio at most 3" if case == "large" else ""
        yield format_row(f"{title}, time", cost.seconds * 1e3, baseline.seconds * 1e3, "ms", target)
        if target:
            yield format_row(f"{title}, memory", cost.megabytes, baseline.megabytes, "MB", target)
    cost_pairs = list(zip(costs["large"], costs["tenth"], strict=True))
    growth_factors = {
        "time": [large.seconds / tenth.seconds for large, tenth in cost_pairs],
        "memory": [large.megabytes / tenth.megabytes for large, tenth in cost_pairs],
    }
    for quantity, (growth, baseline_growth) in growth_factors.items():
        title = f"Ten times the rows, {quantity}"
        yield format_row(title, growth, baseline_growth, "x", "`read_table` at most 12 x")


def main() -> None:
    shapes = {
        "large": (600_000, 17, 3),
        "tenth": (60_000, 17, 3),
        "upload": (10_000, 17, 3),
        "wide": (64, 6830, 1),
    }
    costs, titles = {}, {}
    with tempfile.TemporaryDirectory() as directory:
        write_csv(warm_up_path := Path(directory, "warm_up.csv"), 50, 2, 1)
        for case, (row_count, numeric_count, categorical_count) in shapes.items():
            path = Path(directory, f"{case}.csv")
            write_csv(path, row_count, numeric_count, categorical_count)
            costs[case] = [measure_read_cost(name, path, warm_up_path) for name in READERS]
            column_count = numeric_count + categorical_count
            size_mb = path.stat().st_size / BYTES_PER_MB
            titles[case] = f"{row_count:,} x {column_count:,} ({size_mb:.0f} MB)"
    print_table(("Case", "`read_table`", "`read_csv`", "Ratio", "Target"), iter_rows(costs, titles))


if __name__ == "__main__":
    if sys.argv[1:]:
        print_read_cost(*sys.argv[1:])
    else:
        main()
