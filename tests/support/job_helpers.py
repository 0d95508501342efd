"""Job functions that a worker process can import, and helpers to synchronize with them."""

import os
import time
import uuid
from functools import partial

import numpy as np
import psutil
from threadpoolctl import threadpool_info

from ensemble_core.errors import InputError
from ensemble_core.execution.jobs import Job
from ensemble_core.execution.progress import report_progress
from ensemble_core.execution.threads import configure_fit_threads
from ensemble_core.training.families import make_spec


class CancelledByRerun(BaseException):
    """Interrupts a wait as Streamlit's rerun does."""


def make_job(function, *arguments, key=None, seconds=0.1, memory=0, round_count=0):
    return Job(
        key or (uuid.uuid4().hex,), partial(function, *arguments), seconds, memory, round_count
    )


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition was still false after {seconds} s"
        time.sleep(0.02)
    return result


def make_unique_key():
    return uuid.uuid4().hex


def raise_input_error(message):
    raise InputError(message)


def block_until_released(gate):
    """Create the marker file `<gate>.<pid>`, then block until the file `gate` exists."""
    (gate.parent / f"{gate.name}.{os.getpid()}").touch()
    wait_until(gate.exists)
    return make_unique_key()


def report_progress_and_block(fraction, gate):
    report_progress(fraction)
    return block_until_released(gate)


def list_blocked_workers(gate):
    return [int(path.suffix[1:]) for path in gate.parent.glob(f"{gate.name}.*")]


def allocate_memory(megabytes):
    buffer = b"x" * (megabytes * 1_000_000)
    time.sleep(60)
    return len(buffer)


def count_fit_threads(family, row_count):
    """Return the estimator's `n_jobs` and the set of OpenMP thread limits during a fit."""
    estimator = make_spec(family, "regression").make_constructor().build()
    with configure_fit_threads(estimator, np.zeros((row_count, 2))):
        pools = [pool for pool in threadpool_info() if pool["user_api"] == "openmp"]
        return estimator.n_jobs, {pool["num_threads"] for pool in pools}


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    except psutil.NoSuchProcess:
        return True
