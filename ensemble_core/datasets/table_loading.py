"""Read a file in a worker, which returns the table and the defaults of its first view."""

import math
from collections.abc import Callable, Mapping
from compression import zstd
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import uuid4

from ensemble_core.errors import InputError
from ensemble_core.execution.activity import READING
from ensemble_core.execution.cache import CACHE, CacheKey
from ensemble_core.execution.jobs import Job, iter_results
from ensemble_core.execution.memory_budget import MemoryFullError
from ensemble_core.execution.sizeof import estimate_size
from ensemble_core.problems.target_defaults import (
    get_default_target,
    get_default_task,
    get_target_candidates,
)
from ensemble_core.readers import ReadOptions
from ensemble_core.readers.limits import limit_table_size
from ensemble_core.readers.reader import ParsedFile, parse_file
from ensemble_core.tables.recipe import ColumnRecipe
from ensemble_core.tables.table import DEFAULT_TABLE_NAME, Table

_SECONDS_PER_MB_BY_SIGNATURE = {b"PK": 0.3, b"\xd0\xcf": 0.1, b"\x1f\x8b": 0.1, b"PAR1": 0.1}
_TEXT_SECONDS_PER_MB = 0.03


@dataclass(frozen=True)
class CompressedContent:
    """A file's bytes as the server holds them and sends them to a worker."""

    data: bytes
    size: int  # of the original bytes

    @classmethod
    def compress(cls, content: bytes) -> CompressedContent:
        """Compress `content` at the fastest level, which more than halves a typical CSV file."""
        return cls(zstd.compress(content, level=1), len(content))

    def decompress(self) -> bytes:
        """Return the original bytes."""
        return zstd.decompress(self.data)

    def apply[T](self, function: Callable[[bytes], T]) -> T:
        """Return the result of `function` for the original bytes."""
        return function(self.decompress())


@dataclass(frozen=True)
class LoadedTable:
    """A table as a worker returns it.

    Attributes
    ----------
    table : Table
        It has the default name, so users with equal files can share it.
    parsed_file : ParsedFile or None
        A workbook's cells, which take far longer to parse than to convert. None for other formats.
    cache_values : mapping
        The default target, its task and the other possible targets, by cache key.
    nbytes : int
        The size of `table` and `parsed_file`, excluding what they share with a base table.
    """

    table: Table
    parsed_file: ParsedFile | None
    cache_values: Mapping[CacheKey, Any]
    nbytes: int


def estimate_read_seconds(content: bytes) -> float:
    """Return a rough time to read the file `content`."""
    rates = (
        rate for prefix, rate in _SECONDS_PER_MB_BY_SIGNATURE.items() if content.startswith(prefix)
    )
    return next(rates, _TEXT_SECONDS_PER_MB) * len(content) / 1e6


def run_read_job[T](function: Callable[[], T], estimated_seconds: float) -> T:
    """Return the uncached result of the picklable `function`, which reads a file in a worker."""
    job = Job((uuid4().hex,), function, estimated_seconds, 0, activity=READING, is_cached=False)
    # As a batch, only a very short read can take the worker that is reserved for slider moves.
    [(_, result)] = iter_results([job])
    return result


def load_table(
    content: CompressedContent,
    options: ReadOptions,
    base: LoadedTable | None,
    estimated_seconds: float,
    max_bytes: float,
) -> LoadedTable:
    """Read a file in a worker.

    Parameters
    ----------
    content : CompressedContent
    options : ReadOptions
    base : LoadedTable or None
        The same file, read with the same parse options. The result shares its unchanged columns.
    estimated_seconds : float
    max_bytes : float
        A larger result raises MemoryFullError in the worker, as soon as the table's shape shows it.
    """
    base_columns = base.table.recipe.columns if base and base.table.recipe else {}
    source = base.parsed_file if base and base.parsed_file else content
    function = partial(_read_changed_columns, source, options, base_columns, max_bytes)
    loaded = run_read_job(function, estimated_seconds)
    if base is None:
        return loaded
    frame = base.table.frame.copy(deep=False)
    for name, column in loaded.table.frame.items():
        frame[name] = column
    return replace(loaded, table=replace(loaded.table, frame=frame))


def _read_changed_columns(
    source: ParsedFile | CompressedContent,
    options: ReadOptions,
    base_columns: Mapping[str, ColumnRecipe],
    max_bytes: float,
) -> LoadedTable:
    """Read `source`, and omit from the frame each column whose recipe is in `base_columns`."""
    with limit_table_size(math.inf if base_columns else max_bytes):
        parsed_file = (
            source if isinstance(source, ParsedFile) else parse_file(source.decompress(), options)
        )
    table = parsed_file.make_table(DEFAULT_TABLE_NAME, options)
    assert table.recipe
    kept_file = parsed_file if table.recipe.format == "excel" and not base_columns else None
    del parsed_file
    get_target_candidates(table)
    with suppress(InputError):  # the page reports it, with the controls that may fix it
        get_default_task(table, get_default_target(table))
    if base_columns:
        columns = table.recipe.columns
        changed_names = [name for name in columns if columns[name] != base_columns[name]]
        table = replace(table, frame=table.frame[changed_names])
    if (nbytes := estimate_size((table, kept_file))) > max_bytes:
        raise MemoryFullError
    return LoadedTable(table, kept_file, CACHE.export_values(table.digest), nbytes)
