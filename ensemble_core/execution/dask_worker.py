"""The `Worker` protocol on a Dask cluster. Requires the `dask` extra."""

import pickle
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from typing import Any

from ensemble_core.errors import InputError
from ensemble_core.execution.workers import (
    Worker,
    WorkerLostError,
    run_pickled_function,
    unpickle_result,
)

_CONNECT_TIMEOUT_SECONDS = 10
_START_TOPIC = "ensemble-explorer-task-started"


class DaskWorker:
    """One slot on the cluster. Dask cannot interrupt a task: `stop` drops only its result."""

    short_jobs_only = False
    completed_fraction: float | None = None  # tasks on the cluster report no progress

    def __init__(self, address: str) -> None:
        self._address = address
        self._client: Any = None
        self._future: Any = None
        self._done = threading.Event()
        self._task_id = ""
        self._started_at: float | None = None

    def prepare(self) -> None:
        """Connect to the scheduler unless connected. Raise WorkerLostError on failure."""
        if not self._client or self._client.status != "running":
            self.stop()
            try:
                self._client = _connect(self._address)
            except InputError:
                raise WorkerLostError from None
            self._client.subscribe_topic(_START_TOPIC, self._record_start)

    def submit(self, function: Callable[[], Any]) -> None:
        """Submit `function` to the cluster."""
        done = self._done = threading.Event()
        self._task_id = uuid.uuid4().hex
        self._started_at = None
        self._future = self._client.submit(
            _report_start_and_run, self._task_id, pickle.dumps(function), pure=False
        )
        self._future.add_done_callback(lambda _: done.set())

    def get_start_time(self) -> float | None:
        """Return when the task started; None while it waits for a thread of the cluster."""
        return self._started_at

    def wait_until_finished(self, timeout: float) -> bool:
        """Wait up to `timeout` seconds. Return True if the task or the connection has ended."""
        return self._done.wait(timeout) or self._client.status != "running"

    def get_result(self) -> Any:
        """Return the function's result or raise its exception; WorkerLostError if it was lost."""
        future, self._future = self._future, None
        try:
            response = future.result(_CONNECT_TIMEOUT_SECONDS)
        except Exception:  # `run_pickled_function` never raises, so the cluster has failed
            raise WorkerLostError from None
        return unpickle_result(response)

    def get_memory_usage(self) -> int:
        """Return 0, because Dask enforces its own memory limit on its workers."""
        return 0

    def stop(self) -> None:
        """Close the client, which discards the result of a running task."""
        if self._client:
            self._client.close()

    def _record_start(self, event: tuple[float, str]) -> None:
        if event[1] == self._task_id:
            self._started_at = time.monotonic()


def _report_start_and_run(task_id: str, request: bytes) -> bytes:
    """On a Dask worker, publish `task_id` to the clients, then run the pickled `request`."""
    from distributed import get_worker

    get_worker().log_event(_START_TOPIC, task_id)
    return run_pickled_function(request)


def make_dask_workers(address: str, worker_count: int) -> list[Worker]:
    """Return `worker_count` workers for the cluster at `address`; if 0, one per thread."""
    with closing(_connect(address)) as client:
        worker_count = worker_count or max(1, sum(client.nthreads().values()))
    return [DaskWorker(address) for _ in range(worker_count)]


def _connect(address: str) -> Any:
    try:
        from distributed import Client

        return Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except ImportError:
        raise InputError('ENSEMBLE_DASK_SCHEDULER needs Dask: pip install ".[dask]"') from None
    except OSError, ValueError:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start it, or unset ENSEMBLE_DASK_SCHEDULER."
        ) from None
