"""Worker jobs that read a second file, write its predictions and build the report."""

import io
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ensemble_core.analysis.evaluation.test_set import EvaluationLog
from ensemble_core.analysis.inspection.importance import (
    DEFAULT_REPEAT_COUNT,
    estimate_interactive_row_count,
    get_permuted_sample_indices,
)
from ensemble_core.analysis.inspection.rerouting import estimate_rerouting_seconds
from ensemble_core.analysis.prediction.batches import estimate_prediction_seconds
from ensemble_core.datasets.table_loading import CompressedContent
from ensemble_core.errors import InputError
from ensemble_core.execution.activity import PREDICTING, READING, REPORTING
from ensemble_core.execution.progress import report_progress
from ensemble_core.execution.scheduler import Job
from ensemble_core.export.predictions import PreparedRows, build_prediction_frame, prepare_rows
from ensemble_core.export.report import export_report
from ensemble_core.export.spreadsheet import serialize_header, serialize_rows
from ensemble_core.problems.problem import Problem
from ensemble_core.readers import ReadOptions
from ensemble_core.readers.formats.excel_sheets import list_sheet_names
from ensemble_core.training.model import Model
from ensemble_core.trees.ensemble import Ensemble
from ensemble_core.trees.plane import FeaturePlane

_PREVIEW_ROW_COUNT = 5
_CHUNK_ROW_COUNT = 10_000
_READ_SECONDS_PER_BYTE = 5e-8
_WRITE_SECONDS_PER_CELL = 5e-7  # of the file's own columns
_WRITE_SECONDS_PER_PROBABILITY = 6e-8
_MIN_BYTES_PER_CELL = 4  # as in "0.0,"
_REPORT_BASE_SECONDS = 0.5
_REPORT_SECONDS_PER_NODE = 2e-6  # for the boundary and the SHAP values


@dataclass(frozen=True, eq=False)
class SecondFile:
    """A second file and the options to read it with."""

    file_id: str  # unique to one upload; the cache namespace of its predictions
    content: CompressedContent
    options: ReadOptions


@dataclass(frozen=True, eq=False)
class FilePreview:
    """What a page needs to describe a second file without parsing it."""

    sheets: tuple[str, ...]
    first_rows: PreparedRows | str  # an error message if the file cannot be used
    row_count: int = 0


def make_preview_job(problem: Problem, file: SecondFile) -> Job[FilePreview]:
    """Build the uncached job that parses `file` for `problem`."""
    return Job(
        (file.file_id, "preview", *problem.key, file.options),
        partial(_preview_file, problem, file),
        _READ_SECONDS_PER_BYTE * file.content.size,
        file.content.size,
        activity=READING,
        is_cached=False,
    )


def make_predictions_job(model: Model, file: SecondFile, shape: tuple[int, int]) -> Job[bytes]:
    """Build the job that returns the predictions CSV for `file`, of `shape` (rows, columns)."""
    row_count, column_count = shape
    class_count = len(model.problem.classes)
    write_seconds_per_row = (
        _WRITE_SECONDS_PER_CELL * (column_count + 2) + _WRITE_SECONDS_PER_PROBABILITY * class_count
    )
    csv_bytes = _MIN_BYTES_PER_CELL * row_count * (column_count + class_count)
    # Tables with equal content share a model key, but may have been read differently.
    recipe = repr(model.problem.table.recipe)
    return Job(
        (file.file_id, "predictions", *model.key, recipe, file.options),
        partial(_write_predictions, model.problem, model.ensemble, file),
        _READ_SECONDS_PER_BYTE * file.content.size
        + estimate_prediction_seconds(model.ensemble, row_count)
        + write_seconds_per_row * row_count,
        2 * csv_bytes,  # it is copied when pickled
        activity=PREDICTING,
    )


def make_report_job(
    model: Model,
    log: EvaluationLog,
    plane: FeaturePlane,
    sample_index: int | None,
    credit: str,
    session_id: str,
) -> Job[str]:
    """Build the job that calls `export_report`. Only `session_id` can share its cached result."""
    problem = model.problem
    ensemble = model.ensemble
    row_count = min(estimate_interactive_row_count(model), len(get_permuted_sample_indices(model)))
    inputs = problem.table.name, problem.table.notes, repr(problem.table.recipe), credit
    return Job(
        (
            *model.key,
            "report",
            session_id,
            log.describe_usage(model),
            plane.key,
            sample_index,
            inputs,
        ),
        partial(export_report, model, log, plane=plane, sample_index=sample_index, credit=credit),
        _REPORT_BASE_SECONDS
        + estimate_rerouting_seconds(ensemble, row_count * DEFAULT_REPEAT_COUNT, problem.encoding)
        + _REPORT_SECONDS_PER_NODE * sum(len(tree.left) for tree in ensemble.trees),
        ensemble.nbytes,
        activity=REPORTING,
    )


def _preview_file(problem: Problem, file: SecondFile) -> FilePreview:
    content = file.content.decompress()
    sheets: tuple[str, ...] = ()
    with suppress(InputError):  # reading the file reports the same error
        sheets = list_sheet_names(content)
    try:
        rows = prepare_rows(problem, content, file.options)
    except InputError as error:
        return FilePreview(sheets, str(error))
    return FilePreview(sheets, rows.select_rows(0, _PREVIEW_ROW_COUNT), len(rows.original))


def _write_predictions(problem: Problem, ensemble: Ensemble, file: SecondFile) -> bytes:
    """Return the CSV, predicting one chunk of rows at a time to bound the memory use."""
    rows = prepare_rows(problem, file.content.decompress(), file.options)
    row_count = len(rows.original)
    output = io.BytesIO()
    for start in range(0, row_count, _CHUNK_ROW_COUNT):
        report_progress(start / row_count)
        chunk = rows.select_rows(start, start + _CHUNK_ROW_COUNT)
        frame = build_prediction_frame(problem, ensemble, chunk)
        if not start:
            output.write(serialize_header(frame))
        output.write(serialize_rows(frame))
    return output.getvalue()
