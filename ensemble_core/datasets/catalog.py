"""The dataset catalog: the entries of `data/catalog.toml`, then those of the course directory."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ensemble_core.config import DATA_DIR
from ensemble_core.datasets.course_checks import DatasetCheck, start_check
from ensemble_core.datasets.course_directory import CATALOG_FILE_NAME, CourseFile, list_course_files
from ensemble_core.datasets.drawn_points import make_sketch_table, parse_sketch
from ensemble_core.datasets.generators import GENERATORS
from ensemble_core.errors import InputError
from ensemble_core.execution.jobs import has_pool
from ensemble_core.problems.problem import Task
from ensemble_core.problems.split_selection import SplitOption
from ensemble_core.problems.splitting import MAX_SEED
from ensemble_core.readers import read_table
from ensemble_core.readers.file_types import DATA_SUFFIXES
from ensemble_core.tables.roles import make_table_from_frame
from ensemble_core.tables.table import Table
from ensemble_core.validation.arguments import validate_arguments
from ensemble_core.validation.toml_files import parse_dataclass, read_toml, validate_name

RESERVED_NAMES = ("upload", "imported")
_catalog_lock = threading.Lock()


@dataclass(frozen=True)
class Dataset:
    """A catalog entry: the source of a table and the dashboard's initial settings for it.

    The source is `sketch`, `generator` or `file`. The field names are the keys of `catalog.toml`,
    except `name`, `folder` (the directory that contains `file`) and `version`.
    """

    name: str
    label: str
    folder: Path = DATA_DIR
    version: tuple[int, ...] = ()  # `CourseFile.version`, for a course dataset
    file: str | None = None
    generator: str | None = None
    sketch: str | None = None  # the serialized initial points of a drawing
    size: int = 300
    noise: float = 0.1
    target: str | None = None
    task: Task | None = None
    features: tuple[str, ...] | None = None
    axes: tuple[str, ...] = ()
    row: int | None = None  # the initially selected row, 1-based
    train_on_axes: bool = False
    train_size: float = 0.8
    stratify: bool = True
    seed: int = 0
    split: SplitOption = "auto"
    split_column: str | None = None
    metric: str | None = None
    positive_class: str | int | None = None
    weight_column: str | None = None
    notes: tuple[str, ...] = ()
    credit: str = ""

    def load(
        self, size: int | None = None, noise: float | None = None, seed: int = 0, **overrides: Any
    ) -> Table:
        """Read or generate the table.

        Parameters
        ----------
        size : int, optional
            Row count of generated data. Defaults to the entry's `size`.
        noise : float, optional
            Noise level of generated data. Defaults to the entry's `noise`.
        seed : int
            Random seed of generated data.
        **overrides
            Options for `read_table`, if the source is a file.
        """
        return self.annotate_table(self._load_table(size, noise, seed, overrides))

    def annotate_table(self, table: Table) -> Table:
        """Return `table` with this entry's default split and, if it is from a file, its notes."""
        notes = (*table.notes, *self.notes) if self.file else table.notes
        return replace(table, notes=notes, has_fixed_split=self.split == "random")

    def _load_table(
        self, size: int | None, noise: float | None, seed: int, overrides: Mapping[str, Any]
    ) -> Table:
        if self.sketch:
            return make_sketch_table(parse_sketch(self.sketch))
        if self.generator is None:
            return read_table(self.folder / str(self.file), **overrides)
        size = self.size if size is None else size
        noise = self.noise if noise is None else noise
        if size < 4 or noise < 0 or not 0 <= seed <= MAX_SEED:
            raise InputError(
                "Generated data needs a size of 4 or more, a noise of 0 or more "
                f"and a seed from 0 to {MAX_SEED}; got size={size}, noise={noise}, seed={seed}."
            )
        return make_table_from_frame(
            GENERATORS[self.generator](size, noise, seed), f"{self.name}.csv"
        )


@dataclass(frozen=True)
class Catalog:
    """The available datasets by name, with the errors and warnings from loading them."""

    datasets: Mapping[str, Dataset]
    errors: tuple[str, ...] = ()  # each names a course file that failed to load, and the cause
    notes: tuple[str, ...] = ()  # warnings about datasets that did load
    pending_checks: Mapping[str, DatasetCheck] = field(default_factory=dict)  # by dataset name

    def wait_for_dataset(self, name: str) -> Dataset:
        """Return the dataset `name` once it has been checked, or raise its InputError."""
        dataset = self.datasets[name]
        if (check := self.pending_checks.get(name)) and (error := check.wait_for_result()):
            raise InputError(f"{dataset.file} was not loaded. {error}")
        return dataset


@dataclass(frozen=True, eq=False)
class _CourseEntries:
    """The datasets that the course directory defines, valid or not."""

    checks: Mapping[Dataset, DatasetCheck]
    declared: tuple[Dataset, ...]  # those from a catalog file
    errors: tuple[str, ...]  # of the catalog files


def get_catalog() -> Catalog:
    """Return the catalog, including the current contents of the course directory.

    A course file is read and validated once per saved version. A server does that in the
    background, and lists the dataset until its check fails. Otherwise this call waits.
    """
    if not (files := list_course_files()):
        return _load_bundled_catalog()
    with _catalog_lock:
        entries = _list_course_entries(files)
    check_results = tuple(
        check.wait_for_result() if check.is_finished or not has_pool() else None
        for check in entries.checks.values()
    )
    return _build_course_catalog(entries, check_results)


def get_datasets() -> Mapping[str, Dataset]:
    """Return the available datasets by name."""
    return get_catalog().datasets


@validate_arguments
def load_dataset(
    name: str, *, size: int | None = None, noise: float | None = None, seed: int = 0
) -> Table:
    """Load a bundled, generated or course dataset.

    Parameters
    ----------
    name : str
        Name of the dataset in the catalog, such as "heart" or "moons".
    size : int, optional
        Row count, at least 4. Generated data only; defaults to the catalog's value.
    noise : float, optional
        Standard deviation of the added Gaussian noise, at least 0. Generated data only;
        defaults to the catalog's value.
    seed : int, default=0
        Random seed. Generated data only.

    Returns
    -------
    Table
        The typed table, for `make_problem`.

    Raises
    ------
    InputError
        If `name` is not in the catalog, an argument has the wrong type, or `size`, `noise` or
        `seed` is out of range for generated data.
    """
    if name not in get_datasets():
        raise InputError(f"There is no data set {name!r}. Choose from {', '.join(get_datasets())}.")
    return get_datasets()[name].load(size, noise, seed)


@cache
def _load_bundled_catalog() -> Catalog:
    entries = read_toml(DATA_DIR / CATALOG_FILE_NAME)
    return Catalog(
        {name: Dataset(name, **{"split": "random"} | entry) for name, entry in entries.items()}
    )


@lru_cache(maxsize=1)
def _list_course_entries(files: tuple[CourseFile, ...]) -> _CourseEntries:
    """Parse the catalog files among `files`, and start a check of each new or changed dataset."""
    errors: list[str] = []
    data_files = [file for file in files if file.normalized_path.suffix.lower() in DATA_SUFFIXES]
    declared = tuple(_iter_course_entries(files, errors))
    declared_paths = {dataset.folder / str(dataset.file) for dataset in declared}
    undeclared = [
        _make_default_dataset(file) for file in data_files if file.path not in declared_paths
    ]
    checks = {dataset: start_check(dataset) for dataset in (*declared, *undeclared)}
    return _CourseEntries(checks, declared, tuple(errors))


@lru_cache(maxsize=1)
def _build_course_catalog(
    entries: _CourseEntries, check_results: tuple[str | None, ...]
) -> Catalog:
    """Return the bundled catalog extended with `entries`. A pending check's result is None."""
    datasets_by_name = dict(_load_bundled_catalog().datasets)
    errors = list(entries.errors)
    notes: list[str] = []
    pending_checks = {}
    for (dataset, check), check_result in zip(entries.checks.items(), check_results, strict=True):
        location = f"{CATALOG_FILE_NAME}: [{dataset.name}]: " if dataset in entries.declared else ""
        available_names = [
            name
            for name in (dataset.name, str(dataset.file))
            if name not in (*datasets_by_name, *RESERVED_NAMES)
        ]
        if error := check_result or ("" if available_names else "Its name is taken. Rename it."):
            errors.append(f"{location}{dataset.file}: {error}")
            continue
        if location and available_names[0] != dataset.name:
            notes.append(
                f"{location}that name is taken, so links and lessons that give it get the other "
                "table. Rename the entry."
            )
        is_duplicate_label = any(
            dataset.label == other.label for other in datasets_by_name.values()
        )
        label = f"{dataset.label} ({available_names[0]})" if is_duplicate_label else dataset.label
        datasets_by_name[available_names[0]] = replace(
            dataset, name=available_names[0], label=label
        )
        if check_result is None:
            pending_checks[available_names[0]] = check
    return Catalog(datasets_by_name, tuple(errors), tuple(notes), pending_checks)


def _make_default_dataset(file: CourseFile) -> Dataset:
    """Return a dataset with default settings for a `file` that no catalog declares."""
    path = file.path
    stem = Path(path.name.removesuffix(".gz")).stem
    return Dataset(stem, stem.replace("_", " "), path.parent, file.version, path.name)


def _iter_course_entries(files: Sequence[CourseFile], errors: list[str]) -> Iterator[Dataset]:
    """Yield the entries of the course's catalog files, and append failures to `errors`.

    An invalid entry is skipped, so its data file is loaded with default settings.
    """
    for catalog_path in (file.path for file in files if file.is_catalog):
        try:
            entries = read_toml(catalog_path)
        except InputError as error:
            errors.append(f"{catalog_path.name}: {error}")
            continue
        files_by_path = {
            file.path.relative_to(catalog_path.parent).as_posix(): file
            for file in files
            if file.path.is_relative_to(catalog_path.parent) and file.path != catalog_path
        }
        for name, entry in entries.items():
            try:
                yield _parse_entry(name, entry, files_by_path)
            except InputError as error:
                errors.append(f"{catalog_path.name}: {error}")


def _parse_entry(name: str, entry: object, files: Mapping[str, CourseFile]) -> Dataset:
    """Parse the catalog entry `name`. `files` is keyed by path relative to the catalog file."""
    table = {"label": name, "file": f"{name}.csv"} | entry if isinstance(entry, dict) else entry
    non_file_sources = dict.fromkeys(("generator", "sketch"))
    dataset = parse_dataclass(
        Dataset, table, f"[{name}]", name=name, folder=DATA_DIR, version=(), **non_file_sources
    )
    validate_name(str(dataset.file), files, f"[{name}]: there is no file")
    file = files[str(dataset.file)]
    return replace(dataset, folder=file.path.parent, file=file.path.name, version=file.version)
