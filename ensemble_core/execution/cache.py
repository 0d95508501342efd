"""The process-wide LRU cache, bounded in bytes and thread-safe.

A key is a tuple whose first item is its namespace: the digest of the table that the value was
computed from.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ensemble_core.config import load_config
from ensemble_core.errors import InputError, ReadOptionName
from ensemble_core.execution.memory_budget import BUDGET, MemoryBudget
from ensemble_core.execution.progress import wait_for_event
from ensemble_core.execution.sizeof import estimate_size

CacheKey = tuple[Any, ...]

_ENTRY_OVERHEAD_BYTES = 500  # the key and the bookkeeping, so that tiny values are bounded too
_MAX_OVERSIZED_ENTRIES = 2  # one view can need a problem and its model
_MAX_OVERSIZED_FRACTION = 0.75  # of the unreserved part of the budget
_MAX_EVICTION_RECORDS = 1000
_MAX_SMALL_BYTES = 200_000
# The fraction of a full cache that is reserved for each partition. Otherwise one sweep's fits would
# evict other sessions' models, and even the sweep's own scores.
_PARTITION_FRACTIONS = {"small": 0.1, "large": 0.75, "batch": 0.15}


@dataclass(frozen=True)
class CacheEntry:
    """A cached value and its bookkeeping."""

    value: Any
    round_count: int  # rounds that the value covers
    size: int  # bytes
    partition_name: str  # a key of _PARTITION_FRACTIONS


@dataclass
class _Computation:
    """An in-flight computation, whose result other threads can wait for."""

    finished: threading.Event = field(default_factory=threading.Event)
    entry: CacheEntry | None = None
    error_message: str | None = None
    error_option: ReadOptionName | None = None


class Cache:
    """An LRU cache with separate partitions for small values, large values and batch results.

    A value larger than half of `max_bytes` would evict most other entries, so the last two such
    values are kept outside the partitions and do not count toward `max_bytes`. All entries
    together stay within the part of `budget` that is not reserved.
    """

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget = budget
        budget.on_reserve = self.evict_excess
        self._partition_bytes = dict.fromkeys(_PARTITION_FRACTIONS, 0)
        self._partitions: dict[str, OrderedDict[CacheKey, CacheEntry]] = {
            k: OrderedDict() for k in _PARTITION_FRACTIONS
        }
        self._oversized_entries: OrderedDict[CacheKey, CacheEntry] = OrderedDict()
        self._computations: dict[tuple[CacheKey, int], _Computation] = {}
        self._evicted_at: OrderedDict[Hashable, float] = OrderedDict()
        self._pending_evictions: list[Hashable] = []
        self._lock = threading.RLock()
        self._lock_depth = 0

    @cached_property
    def max_bytes(self) -> int:
        """The capacity in bytes, from ENSEMBLE_CACHE_MB."""
        return load_config().cache_mb * 1_000_000

    @property
    def nbytes(self) -> int:
        """The estimated size of the entries in bytes, excluding the oversized ones."""
        return sum(self._partition_bytes.values())

    def get_entry(self, key: CacheKey, round_count: int = 0) -> CacheEntry | None:
        """Return the entry for `key` if it covers at least `round_count` rounds, or else None."""
        with self._hold_lock():
            for partition in (*self._partitions.values(), self._oversized_entries):
                if (entry := partition.get(key)) and entry.round_count >= round_count:
                    partition.move_to_end(key)
                    return entry
        return None

    def store_value(
        self,
        key: CacheKey,
        value: Any,
        round_count: int,
        requested_at: float,
        in_batch: bool = False,
    ) -> CacheEntry:
        """Cache `value` under `key`, and return its entry even if it is not kept.

        It is not kept if an entry of at least `round_count` rounds exists, or if its namespace was
        evicted since `requested_at`, a `time.perf_counter` value. `in_batch` selects the partition
        for batch results.
        """
        size = estimate_size(value) + _ENTRY_OVERHEAD_BYTES
        partition_name = "batch" if in_batch else "small" if size <= _MAX_SMALL_BYTES else "large"
        entry = CacheEntry(value, round_count, size, partition_name)
        with self._hold_lock():
            was_evicted = key[0] in self._evicted_at and self._evicted_at[key[0]] >= requested_at
            if not was_evicted and not self.get_entry(key, round_count):
                self._remove_entry(key)
                self._insert_entry(key, entry)
        return entry

    def get_or_compute[T](self, key: CacheKey, compute: Callable[[], T], round_count: int = 0) -> T:
        """Return the value for `key`, calling `compute` in this thread on a cache miss.

        A cached value must cover at least `round_count` rounds. If another thread is already
        computing the value, wait for it and share its result or its InputError.
        """
        while True:
            with self._hold_lock():
                if entry := self.get_entry(key, round_count):
                    return entry.value
                new_computation = _Computation()
                computation = self._computations.setdefault((key, round_count), new_computation)
            if computation is new_computation:
                return self._compute_and_store(key, compute, round_count, new_computation)
            wait_for_event(computation.finished)
            if computation.entry:
                return computation.entry.value
            if computation.error_message:
                raise InputError(computation.error_message, computation.error_option)

    def evict_namespace(self, namespace: Hashable) -> None:
        """Evict all entries in `namespace`, and do not cache its in-flight computations.

        Safe to call from a finalizer.
        """
        with self._hold_lock():
            self._pending_evictions.append(namespace)

    def find_entries(self, key_part: Hashable) -> dict[CacheKey, CacheEntry]:
        """Return the entries whose key contains `key_part`."""
        with self._hold_lock():
            return {
                key: entry
                for partition in (*self._partitions.values(), self._oversized_entries)
                for key, entry in partition.items()
                if key_part in key
            }

    def export_values(self, namespace: Hashable) -> dict[CacheKey, Any]:
        """Return the small values in `namespace` that have no rounds, for `import_values`."""
        with self._hold_lock():
            return {
                key: entry.value
                for key, entry in self._partitions["small"].items()
                if key[0] == namespace and not entry.round_count
            }

    def import_values(self, values: Mapping[CacheKey, Any]) -> None:
        """Cache the `values` that a worker exported from its own cache."""
        for key, value in values.items():
            self.store_value(key, value, 0, time.perf_counter())

    def evict_excess(self) -> None:
        """Evict entries until the rest are within `max_bytes` and the unreserved budget."""
        with self._hold_lock():
            available_bytes = self._get_available_bytes()
            while (
                len(self._oversized_entries) > _MAX_OVERSIZED_ENTRIES
                or self._get_oversized_bytes() > _MAX_OVERSIZED_FRACTION * available_bytes
            ):
                self._oversized_entries.popitem(last=False)
            max_bytes = min(self.max_bytes, available_bytes - self._get_oversized_bytes())
            while self.nbytes > max_bytes:
                fullest = max(
                    _PARTITION_FRACTIONS,
                    key=lambda name: self._partition_bytes[name] / _PARTITION_FRACTIONS[name],
                )
                self._remove_entry(next(iter(self._partitions[fullest])))

    def clear(self) -> None:
        """Remove all entries."""
        with self._hold_lock():
            for key in self._list_keys():
                self._remove_entry(key)

    def _compute_and_store[T](
        self, key: CacheKey, compute: Callable[[], T], round_count: int, computation: _Computation
    ) -> T:
        requested_at = time.perf_counter()
        try:
            computation.entry = self.store_value(key, compute(), round_count, requested_at)
            return computation.entry.value
        except InputError as error:
            computation.error_message = str(error)
            computation.error_option = error.option
            raise
        finally:
            with self._hold_lock():
                del self._computations[key, round_count]
            computation.finished.set()

    @contextmanager
    def _hold_lock(self) -> Iterator[None]:
        # A finalizer may call `evict_namespace` during any operation, so evictions are deferred
        # until the outermost holder releases the lock.
        with self._lock:
            self._lock_depth += 1
            try:
                yield
            finally:
                while self._lock_depth == 1 and self._pending_evictions:
                    self._purge_namespace(self._pending_evictions.pop())
                self._lock_depth -= 1

    def _get_available_bytes(self) -> int:
        return max(0, self._budget.get_free_bytes(max_fraction=1.0))

    def _get_oversized_bytes(self) -> int:
        return sum(entry.size for entry in self._oversized_entries.values())

    def _insert_entry(self, key: CacheKey, entry: CacheEntry) -> None:
        if entry.size > _MAX_OVERSIZED_FRACTION * self._get_available_bytes():
            return
        if entry.size <= self.max_bytes // 2:
            self._partitions[entry.partition_name][key] = entry
            self._partition_bytes[entry.partition_name] += entry.size
        elif entry.partition_name != "batch":
            self._oversized_entries[key] = entry
        self.evict_excess()

    def _remove_entry(self, key: CacheKey) -> None:
        self._oversized_entries.pop(key, None)
        for partition_name, partition in self._partitions.items():
            if entry := partition.pop(key, None):
                self._partition_bytes[partition_name] -= entry.size

    def _list_keys(self) -> list[CacheKey]:
        return [
            key
            for partition in (*self._partitions.values(), self._oversized_entries)
            for key in partition
        ]

    def _purge_namespace(self, namespace: Hashable) -> None:
        for key in [key for key in self._list_keys() if key[0] == namespace]:
            self._remove_entry(key)
        self._evicted_at[namespace] = time.perf_counter()
        self._evicted_at.move_to_end(namespace)
        if len(self._evicted_at) > _MAX_EVICTION_RECORDS:
            self._evicted_at.popitem(last=False)


CACHE = Cache(BUDGET)
get_or_compute = CACHE.get_or_compute
evict_namespace = CACHE.evict_namespace
