"""Uploaded bytes and the tables read from them, held once for all users who uploaded them.

Only uploading the bytes gives access, and nothing here has a file name. A file or table that is
already held is admitted only if a second copy would fit, so a refusal does not reveal it either.
"""

import hashlib
import threading
import weakref
from dataclasses import dataclass
from functools import partial

from ensemble_core.datasets.table_loading import (
    CompressedContent,
    LoadedTable,
    estimate_read_seconds,
    load_table,
    run_read_job,
)
from ensemble_core.execution.activity import READING
from ensemble_core.execution.background import BackgroundCall
from ensemble_core.execution.cache import CACHE
from ensemble_core.execution.memory_budget import BUDGET, Reservation
from ensemble_core.formatting.text import clear_abbreviation_cache
from ensemble_core.readers import ReadOptions
from ensemble_core.readers.formats.excel_sheets import list_sheet_names
from ensemble_core.readers.limits import validate_file_size


class CacheNamespace:
    """A cache namespace whose entries are evicted when this object is garbage collected."""

    def __init__(self, name: str) -> None:
        self.name = name
        weakref.finalize(self, CACHE.evict_namespace, name)
        weakref.finalize(self, clear_abbreviation_cache)


@dataclass(frozen=True, eq=False)
class StoredTable:
    """A loaded table, with the objects that must live as long as it does."""

    loaded: LoadedTable
    base: StoredTable | None  # whose unchanged columns it shares
    digest_namespace: CacheNamespace
    reservation: Reservation


type TableRead = BackgroundCall[StoredTable]


class StoredFile:
    """A file's compressed bytes, and the reads of it that some upload still holds."""

    def __init__(self, content: bytes, digest: str) -> None:
        self.digest = digest
        self.content = CompressedContent.compress(content)
        self.read_seconds = estimate_read_seconds(content)
        self._reservation = BUDGET.reserve_bytes(len(self.content.data))
        self._reads: weakref.WeakValueDictionary[ReadOptions, TableRead] = (
            weakref.WeakValueDictionary()
        )
        self._reads_lock = threading.Lock()
        self._sheets: tuple[str, ...] | None = None

    def list_sheets(self) -> tuple[str, ...]:
        """Return the workbook's sheet names; empty for other formats."""
        if self._sheets is None:
            self._sheets = run_read_job(partial(self.content.apply, list_sheet_names), 0.1)
        return self._sheets

    def start_read(self, options: ReadOptions, base: StoredTable | None) -> TableRead:
        """Return the running or finished read for `options`, or else start one.

        `base` is a table with the same parse options, if the caller holds one.
        """
        with self._reads_lock:
            read = self._reads.get(options)
            if read is None or read.has_failed:
                function = partial(self._read_table, options, base)
                read = self._reads[options] = BackgroundCall(function, READING)
            elif read.is_finished:
                BUDGET.validate_size(read.wait_for_result().loaded.nbytes)
            return read

    def _read_table(self, options: ReadOptions, base: StoredTable | None) -> StoredTable:
        loaded = load_table(
            self.content,
            options,
            base.loaded if base else None,
            self.read_seconds,
            BUDGET.get_free_bytes(),
        )
        reservation = BUDGET.reserve_bytes(loaded.nbytes)
        namespace = get_digest_namespace(loaded.table.digest)
        CACHE.import_values(loaded.cache_values)
        if recipe := loaded.table.recipe:
            self._sheets = recipe.sheets
        return StoredTable(loaded, base, namespace, reservation)


_files: weakref.WeakValueDictionary[str, StoredFile] = weakref.WeakValueDictionary()
# Also keeps a class's simultaneous uploads from hashing and compressing on every core.
_files_lock = threading.Lock()
# By table digest. Equal tables share their fits until the last one is released.
_namespaces: weakref.WeakValueDictionary[str, CacheNamespace] = weakref.WeakValueDictionary()
_namespaces_lock = threading.Lock()


def store_file(content: bytes) -> StoredFile:
    """Return the stored file for `content`. Raise InputError if it exceeds a size limit."""
    validate_file_size(len(content))
    BUDGET.validate_size(len(content))
    with _files_lock:
        digest = hashlib.sha256(content).hexdigest()
        file = _files[digest] = _files.get(digest) or StoredFile(content, digest)
    return file


def get_digest_namespace(digest: str) -> CacheNamespace:
    """Return the namespace of a table's cache entries, which its holder must keep alive."""
    with _namespaces_lock:
        namespace = _namespaces[digest] = _namespaces.get(digest) or CacheNamespace(digest)
    return namespace
