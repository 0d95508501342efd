"""Start worker processes.

Loky starts them, since `spawn` and `forkserver` would run the app's script again. On Linux it
starts only a fork server, whose children share the libraries' memory and need no imports.
"""

import gc
import importlib
import os
import signal
import sys
import threading
import warnings
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe, connection, reduction
from typing import Any

from joblib.externals.loky.backend.process import LokyProcess

from ensemble_core.execution.threads import WORKER_ENVIRONMENT

WorkerTarget = Callable[[Any], None]  # picklable; takes the process's end of its pipe

_PRELOADED_MODULES = ("ensemble_core.training.fitting", "xgboost")


class ForkServer:
    """Fork workers from a preloaded process on Linux, and spawn them on other platforms."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._server_process: Any = None
        self._pipe: Any = None

    def start_worker(self, target: WorkerTarget) -> Any:
        """Run `target` in a new process, and return this process's end of the pipe to it."""
        if sys.platform != "linux":
            return _spawn_process(target)[1]
        with self._lock:
            if not (self._server_process and self._server_process.is_alive()):
                self._server_process, self._pipe = _spawn_process(_fork_on_request)
                weakref.finalize(self, self._server_process.terminate)
            self._pipe.send(target)
            return connection.Connection(reduction.recv_handle(self._pipe))


def _spawn_process(target: WorkerTarget) -> tuple[Any, Any]:
    """Spawn a process that runs `target`. Return the process and the parent's end of its pipe."""
    pipe, child_pipe = Pipe()
    process = LokyProcess(
        target=partial(_run_worker, target, child_pipe), daemon=True, env=WORKER_ENVIRONMENT
    )
    process.start()
    child_pipe.close()
    return process, pipe


def _run_worker(target: WorkerTarget, pipe: Any) -> None:
    """Preload the libraries, then run `target` until `pipe` is closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server handles Ctrl+C
    warnings.simplefilter("ignore")  # a warning may quote the data, and would reach the log
    for name in _PRELOADED_MODULES:
        with suppress(Exception):  # a job that needs the module reports the import error
            importlib.import_module(name)
    with suppress(EOFError, OSError):  # the server has exited
        target(pipe)


def _fork_on_request(requests: Any) -> None:
    """Fork a worker for each target received on `requests`, and send back its pipe's handle."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps exited workers
    gc.freeze()  # a collection would write to the shared pages, and so copy them
    while target := requests.recv():
        pipe, child_pipe = Pipe()
        if os.fork() == 0:
            try:
                requests.close()
                pipe.close()
                target(child_pipe)
            finally:
                os._exit(0)
        with pipe, child_pipe:
            reduction.send_handle(requests, pipe.fileno(), None)
