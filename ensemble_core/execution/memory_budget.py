"""The bound on the data that a server holds: uploads, parsed tables, downloads and the cache.

Data that cannot be recomputed takes a `Reservation`. The cache shrinks to fit the remainder.
"""

import threading
import weakref
from collections.abc import Callable
from functools import cached_property

from ensemble_core.config import load_config
from ensemble_core.errors import InputError

# The fractions of the bound that all reservations may fill. Splits and downloads have the higher
# one, so that users can continue and save their work while uploads are refused.
UPLOAD_FRACTION = 0.8
WORK_FRACTION = 0.9


class MemoryFullError(InputError):
    """The data does not fit within ENSEMBLE_MEMORY_MB. The message reveals no other user's data."""

    def __init__(self, message: str = "") -> None:
        super().__init__(
            message
            or "This server does not have enough free memory for it. Your data and settings are "
            "unchanged. Use a smaller file, try again later, or raise ENSEMBLE_MEMORY_MB."
        )


class Reservation:
    """A claim on the budget, which ends when this object is garbage collected."""


class MemoryBudget:
    """Admit reservations up to a fraction of ENSEMBLE_MEMORY_MB. Thread-safe."""

    def __init__(self) -> None:
        self.on_reserve: Callable[[], None] = lambda: None
        self._sizes: dict[int, int] = {}  # by `id` of the reservation; finalizers take no lock
        self._lock = threading.Lock()

    @cached_property
    def max_bytes(self) -> int:
        """The bound in bytes, from ENSEMBLE_MEMORY_MB."""
        return load_config().memory_mb * 1_000_000

    @property
    def reserved_bytes(self) -> int:
        """The total size of the live reservations."""
        return sum(self._sizes.values())

    def get_free_bytes(self, max_fraction: float = UPLOAD_FRACTION) -> int:
        """Return how many more bytes can be reserved within `max_fraction` of the bound."""
        return int(max_fraction * self.max_bytes) - self.reserved_bytes

    def validate_size(self, nbytes: int, max_fraction: float = UPLOAD_FRACTION) -> None:
        """Raise MemoryFullError unless `nbytes` more fit within `max_fraction` of the bound."""
        if nbytes > self.get_free_bytes(max_fraction):
            raise MemoryFullError

    def reserve_bytes(self, nbytes: int, max_fraction: float = UPLOAD_FRACTION) -> Reservation:
        """Reserve `nbytes` and call `on_reserve`. Raise MemoryFullError if they do not fit."""
        reservation = Reservation()
        with self._lock:
            self.validate_size(nbytes, max_fraction)
            self._sizes[id(reservation)] = nbytes
        weakref.finalize(reservation, self._sizes.pop, id(reservation))
        self.on_reserve()
        return reservation


BUDGET = MemoryBudget()
