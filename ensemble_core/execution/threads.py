"""Set the number of threads that a fit uses in a worker."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from joblib import cpu_count, parallel_config
from threadpoolctl import threadpool_limits

# A worker's environment. OpenMP's threads would otherwise spin while they wait for each other,
# and take ten times as long once they share a core.
_PASSIVE_WAIT_POLICY = {"OMP_WAIT_POLICY": "PASSIVE"}
_THREAD_COUNT_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"
WORKER_ENVIRONMENT = dict.fromkeys(_THREAD_COUNT_VARIABLES, "1") | _PASSIVE_WAIT_POLICY

_MIN_PARALLEL_ROWS = 4000
_MIN_PARALLEL_CELLS = 200_000
_MAX_THREADS = 8


@contextmanager
def configure_fit_threads(estimator: Any, X: np.ndarray) -> Iterator[None]:
    """In a worker, set `estimator.n_jobs` to the CPU count, at most 8, if `X` is large.

    The thread limits apply inside the block. XGBoost's rounding depends on the thread count, so
    that count must not depend on the server's load or on the number of rounds.
    """
    # Bagging fits each tree on one thread, so it benefits on smaller data than a booster, which
    # synchronizes its threads at every level of a tree.
    is_large = X.size >= _MIN_PARALLEL_CELLS or (
        hasattr(estimator, "bootstrap") and len(X) >= _MIN_PARALLEL_ROWS
    )
    has_passive_wait_policy = _PASSIVE_WAIT_POLICY.items() <= os.environ.items()
    if not (is_large and has_passive_wait_policy and hasattr(estimator, "n_jobs")):
        yield
        return
    estimator.n_jobs = min(cpu_count(), _MAX_THREADS)
    # By default, bagging would start processes, and XGBoost would obey the worker's thread limit.
    with parallel_config("threading"), threadpool_limits(estimator.n_jobs, "openmp"):
        yield
