"""Read and check the course directory's data files in workers, while the pages keep running."""

import math
import weakref
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ensemble_core.datasets.table_loading import (
    CompressedContent,
    LoadedTable,
    estimate_read_seconds,
    load_table,
    run_read_job,
)
from ensemble_core.errors import InputError
from ensemble_core.execution.activity import READING
from ensemble_core.execution.background import BackgroundCall
from ensemble_core.execution.cache import CACHE
from ensemble_core.problems.problem_builder import SECONDS_PER_CELL, make_problem
from ensemble_core.readers import ReadOptions
from ensemble_core.readers.reader import read_file_bytes
from ensemble_core.tables.table import Table
from ensemble_core.validation.toml_files import validate_name

if TYPE_CHECKING:
    from ensemble_core.datasets.catalog import Dataset

# Its result is the error that prevents the dashboard from opening a dataset, or "" if none does.
type DatasetCheck = BackgroundCall[str]

# Only the current catalog holds a check, so saving a file again cancels the previous check.
_checks: weakref.WeakValueDictionary[Dataset, DatasetCheck] = weakref.WeakValueDictionary()


def start_check(dataset: Dataset) -> DatasetCheck:
    """Return the running or finished check of `dataset`, or else start one."""
    check = _checks.get(dataset) or BackgroundCall(partial(_find_dataset_error, dataset), READING)
    _checks[dataset] = check
    return check


def read_course_table(dataset: Dataset, options: ReadOptions) -> Table:
    """Return the table of a course `dataset` from the cache, or read it in a worker."""
    return _get_loaded_table(dataset, options).table


def _get_loaded_table(dataset: Dataset, options: ReadOptions) -> LoadedTable:
    path = dataset.folder / str(dataset.file)

    def read_file() -> LoadedTable:
        parse_options = options.get_parse_options()
        base = None if options == parse_options else _get_loaded_table(dataset, parse_options)
        content = read_file_bytes(path)  # here, since a Dask worker has no course directory
        seconds = estimate_read_seconds(content)
        loaded = load_table(CompressedContent.compress(content), options, base, seconds, math.inf)
        CACHE.import_values(loaded.cache_values)
        return replace(loaded, table=dataset.annotate_table(replace(loaded.table, name=path.name)))

    key = "course", path, dataset.version, dataset.notes, dataset.split, options
    return CACHE.get_or_compute(key, read_file)


def _find_dataset_error(dataset: Dataset) -> str:
    if dataset.train_size < 0.1:
        return f"train_size must be from 0.1 to 1.0; got {dataset.train_size}."
    try:
        table = read_course_table(dataset, ReadOptions())
        run_read_job(partial(_validate_entry, dataset, table), table.frame.size * SECONDS_PER_CELL)
    except InputError as error:
        return str(error)
    return ""


def _validate_entry(dataset: Dataset, table: Table) -> None:
    """Raise InputError unless the settings of `dataset` define a problem on `table`."""
    problem = make_problem(
        table,
        dataset.target,
        task=dataset.task,
        features=dataset.features,
        seed=dataset.seed,
        train_size=dataset.train_size,
        split=dataset.split,
        split_column=dataset.split_column,
        metric=dataset.metric,
        positive_class=dataset.positive_class,
        weight_column=dataset.weight_column,
        sample=10_000,
    )
    for name in dataset.axes:
        validate_name(name, problem.encoding.names, "axes: there is no feature")
