"""Describe an experiment's cost, including its share of the queue with other sessions."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ensemble_core.execution.jobs import estimate_completion_seconds
from ensemble_core.experiments.results import CostEstimate
from ensemble_core.formatting.text import format_count


@dataclass(eq=False)
class Backlog:
    """The unfinished part of one running experiment."""

    cost: CostEstimate


_backlogs: set[Backlog] = set()  # of all sessions


@contextmanager
def track_backlog(cost: CostEstimate) -> Iterator[Backlog]:
    """Count an experiment in other sessions' estimates. The caller updates the yielded `cost`."""
    backlog = Backlog(cost)
    _backlogs.add(backlog)
    try:
        yield backlog
    finally:
        _backlogs.remove(backlog)


def describe_cost(cost: CostEstimate, own_backlog: Backlog | None = None) -> str:
    """Return the number of fits in `cost`, and the time until they end under the current load."""
    others = [backlog.cost.seconds for backlog in _backlogs.copy() if backlog is not own_backlog]
    seconds = estimate_completion_seconds(cost.seconds, others)
    if seconds >= 120:
        duration = format_count(math.ceil(seconds / 60), "minute")
    else:
        duration = format_count(math.ceil(seconds), "second")
    sharing = (
        f", sharing the server with {format_count(len(others), 'other run')}" if others else ""
    )
    return (
        f"This takes up to {format_count(cost.fit_count, 'more fit')}: roughly {duration}{sharing}."
    )
