"""The `Worker` protocol and its default implementation, a local process.

Inputs and results are sent through a pipe, so they are never written to disk.
"""

import os
import pickle
import struct
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import psutil

from ensemble_core.errors import InputError
from ensemble_core.execution.cache import CACHE
from ensemble_core.execution.fork_server import ForkServer
from ensemble_core.execution.progress import progress_sender

_KILL_TIMEOUT_SECONDS = 2
_PROGRESS_MESSAGE = struct.Struct("f")  # shorter than any pickled response
_MIN_OUT_OF_BAND_BYTES = 2**20


class WorkerLostError(Exception):
    """The worker died or cannot be reached."""


class Worker(Protocol):
    """An executor that runs one function at a time."""

    short_jobs_only: bool  # reserved for short jobs
    completed_fraction: float | None  # as last reported by the submitted function

    def prepare(self) -> None:
        """Start or restart the worker if necessary. Raise WorkerLostError on failure."""

    def submit(self, function: Callable[[], Any]) -> None:
        """Start running the picklable `function`, without waiting for it."""

    def get_start_time(self) -> float | None:
        """Return the `time.monotonic` time at which the function started; None if it has not."""

    def wait_until_finished(self, timeout: float) -> bool:
        """Wait up to `timeout` seconds, and return True if the submitted function has ended."""

    def get_result(self) -> Any:
        """Return the submitted function's result, or raise its exception."""

    def get_memory_usage(self) -> int:
        """Return the bytes in use beyond those of an idle worker."""

    def stop(self) -> None:
        """Stop the worker immediately, discarding any running function."""


class ProcessWorker:
    """A `Worker` in a local process. With `in_server`, it runs at a lower CPU priority."""

    def __init__(
        self, fork_server: ForkServer, in_server: bool, short_jobs_only: bool = False
    ) -> None:
        self.short_jobs_only = short_jobs_only
        self.completed_fraction: float | None = None
        self._response: tuple[bytes, list[bytearray]] = b"", []
        self._fork_server = fork_server
        self._niceness = 0
        if in_server:
            self._niceness = 2 if short_jobs_only else 10
        self._process: psutil.Process | None = None
        self._pipe: Any = None
        self._idle_rss_bytes = 0
        self._started_at: float | None = None

    def prepare(self) -> None:
        """Start a process unless one is alive. Raise WorkerLostError on failure."""
        if self._process and self._is_alive():
            return
        try:
            self._pipe = self._fork_server.start_worker(partial(_serve_requests, self._niceness))
            process_id, self._idle_rss_bytes = self._pipe.recv()
            self._process = psutil.Process(process_id)
        except EOFError, OSError, psutil.Error:
            raise WorkerLostError from None

    def submit(self, function: Callable[[], Any]) -> None:
        """Send the pickled `function` to the process."""
        self.completed_fraction = None
        buffers: list[pickle.PickleBuffer] = []
        try:
            _send_pickled(self._pipe, _pickle_value(function, buffers), buffers)
        except OSError:
            raise WorkerLostError from None
        self._started_at = time.monotonic()

    def get_start_time(self) -> float | None:
        """Return the time of the last `submit`, since the process starts a function at once."""
        return self._started_at

    def wait_until_finished(self, timeout: float) -> bool:
        """Wait up to `timeout` seconds for a message. Return True if it is the response.

        Raise WorkerLostError if the process has exited.
        """
        try:
            if not self._pipe.poll(timeout):
                return False
            message = self._pipe.recv_bytes()
            if len(message) == _PROGRESS_MESSAGE.size:
                [self.completed_fraction] = _PROGRESS_MESSAGE.unpack(message)
                return False
            self._response = message, _receive_buffers(self._pipe)
        except EOFError, OSError:
            raise WorkerLostError from None
        return True

    def get_result(self) -> Any:
        """Return the function's result or raise its exception."""
        response, self._response = self._response, (b"", [])
        return unpickle_result(*response)

    def get_memory_usage(self) -> int:
        """Return the growth of the process's RSS since it started, in bytes; 0 if it has exited."""
        if process := self._process:
            with suppress(psutil.Error):
                return process.memory_info().rss - self._idle_rss_bytes
        return 0

    def stop(self) -> None:
        """Kill the process. The next call of `prepare` starts a new one."""
        process, self._process = self._process, None
        if process:
            with suppress(psutil.Error):
                process.kill()
                process.wait(_KILL_TIMEOUT_SECONDS)

    def _is_alive(self) -> bool:
        """Return False if the idle worker's pipe is readable, which indicates EOF."""
        with suppress(OSError):
            return not self._pipe.poll(0)
        return False


def _serve_requests(niceness: int, pipe: Any) -> None:
    """Send this process's ID and RSS over `pipe`, then respond to each request on it."""
    _lower_priority(niceness)
    pipe.send((os.getpid(), psutil.Process().memory_info().rss))
    progress_sender.set(lambda fraction: pipe.send_bytes(_PROGRESS_MESSAGE.pack(fraction)))
    while True:
        _serve_request(pipe)


def _serve_request(pipe: Any) -> None:
    buffers: list[pickle.PickleBuffer] = []
    response = run_pickled_function(pipe.recv_bytes(), _receive_buffers(pipe), buffers)
    _send_pickled(pipe, response, buffers)


def _pickle_value(value: Any, buffers: list[pickle.PickleBuffer] | None) -> bytes:
    """Pickle `value`. Unless `buffers` is None, append large arrays to it instead of copying them.

    Copying a whole table would double its memory, and hold the GIL for the whole copy.
    """

    def is_in_band(buffer: pickle.PickleBuffer) -> bool:
        if buffers is None or buffer.raw().nbytes < _MIN_OUT_OF_BAND_BYTES:
            return True
        buffers.append(buffer)
        return False

    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL, buffer_callback=is_in_band)


def _send_pickled(pipe: Any, data: bytes, buffers: list[pickle.PickleBuffer]) -> None:
    pipe.send_bytes(data)
    pipe.send(len(buffers))
    for buffer in buffers:
        pipe.send_bytes(buffer.raw())


def _receive_buffers(pipe: Any) -> list[bytearray]:
    return [bytearray(pipe.recv_bytes()) for _ in range(pipe.recv())]


def _lower_priority(niceness: int) -> None:
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(niceness)
    if sys.platform == "linux" and niceness:
        # With niceness alone, a worker keeps its core for milliseconds each time the server wakes.
        with suppress(OSError):  # some sandboxes deny this call
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def run_pickled_function(
    request: bytes,
    request_buffers: Iterable[bytearray] = (),
    response_buffers: list[pickle.PickleBuffer] | None = None,
) -> bytes:
    """Call the pickled function `request`, and return the pickled pair (result, error).

    An exception is returned, not raised, so that no log quotes the input data. The buffers are
    the pickles' out-of-band data.
    """
    try:
        result = pickle.loads(request, buffers=request_buffers)()
        return _pickle_value((result, None), response_buffers)
    except Exception as error:
        if not isinstance(error, InputError):
            error.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return pickle.dumps((None, error))
    finally:
        CACHE.clear()  # a worker is not notified when an upload's namespace is evicted


def unpickle_result(response: bytes, buffers: Iterable[bytearray] = ()) -> Any:
    """Return the result in a `response` from `run_pickled_function`, or raise its error."""
    value, error = pickle.loads(response, buffers=buffers)
    if error:
        raise error
    return value
