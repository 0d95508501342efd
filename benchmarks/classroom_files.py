"""The classroom benchmark's scenarios with large files. `benchmarks.classroom` runs them."""

import io
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path

from python_calamine import CalamineWorkbook

import ensemble_core as ec
from benchmarks import large_files
from benchmarks.classroom_load import (
    LoadTest,
    compute_percentile_ms,
    move_sliders,
)
from benchmarks.classroom_support import print_target_status, sample_memory, serve_warm_dashboard
from benchmarks.measuring import format_duration, print_table
from tests.support.harness import Server
from tests.support.websocket_client import DashboardClient, RoundTrip

MEMORY_TARGET_MB = 2000
_OBSERVER_COUNT = 5
_OBSERVER_THINK_SECONDS = 1.0
_IDLE_SECONDS = 8
_EXPIRY_SECONDS = 22  # the away time, then the longest interval between garbage collections
_CSV_ROW_COUNT = 310_000  # 19 MB
_WORKBOOK_ROW_COUNT = 330_000  # 20 MB
_LARGE_ROW_COUNT = 2_000_000  # 15 MB as Parquet
_SMALL_ROW_COUNT = 63_000  # without the test set, just above the sample of 50,000
_TREE_COUNT_LABELS = ("Number of trees",)


def run_uploads_scenario(student_count: int = 20) -> None:
    """Upload a different 19 MB CSV file from each student at once, while others move sliders."""
    files = [
        large_files.write_csv(large_files.generate_survey_frame(seed, _CSV_ROW_COUNT))
        for seed in range(student_count)
    ]
    with serve_warm_dashboard() as server, ExitStack() as stack:
        clients = [stack.enter_context(_open_client(server)) for _ in files]
        idle_moves = _measure_idle_moves(server)
        with (
            sample_memory(server) as memory_samples,
            _observe_moves(server) as moves,
            ThreadPoolExecutor(student_count) as executor,
        ):
            seconds = list(executor.map(partial(_upload_file, name="survey.csv"), clients, files))
    print(
        f"{student_count} uploads of {len(files[0]) / 1e6:.0f} MB: the first picture took "
        f"{min(seconds):.0f} to {max(seconds):.0f} s\n"
    )
    _report_observers(idle_moves, moves)
    peak_mb = max(sample.total_mb for sample in memory_samples)
    print_target_status(
        f"peak memory below {MEMORY_TARGET_MB:,} MB ({peak_mb:,.0f} MB)", peak_mb < MEMORY_TARGET_MB
    )


def run_parquet_scenario() -> None:
    """Upload one Parquet file from three sessions, then let all of them expire."""
    frame = large_files.generate_rating_frame(_LARGE_ROW_COUNT)
    content, table_mb = frame.to_parquet(), frame.memory_usage().sum() / 1e6
    with serve_warm_dashboard({"ENSEMBLE_AWAY_MINUTES": "0.05"}) as server:
        memory_mb = {"Idle": server.get_memory_mb()}
        with ExitStack() as stack:
            for number in (1, 2, 3):
                client = stack.enter_context(_open_client(server, model="decision_tree"))
                _upload_file(client, content, "ratings.parquet")
                server.wait_for_idle()
                memory_mb[f"Upload {number}"] = server.get_memory_mb()
        time.sleep(_EXPIRY_SECONDS)
        memory_mb["Expired"] = server.get_memory_mb()
    print(f"A Parquet file of {len(content) / 1e6:.0f} MB, whose table has {table_mb:.0f} MB\n")
    print_table(("State", "MB, including workers"), ((k, round(v)) for k, v in memory_mb.items()))
    print_target_status("one copy", memory_mb["Upload 3"] - memory_mb["Upload 1"] < table_mb / 2)
    print_target_status("memory returned", memory_mb["Expired"] - memory_mb["Idle"] < table_mb / 4)


def run_course_scenario() -> None:
    """Add a 20 MB workbook to the course directory, which one student opens while others work."""
    content = _generate_workbook()
    with (
        tempfile.TemporaryDirectory() as directory,
        serve_warm_dashboard({"ENSEMBLE_COURSE": directory}) as server,
    ):
        idle_moves = _measure_idle_moves(server)
        with _observe_moves(server) as moves, DashboardClient(server.url) as client:
            Path(directory, "survey.xlsx").write_bytes(content)
            seconds = client.open(data="survey", model="decision_tree").seconds
            _validate_dataset(client, "survey")
    print(f"A course workbook of {len(content) / 1e6:.0f} MB opened in {seconds:.1f} s\n")
    _report_observers(idle_moves, moves)


def run_wide_scenario() -> None:
    """Compare the CPU time of `read_table` and `predict_file` on 1,000 and 10,000 columns."""
    seconds: dict[str, list[float]] = {"read_table": [], "predict_file": []}
    for column_count, repeat_count in ((1000, 3), (10_000, 1)):
        content = large_files.write_csv(large_files.generate_wide_frame(column_count))
        model = ec.fit(ec.make_problem(ec.read_table(content)), "decision_tree", max_depth=3)
        calls = partial(ec.read_table, content), partial(ec.predict_file, model, content)
        for name, call in zip(seconds, calls, strict=True):
            seconds[name].append(_measure_cpu_seconds(call, repeat_count))
    print_table(
        ("CPU time", "1,000 columns", "10,000 columns"),
        ((name, *map(format_duration, values)) for name, values in seconds.items()),
    )
    for name, (narrow, wide) in seconds.items():
        print_target_status(
            f"{name} at most 12x slower ({wide / narrow:.1f}x)", wide <= 12 * narrow
        )


def run_workbook_scenario() -> None:
    """Compare reading a 20 MB workbook with calamine alone, and reconnect during its upload."""
    content = _generate_workbook()

    def read_with_calamine() -> object:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return book.get_sheet_by_index(0, load_merged_cells=False).to_python()

    calamine_seconds = _measure_cpu_seconds(read_with_calamine)
    read_seconds = _measure_cpu_seconds(partial(ec.read_table, content))
    with serve_warm_dashboard() as server, ThreadPoolExecutor(1) as executor:
        with _open_client(server, model="decision_tree") as client:
            upload_seconds = _upload_file(client, content, "survey.xlsx")
        with _open_client(server, model="decision_tree") as client:
            # A zip reader ignores the extra byte, but the server cannot share the first parse.
            upload = executor.submit(client.upload, "survey.xlsx", content + b"\0")
            time.sleep(upload_seconds / 2)
            client.disconnect()
            upload.exception()
            client.connect()
            resumed_seconds = client.rerun().seconds
            if not client.get_charts():  # the end of the interrupted rerun was delivered first
                resumed_seconds += client.rerun().seconds
            _validate_dataset(client, "upload")
    timings = {
        "calamine alone, CPU": calamine_seconds,
        "read_table, CPU": read_seconds,
        "Upload to first picture": upload_seconds,
        "The rest, after a reconnection halfway": resumed_seconds,
    }
    print_table(
        (f"A workbook of {len(content) / 1e6:.0f} MB", "Time"),
        ((name, format_duration(seconds)) for name, seconds in timings.items()),
    )
    ratio = read_seconds / calamine_seconds
    print_target_status(f"within 2x of calamine ({ratio:.1f}x)", ratio <= 2)
    print_target_status("the read continues", resumed_seconds < 0.75 * upload_seconds)


def run_large_table_scenario() -> None:
    """Compare cached slider moves on a large and a small upload, both sampled to 50,000 rows."""
    moves: dict[int, list[RoundTrip]] = {_SMALL_ROW_COUNT: [], _LARGE_ROW_COUNT: []}
    with serve_warm_dashboard() as server, ExitStack() as stack:
        clients = [stack.enter_context(_open_client(server, n_estimators=20)) for _ in moves]
        for client, row_count in zip(clients, moves, strict=True):
            content = large_files.generate_rating_frame(row_count).to_parquet()
            _upload_file(client, content, "ratings.parquet")
        server.wait_for_idle()
        for tree_count in [*range(5, 20)] * 2:
            for client, round_trips in zip(clients, moves.values(), strict=True):
                round_trips.append(client.set("Number of trees", tree_count))
    small_ms, large_ms = (compute_percentile_ms(round_trips, 50) for round_trips in moves.values())
    print_table(
        ("Rows", "Cached move, p50 ms"), zip(moves, (round(small_ms), round(large_ms)), strict=True)
    )
    print_target_status(
        f"no slower, within 10% ({large_ms / small_ms:.2f}x)", large_ms <= 1.1 * small_ms
    )


FILE_SCENARIOS: dict[str, Callable[..., None]] = {
    "uploads": run_uploads_scenario,
    "parquet": run_parquet_scenario,
    "course": run_course_scenario,
    "wide": run_wide_scenario,
    "workbook": run_workbook_scenario,
    "large-table": run_large_table_scenario,
}


@cache
def _generate_workbook() -> bytes:
    return large_files.write_workbook(large_files.generate_survey_frame(0, _WORKBOOK_ROW_COUNT))


def _open_client(server: Server, **query: object) -> DashboardClient:
    client = DashboardClient(server.url)
    client.open("", **query)
    return client


def _upload_file(client: DashboardClient, content: bytes, name: str) -> float:
    """Return the seconds from the start of the upload to its first picture."""
    seconds = client.upload(name, content).seconds
    _validate_dataset(client, "upload")
    return seconds


def _validate_dataset(client: DashboardClient, name: str) -> None:
    if client.query.get("data") not in (name, [name]) or not client.get_charts():
        raise RuntimeError(f"The page shows no chart of data={name}: {client.text()}")


@contextmanager
def _observe_moves(server: Server) -> Generator[list[RoundTrip]]:
    """Yield the moves that students on a cached Iris model make during the block."""
    load_test = LoadTest(0, _OBSERVER_THINK_SECONDS)

    def run_observer(client: DashboardClient, seed: int) -> None:
        with client:
            move_sliders(client, _TREE_COUNT_LABELS, load_test, random.Random(seed))

    with ThreadPoolExecutor(_OBSERVER_COUNT) as executor:
        clients = [_open_client(server) for _ in range(_OBSERVER_COUNT)]
        results = executor.map(run_observer, clients, range(_OBSERVER_COUNT))
        try:
            yield load_test.slider_moves
        finally:
            load_test.stop_event.set()
        list(results)  # raises an observer's error


def _measure_idle_moves(server: Server) -> list[RoundTrip]:
    with _observe_moves(server) as moves:
        time.sleep(_IDLE_SECONDS)
    return moves


def _report_observers(idle_moves: list[RoundTrip], moves: list[RoundTrip]) -> None:
    print_table(
        ("Other students", "Moves", "p50 ms", "p95 ms", "Max ms"),
        (
            (name, len(trips), *(round(compute_percentile_ms(trips, p)) for p in (50, 95, 100)))
            for name, trips in (("Idle server", idle_moves), ("Meanwhile", moves))
        ),
    )
    ratio = compute_percentile_ms(moves, 95) / compute_percentile_ms(idle_moves, 95)
    print_target_status(f"others' p95 within 3x of idle ({ratio:.1f}x)", ratio <= 3)


def _measure_cpu_seconds(function: Callable[[], object], repeat_count: int = 1) -> float:
    """Return the median CPU time of `repeat_count` calls of `function`, over all threads."""
    samples = []
    for _ in range(repeat_count):
        start_time = time.process_time()
        function()
        samples.append(time.process_time() - start_time)
    return statistics.median(samples)
