"""One browser tab's upload and its parsed tables. Releasing them evicts their cache entries."""

import threading
from dataclasses import dataclass, replace
from uuid import uuid4

from ensemble_core.execution.cache import CacheKey
from ensemble_core.execution.memory_budget import BUDGET, WORK_FRACTION, Reservation
from ensemble_core.problems.problem import Problem
from ensemble_core.readers import ReadOptions
from ensemble_core.tables.table import Table
from pages.state.stored_file import CacheNamespace, StoredFile, StoredTable, TableRead

UPLOAD = "upload"  # the value of the `data` parameter that selects an upload
_MAX_CACHED_TABLES = 3  # without column overrides, with the current ones, and with the previous


@dataclass(frozen=True)
class _NamedTable:
    table: Table  # shares its frame with other users' tables, but has this upload's name
    namespace: CacheNamespace
    read: TableRead


@dataclass(frozen=True)
class _PinnedProblem:
    key: CacheKey
    problem: Problem
    reservation: Reservation


class Upload:
    """A named file and its most recently used tables. Only one `UploadState` holds it."""

    def __init__(self, name: str, file: StoredFile) -> None:
        self.name = name
        self.file = file
        self.fingerprint = file.digest[:12]
        self._tables: dict[ReadOptions, _NamedTable] = {}  # least recently used first
        self._running_read: dict[ReadOptions, TableRead] = {}  # at most one
        self._digest_namespaces: set[CacheNamespace] = set()
        self._pinned: _PinnedProblem | None = None
        self._lock = threading.Lock()  # after a reload, the old session may still be reading

    def copy_unparsed(self) -> Upload:
        """Return an upload of the same bytes that holds no table and no cache entry."""
        return Upload(self.name, self.file)

    def read(self, options: ReadOptions) -> Table:
        """Return the table for `options`, waiting for a worker to read it unless it is held.

        If the wait is interrupted, the read continues until `cancel_read`, or a read with other
        options.
        """
        with self._lock:
            if named_table := self._tables.pop(options, None):
                self._tables[options] = named_table
                return named_table.table
            read = self._running_read.get(options)
            if read is None or read.has_failed:
                read = self.file.start_read(options, self._find_base(options))
                self._running_read = {options: read}
        stored_table = read.wait_for_result()
        with self._lock:
            self._running_read.pop(options, None)
            if options not in self._tables:
                self._add_table(options, stored_table, read)
            return self._tables[options].table

    def cancel_read(self) -> None:
        """Abandon the running read, if any. Its worker stops unless another user waits for it."""
        self._running_read = {}

    def get_pinned_problem(self, key: CacheKey) -> Problem | None:
        """Return the pinned problem if it has `key`, or else None."""
        pinned = self._pinned
        return pinned.problem if pinned and pinned.key == key else None

    def pin_problem(self, key: CacheKey, problem: Problem) -> None:
        """Hold `problem` in place of the previous one, or raise MemoryFullError.

        A session keeps its displayed problem alive, so the cache cannot free that memory.
        """
        reservation = BUDGET.reserve_bytes(problem.nbytes, WORK_FRACTION)
        self._pinned = _PinnedProblem(key, problem, reservation)

    def get_cache_namespace(self, table: Table) -> str:
        """Return the cache namespace, private to this upload, for values that reference `table`.

        Such values contain the file's name, so they must not be shared between users.
        """
        with self._lock:
            return next(
                held.namespace.name for held in self._tables.values() if held.table is table
            )

    def _find_base(self, options: ReadOptions) -> StoredTable | None:
        """Return a table that holds all of its own columns and has the same parse options."""
        for held_options, held in self._tables.items():
            if held_options.get_parse_options() == options.get_parse_options():
                stored_table = held.read.wait_for_result()
                return stored_table.base or stored_table
        return None

    def _add_table(self, options: ReadOptions, stored_table: StoredTable, read: TableRead) -> None:
        self._digest_namespaces.add(stored_table.digest_namespace)
        table = replace(stored_table.loaded.table, name=self.name)
        self._tables[options] = _NamedTable(table, CacheNamespace(uuid4().hex), read)
        if len(self._tables) > _MAX_CACHED_TABLES:
            del self._tables[next(iter(self._tables))]
