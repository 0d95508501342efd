"""Measure how fast a pool works through batch jobs, to convert their estimates to waiting times."""

_DECAY = 0.99  # per job; the average must span a comparison's mix of model families
_PRIOR_SECONDS = 0.25


class Throughput:
    """A moving average of the estimated seconds of work that a pool completes per second."""

    def __init__(self, worker_count: int) -> None:
        self._worker_count = max(1, worker_count)
        self._work_seconds = _PRIOR_SECONDS * self._worker_count
        self._elapsed_seconds = _PRIOR_SECONDS

    @property
    def rate(self) -> float:
        """Estimated seconds of work per second; `worker_count` until a job is recorded."""
        return self._work_seconds / self._elapsed_seconds

    def record_job(self, estimated_seconds: float, run_seconds: float, running_count: int) -> None:
        """Record a job that ran for `run_seconds`, as one of `running_count` concurrent jobs."""
        pool_seconds = run_seconds / max(running_count, self._worker_count)
        self._work_seconds = _DECAY * self._work_seconds + estimated_seconds
        self._elapsed_seconds = _DECAY * self._elapsed_seconds + pool_seconds
