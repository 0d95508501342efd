"""Cache analysis results, and run slow analyses in a worker instead of a server thread."""

from collections.abc import Callable
from typing import Any

from ensemble_core.execution import jobs
from ensemble_core.execution.activity import ANALYZING
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.training.model import Model

_MAX_INLINE_SECONDS = 0.05  # about one rerun; sending a model to a worker takes nearly as long
_WORKING_MEMORY_BYTES = 200_000_000


def compute_cached[T](
    model: Model, key_suffix: tuple[Any, ...], function: Callable[[], T], estimated_seconds: float
) -> T:
    """Return the result of `function`, cached under `model.key` plus `key_suffix`.

    `function` must be picklable, because it runs in a worker unless `estimated_seconds`, a rough
    estimate, is small.
    """
    memory_bytes = model.ensemble.nbytes + _WORKING_MEMORY_BYTES
    key = *model.key, *key_suffix
    return run_inline_or_in_worker(
        jobs.Job(key, function, estimated_seconds, memory_bytes, activity=ANALYZING)
    )


def run_inline_or_in_worker[T](job: jobs.Job[T]) -> T:
    """Return the cached result of `job`, computing it on this thread only if it is short."""
    return (
        get_or_compute(job.key, job.function)
        if job.estimated_seconds < _MAX_INLINE_SECONDS
        else jobs.run_job(job)
    )
