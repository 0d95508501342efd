"""An uploaded model file, and its import with the rows of an uploaded table."""

import threading
from dataclasses import dataclass
from functools import partial

from ensemble_core.datasets.table_loading import CompressedContent, run_read_job
from ensemble_core.execution.activity import READING
from ensemble_core.execution.background import BackgroundCall
from ensemble_core.execution.memory_budget import BUDGET, MemoryFullError, Reservation
from ensemble_core.execution.sizeof import estimate_size
from ensemble_core.readers import ReadOptions
from ensemble_core.training.importing.file_import import FileImport, import_model_file
from pages.state.stored_file import CacheNamespace, StoredFile, get_digest_namespace

_MODEL_TIME_FACTOR = 30  # a rough ratio of its import time to reading a table of the same size


@dataclass(frozen=True)
class ImportRequest:
    """The table that a model is imported with, and the other arguments of `import_model_file`."""

    table_file: StoredFile
    options: ReadOptions
    target: str | None
    sample: int | None


@dataclass(frozen=True, eq=False)
class _StoredImport:
    """An import, with the objects that must live as long as it does."""

    result: FileImport
    digest_namespace: CacheNamespace
    reservation: Reservation


class ModelUpload:
    """A named model file and its most recent import. Only one `UploadState` holds it.

    Attributes
    ----------
    table_fingerprint : str
        The table that the model was accepted for, or else last tried with; "" if none.
    error : str
        Why it does not suit that table; "" if it does.
    """

    def __init__(self, name: str, file: StoredFile) -> None:
        self.name = name
        self.table_fingerprint = ""
        self.error = ""
        self._file = file
        self._imports: dict[tuple[object, ...], BackgroundCall[_StoredImport]] = {}  # at most one
        self._lock = threading.Lock()  # a frame may run beside a rerun

    def get_import(self, request: ImportRequest) -> FileImport:
        """Return the import for `request`, waiting for a worker unless it is the one that is held.

        Raises
        ------
        InputError
            If the model does not suit the table, or exceeds a time or memory limit.
        """
        key = request.table_file.digest, request.options, request.target, request.sample
        with self._lock:
            call = self._imports.get(key)
            if call is None or call.has_failed:
                call = BackgroundCall(partial(_run_import, self._file, request), READING)
                self._imports = {key: call}
        return call.wait_for_result().result


def _run_import(model_file: StoredFile, request: ImportRequest) -> _StoredImport:
    function = partial(
        _import_contents,
        model_file.content,
        request.table_file.content,
        request.options,
        request.target,
        request.sample,
        BUDGET.get_free_bytes(),
    )
    seconds = 1 + request.table_file.read_seconds + _MODEL_TIME_FACTOR * model_file.read_seconds
    result, nbytes = run_read_job(function, seconds)
    namespace = get_digest_namespace(result.model.problem.table.digest)
    return _StoredImport(result, namespace, BUDGET.reserve_bytes(nbytes))


def _import_contents(
    model_content: CompressedContent,
    table_content: CompressedContent,
    options: ReadOptions,
    target: str | None,
    sample: int | None,
    max_bytes: float,
) -> tuple[FileImport, int]:
    """Return the import and its size. This runs in a worker."""
    result = import_model_file(
        model_content.decompress(), table_content.decompress(), options, target, sample
    )
    model = result.model
    if (nbytes := estimate_size((model.problem, model.problem.table, model.fit))) > max_bytes:
        raise MemoryFullError
    return result, nbytes
