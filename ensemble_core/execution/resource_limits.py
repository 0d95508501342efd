"""Time and memory limits for one job on a shared server, and their error messages."""

import math
from dataclasses import dataclass

from ensemble_core.errors import InputError
from ensemble_core.execution.activity import Activity


@dataclass(frozen=True)
class ResourceLimits:
    """The maximum run time and memory of one job. Both default to unlimited."""

    max_seconds: float = math.inf
    max_bytes: float = math.inf

    def validate_estimate(
        self, estimated_seconds: float, estimated_bytes: int, activity: Activity
    ) -> None:
        """Raise InputError if a job's estimated run time or memory exceeds its limit."""
        if estimated_seconds > self.max_seconds:
            raise InputError(
                f"This would take about {estimated_seconds:,.0f} seconds, and this server allows "
                f"{self.max_seconds:g} for one job. {activity.advice}"
            )
        if estimated_bytes > self.max_bytes:
            raise InputError(
                f"This would need about {estimated_bytes / 1e6:,.0f} MB of memory, and this "
                f"server allows {self.max_bytes / 1e6:,.0f} MB for one job. {activity.advice}"
            )

    def validate_usage(self, elapsed_seconds: float, used_bytes: int, activity: Activity) -> None:
        """Raise InputError if a running job's elapsed time or memory exceeds its limit."""
        if elapsed_seconds > self.max_seconds:
            raise InputError(
                f"{activity.subject} was stopped at this server's limit "
                f"of {self.max_seconds:g} seconds. {activity.advice}"
            )
        if used_bytes > self.max_bytes:
            raise InputError(
                f"{activity.subject} was stopped at this server's limit of "
                f"{self.max_bytes / 1e6:,.0f} MB of memory. {activity.advice}"
            )


def make_worker_lost_error(activity: Activity) -> InputError:
    """Return the error for a job whose worker died or was stopped."""
    return InputError(
        f"{activity.subject} failed because its process stopped, perhaps for lack of memory. "
        f"Try again. If it stops again: {activity.advice.lower()}"
    )
