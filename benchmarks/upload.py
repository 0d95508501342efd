"""Benchmark the time from an upload to its first chart, against scikit-learn's fit.

Usage: python -m benchmarks.upload
"""

import statistics
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import ensemble_core as ec
from benchmarks.measuring import format_duration, measure_median_seconds, print_table, time_call
from tests.support.harness import Server, serve_app
from tests.support.websocket_client import DashboardClient

ROW_COUNT = 10_000
COLUMN_COUNT = 20
REPEAT_COUNT = 3


def generate_numeric_csv(seed: int) -> bytes:
    """Return a binary classification CSV file. A new `seed` avoids the server's cache."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(ROW_COUNT, COLUMN_COUNT - 1)).round(4)
    signal = values[:, :5].sum(axis=1) + rng.normal(size=ROW_COUNT)
    frame = pd.DataFrame(values).add_prefix("m").assign(target=np.where(signal > 0, "yes", "no"))
    return frame.to_csv(index=False).encode()


def time_baseline_fit(csv_content: bytes) -> float:
    """Return the seconds that scikit-learn takes to fit the dashboard's default model.

    The training rows are the dashboard's, which holds out 20% of an upload as the test set.
    """
    problem = ec.make_problem(ec.read_table(csv_content), test_size=0.2)
    X, y = problem.X[: problem.n_train], problem.y[: problem.n_train]
    return time_call(lambda: RandomForestClassifier(random_state=0).fit(X, y))[0]


def measure_split_selection(server: Server) -> tuple[float, float]:
    """Return the seconds that `split="auto"` adds on 100,000 rows, and those to the first chart.

    The table is the worst case: it has a date, categories and coincidental duplicates, so every
    check runs.
    """
    row_count = 100_000
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 3, (row_count, 12))).add_prefix("m")
    frame = frame.assign(**{name: rng.choice(list("abc"), row_count) for name in "pqr"})
    frame["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 6, row_count), "D")
    frame["target"] = np.where(frame["m0"] + frame["m1"] + rng.random(row_count) > 2.5, "yes", "no")
    csv_content = frame.to_csv(index=False).encode()
    table = ec.read_table(csv_content)
    auto_seconds, random_seconds = (
        measure_median_seconds(partial(ec.make_problem, table, split=split))
        for split in ("auto", "random")
    )
    with DashboardClient(server.url) as client:
        client.open()
        server.wait_for_idle()
        return auto_seconds - random_seconds, client.upload("table.csv", csv_content).seconds


def main() -> None:
    upload_samples, fit_samples = [], []
    with serve_app() as server:
        for csv_content in map(generate_numeric_csv, range(REPEAT_COUNT)):
            with DashboardClient(server.url) as client:
                client.open()
                server.wait_for_idle()
                upload_samples.append(client.upload("table.csv", csv_content).seconds)
                is_loaded = client.query.get("data") == ["upload"]
                if not (is_loaded and client.get_charts()):
                    raise RuntimeError(f"The upload rendered no chart. Page text: {client.text()}")
            server.wait_for_idle()
            fit_samples.append(time_baseline_fit(csv_content))
        selection_seconds, large_upload_seconds = measure_split_selection(server)

    upload_seconds, fit_seconds = statistics.median(upload_samples), statistics.median(fit_samples)
    upload_row = (
        f"Upload {ROW_COUNT:,} x {COLUMN_COUNT} until the Boundary page is sent",
        format_duration(upload_seconds),
        format_duration(fit_seconds),
        f"{upload_seconds / fit_seconds:.2f}",
        "at most 1.5",
    )
    print_table(
        ("Operation", "Ensemble Explorer", "scikit-learn fit", "Ratio", "Target"), [upload_row]
    )
    selection_row = (
        "100,000 x 17",
        format_duration(selection_seconds),
        format_duration(large_upload_seconds),
        f"{selection_seconds / (large_upload_seconds - selection_seconds):.1%}",
        "at most 20%",
    )
    print_table(
        ("Input", "Split selection", "Upload to first chart", "Overhead", "Target"), [selection_row]
    )


if __name__ == "__main__":
    main()
