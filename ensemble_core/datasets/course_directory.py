"""List the current files of the course directory, which `ENSEMBLE_COURSE` names."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ensemble_core.config import load_config

CATALOG_FILE_NAME = "catalog.toml"
# Hidden files, lock files, drafts, READMEs and licenses. "Licence 3.csv" must not match: in French
# it names a year of study, so it is a data file.
_IGNORED_NAME = re.compile(r"([.~_]|readme).*|licen[cs]es?(.*\.txt)?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class CourseFile:
    """A file in the course directory, with a version that serves as a cache key."""

    path: Path
    version: tuple[int, int]  # (timestamp in ns, size in bytes); changes on every save

    @property
    def normalized_path(self) -> Path:
        """The path without the ".txt" that Notepad appends to ".toml"."""
        return (
            self.path.with_suffix("") if self.path.name.lower().endswith(".toml.txt") else self.path
        )

    @property
    def is_catalog(self) -> bool:
        """Whether the file is a `catalog.toml`."""
        return self.normalized_path.name.lower() == CATALOG_FILE_NAME


def list_course_files() -> tuple[CourseFile, ...]:
    """Return the files in the course directory and its direct subdirectories, sorted by name.

    Only metadata is read, so this is cheap enough to call on every rerun.
    """
    directory = load_config().course
    files = _scan_directory(directory, depth=1) if directory else []
    return tuple(sorted(files, key=lambda file: (file.path.name.casefold(), file.path)))


def get_course_directory_errors() -> tuple[str, ...]:
    """Return an error message if the configured course directory is unreadable, otherwise ()."""
    directory = load_config().course
    if not directory or os.access(directory, os.R_OK | os.X_OK):
        return ()
    return ("ENSEMBLE_COURSE: the directory does not exist, or cannot be read.",)


def _scan_directory(directory: str, depth: int) -> list[CourseFile]:
    """Return the files in `directory` and in up to `depth` levels of subdirectories."""
    files = []
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            if _IGNORED_NAME.fullmatch(entry.name):
                continue
            if entry.is_file():
                file_stat = entry.stat()
                version = max(file_stat.st_mtime_ns, file_stat.st_ctime_ns), file_stat.st_size
                files.append(CourseFile(Path(entry.path), version))
            elif depth:
                files += _scan_directory(entry.path, depth - 1)
    return files
