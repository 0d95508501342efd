"""Benchmark the tree, node, row and round controls.

Usage: python -m benchmarks.inside
"""

import statistics
from collections.abc import Iterable, Iterator

from benchmarks.inputs import generate_csv
from benchmarks.measuring import (
    format_duration,
    print_table,
)
from tests.support.harness import Server, serve_app
from tests.support.websocket_client import DashboardClient

LARGE_ROW_COUNT = 31_250  # 20,000 training rows after the test and validation splits
TREE_COUNT = 20
CONTROL_VALUES = range(2, 11)
# (page, section label, control labels)
SECTION_CONTROLS = (
    ("tree", "Diagram", ("Tree", "Node", "Row")),
    ("tree", "Why this split", ("Tree", "Node")),
    ("tree", "Rules", ("Tree", "Row")),
    ("tree", "Pruning", ("Tree",)),
    ("bagging", "Bootstrap samples", ("Tree", "Row")),
    ("boosting", "Step through", ("Round",)),
)


def time_controls(server: Server, case_name: str, target: str | None) -> Iterator[tuple[str, ...]]:
    """Yield a table row for each of `SECTION_CONTROLS`, against a Boundary page slider move.

    `target` is a column of the generated table to upload, or None to use Iris.
    """
    with DashboardClient(server.url) as client:
        client.open(n_estimators=TREE_COUNT)
        if target:
            lines = generate_csv("100,000 rows").splitlines(keepends=True)
            client.upload("large.csv", b"".join(lines[: LARGE_ROW_COUNT + 1]))
            client.set("Target", target)
        server.wait_for_idle()
        tree_counts = range(TREE_COUNT - len(CONTROL_VALUES), TREE_COUNT)
        slider_seconds = _measure_median_latency(client, "Number of trees", tree_counts)
        for page, section, labels in SECTION_CONTROLS:
            client.open(page)
            client.set("Section", section)
            for label in labels:
                seconds = _measure_median_latency(client, label, CONTROL_VALUES)
                yield (
                    f"{case_name}, {section.lower()}: select a {label.lower()}",
                    format_duration(seconds),
                    format_duration(slider_seconds),
                    f"{seconds / slider_seconds:.1f}",
                    "3",
                )


def _measure_median_latency(client: DashboardClient, label: str, values: Iterable[int]) -> float:
    return statistics.median(client.set(label, value).seconds for value in values)


def main() -> None:
    cases = ("Iris", None), ("20,000 rows", "target"), ("20,000 rows, regression", "m0")
    with serve_app() as server:
        print_table(
            ("Operation", "Time", "Boundary slider move", "Ratio", "Max ratio"),
            (row for case in cases for row in time_controls(server, *case)),
        )


if __name__ == "__main__":
    main()
