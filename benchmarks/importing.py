"""Time `explore_model` against explainerdashboard, and `import_model` by trees and rows.

    python -m benchmarks.importing scaling
    python -m benchmarks.importing first-picture --peer-python PATH

PATH is the interpreter of an environment that has explainerdashboard.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial

import lightgbm
import numpy as np
import psutil
from playwright.sync_api import Browser, Error

import ensemble_core as ec
from benchmarks.measuring import format_duration, print_speedups, print_table, time_call
from tests.support.harness import PROJECTOR_VIEWPORT, ROOT, find_free_port, launch_chromium

_SIZES = ((250, 25_000), (1000, 25_000), (250, 100_000), (1000, 100_000))  # trees, rows
_TIMEOUT_SECONDS = 300
_FOREST_CODE = f"""
import time
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

X = pd.get_dummies(pd.read_csv({str(ROOT / "data" / "heart.csv")!r}), dtype=float)
y = X.pop("HeartDisease")
X_train, X, y_train, y = train_test_split(X, y, test_size={{row_count}}, random_state=0)
forest = RandomForestClassifier(100, random_state=0).fit(X_train, y_train)
"""
# Each program prints the time at which it has a fitted forest and its library, then its address.
_OUR_CODE = """
import ensemble_core as ec
print("start", time.time(), flush=True)
print("url", ec.explore_model(forest, X, y, open_browser=False).url, flush=True)
"""
_PEER_CODE = """
from explainerdashboard import ClassifierExplainer, ExplainerDashboard
print("start", time.time(), flush=True)
dashboard = ExplainerDashboard(ClassifierExplainer(forest, X, y))
print("url http://127.0.0.1:{port}", flush=True)
dashboard.run({port}, host="127.0.0.1")
"""


def measure_first_picture(browser: Browser, python: str, code: str, selector: str) -> float:
    """Return the seconds from a fitted forest until Chromium has an element of `selector`."""
    with (
        tempfile.TemporaryDirectory() as directory,
        browser.new_context(viewport=PROJECTOR_VIEWPORT) as context,
        subprocess.Popen(
            [python, "-c", f"import sys; sys.path.append({str(ROOT)!r}){code}"],
            cwd=directory,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as process,
    ):
        try:
            assert process.stdout
            page = context.new_page()
            values = (
                line.split()[1] for line in process.stdout if line.startswith(("start ", "url "))
            )
            start_time, url = float(next(values)), next(values)
            deadline = time.monotonic() + _TIMEOUT_SECONDS
            while True:
                try:
                    page.goto(url, wait_until="commit")
                    break
                except Error:  # it is not listening yet
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(0.05)
            page.locator(selector).first.wait_for(state="attached", timeout=_TIMEOUT_SECONDS * 1000)
            return time.time() - start_time
        finally:
            for child in psutil.Process(process.pid).children():
                child.terminate()
            process.kill()


def run_first_picture(peer_python: str, row_count: int) -> None:
    """Print both dashboards' times for a 100-tree forest and `row_count` held-out heart rows."""
    forest_code = _FOREST_CODE.format(row_count=row_count)
    with launch_chromium() as browser:
        seconds = measure_first_picture(
            browser, sys.executable, forest_code + _OUR_CODE, ".js-plotly-plot .imagelayer image"
        )
        peer_code = forest_code + _PEER_CODE.format(port=find_free_port())
        peer_seconds = measure_first_picture(
            browser, peer_python, peer_code, ".js-plotly-plot .barlayer .point"
        )
    print_speedups(
        "explainerdashboard", [("A fitted forest to the first picture", seconds, peer_seconds, "3")]
    )


def iter_scaling_rows() -> Iterator[tuple[str, ...]]:
    """Yield the time and peak memory of importing LightGBM models of each of `_SIZES`."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(_SIZES[-1][1], 20))
    y = np.sin(X[:, :5]).sum(axis=1) + X[:, 5] * X[:, 6] + rng.normal(size=len(X))
    dataset = lightgbm.Dataset(X[:5000], y[:5000])
    full_booster = lightgbm.train({"verbose": -1}, dataset, _SIZES[-1][0])
    for tree_count, row_count in _SIZES:
        booster = lightgbm.Booster(model_str=full_booster.model_to_string(tree_count))
        run_import = partial(ec.import_model, booster, X[:row_count], y[:row_count])
        seconds, _ = time_call(run_import)
        predict_seconds, _ = time_call(partial(booster.predict, X[:row_count]))
        tracemalloc.start()  # in a second run, because tracing slows Python
        run_import()
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        yield (
            f"{tree_count:,} x {row_count:,}",
            format_duration(seconds),
            format_duration(predict_seconds),
            f"{peak_bytes / 1e6:,.0f} MB",
        )


def main() -> None:
    """Run the benchmark that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=("scaling", "first-picture"))
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--rows", type=int, default=184, help="held-out rows; default: a fifth")
    arguments = parser.parse_args()
    if arguments.benchmark == "scaling":
        header = "Trees x rows", "import_model", "of which LightGBM's predict", "Peak memory"
        print_table(header, iter_scaling_rows())
    else:
        run_first_picture(arguments.peer_python, arguments.rows)


if __name__ == "__main__":
    main()
