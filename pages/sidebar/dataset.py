"""The sidebar's data set control, which loads a bundled, generated, drawn or uploaded table."""

from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from ensemble_core.datasets.catalog import Dataset, get_catalog
from ensemble_core.datasets.course_checks import read_course_table
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.exploring import EXPLORED_DATA_NAME, EXPLORED_VIEW, get_explored_model
from ensemble_core.formatting.text import make_option_labels, truncate_middle
from ensemble_core.readers import ReadOptions
from ensemble_core.tables.table import Table
from pages.sidebar.read_options import read_layout_options, read_with_overrides
from pages.sidebar.sketching import get_sketch_table
from pages.sidebar.uploader import render_uploader
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change, UrlParameter
from pages.state.upload_state import UploadState, get_upload_state
from pages.state.uploads import UPLOAD, Upload
from pages.widgets import controls

_PREVIOUS_PREFIX = f"{UPLOAD}:"  # of a previous upload's option; its fingerprint follows
_EXPLORED_LABEL = "Your model's rows"


@dataclass(frozen=True, eq=False)
class DataSource:
    """The selected table, with its data set and the options that it was read with."""

    dataset: Dataset  # for an upload, only a name and default values
    table: Table
    base_table: Table | None = None  # before column overrides; None if the table is not from a file
    options: ReadOptions = field(default_factory=ReadOptions)
    cache_namespace: str = ""  # private to an upload; empty for other data
    upload: Upload | None = None

    @property
    def is_upload(self) -> bool:
        """Whether the table comes from an uploaded file."""
        return self.dataset.name == UPLOAD

    @property
    def key(self) -> tuple[str, int]:
        """The cache key prefix for a value that references the table, such as a Problem.

        Equal content may come from different files, whose names and notes must not be shared.
        """
        return self.cache_namespace or self.table.digest, id(self.table)

    def render_name_selectbox(
        self,
        parameter: UrlParameter[str],
        label: str,
        names: list[str],
        default: str,
        on_change: controls.ChangeCallback = None,
        **widget_kwargs: Any,
    ) -> str:
        """Render a drop-down of column or feature `names`, and return the selected name.

        For an upload, the URL holds the 1-based index, so that links reveal no column names.
        """
        codes = [str(index + 1) for index in range(len(names))] if self.is_upload else names
        options = dict(zip(codes, names, strict=True))
        default_code = codes[names.index(default)]
        parameter = parameter.resolve(default_code, options=make_option_labels(options))
        code = session.read_param(parameter)
        controls.render_selectbox(parameter, label, code, on_change, **widget_kwargs)
        return options[code]


class MissingUploadError(Exception):
    """The URL selects an uploaded file that this tab does not hold."""


def choose_source() -> DataSource:
    """Render the data set control and the uploader, and return the selected data.

    Raises
    ------
    MissingUploadError
        If the URL selects an upload that this tab does not hold.
    """
    params = session.get_session_state().query_params
    renders_widgets = session.get_session_state().renders_widgets
    is_upload = params.get(url.DATA) == UPLOAD
    # A headless view of bundled data must work without a Streamlit session.
    uploads = get_upload_state() if renders_widgets or is_upload else UploadState()
    upload = uploads.find_upload(params.get(url.FILE)) if is_upload else uploads.current
    catalog = get_catalog()
    options = {name: dataset.label for name, dataset in catalog.datasets.items()}
    if upload or is_upload:
        file_name = upload.name if upload else uploads.file_names.get(params.get(url.FILE, ""))
        options[UPLOAD] = truncate_middle(file_name or "Your file")
    options |= _list_other_uploads(uploads, upload)
    if explored_model := get_explored_model():
        options = {EXPLORED_DATA_NAME: _EXPLORED_LABEL} | options
    help_text = "The table to learn from: choose one, draw one, or upload your own below."
    name = controls.choose_value(
        controls.render_selectbox,
        url.DATA.resolve(options=options),
        "Data set",
        on_change=_handle_data_change,
        help=help_text,
    )
    if controls.should_render(UPLOAD, "Upload"):
        render_uploader()
    if name.startswith(_PREVIOUS_PREFIX):  # the callback was interrupted by another rerun
        _handle_data_change()
        st.rerun()
    if explored_model and name == EXPLORED_DATA_NAME:
        problem = explored_model.problem
        features = problem.encoding.source_columns
        dataset = Dataset(
            name, _EXPLORED_LABEL, target=problem.target, task=problem.task, features=features
        )
        return DataSource(dataset, problem.table)
    if name != UPLOAD:
        return _load_bundled_source(catalog.wait_for_dataset(name))
    if upload is None:
        raise MissingUploadError
    session.set_params({url.FILE: upload.fingerprint})
    session.read_param(url.FILE.resolve(upload.fingerprint), str)
    source = load_upload_source(upload)
    if renders_widgets:  # only now, so that a failed read leaves the current file's tables held
        uploads.set_current(upload)
    return source


def save_file_params() -> None:
    """Record the URL parameters of the selected upload, for when the user returns to it."""
    params = session.get_session_state().query_params
    if params.get(url.DATA) == UPLOAD and url.FILE in params:
        file_params = {
            name: text for name, text in params.items() if name not in url.DATA_INDEPENDENT_PARAMS
        }
        get_upload_state().file_params[params[url.FILE]] = file_params


def get_file_params(fingerprint: str) -> dict[str, str]:
    """Return the URL parameters that select this upload as it was last viewed."""
    saved_params = get_upload_state().file_params.get(fingerprint, {})
    return saved_params | {url.DATA: UPLOAD, url.FILE: fingerprint}


def load_upload_source(upload: Upload) -> DataSource:
    """Parse `upload` with the read options and column overrides in the URL."""
    base_table, table, options = read_with_overrides(upload.read, read_layout_options(upload))
    return DataSource(
        Dataset(UPLOAD, upload.name),
        table,
        base_table,
        options,
        upload.get_cache_namespace(table),
        upload,
    )


def _load_bundled_source(dataset: Dataset) -> DataSource:
    if dataset.sketch:
        return DataSource(dataset, get_sketch_table(dataset))
    if dataset.generator:
        size_help = "How many rows are generated."
        noise_help = "How far rows stray from the true pattern."
        size = controls.choose_value(
            controls.render_slider,
            url.SIZE.resolve(dataset.size),
            "Points",
            step=10,
            help=size_help,
        )
        noise = controls.choose_value(
            controls.render_slider,
            url.NOISE.resolve(dataset.noise),
            "Noise",
            step=0.01,
            help=noise_help,
        )
        key = "bundled", dataset.name, size, noise
        return DataSource(dataset, get_or_compute(key, lambda: dataset.load(size, noise)))

    def read_table(options: ReadOptions) -> Table:
        if dataset.version:
            return read_course_table(dataset, options)
        key = "bundled", dataset.name, options
        return get_or_compute(key, lambda: dataset.load(**vars(options)))

    base_table, table, options = read_with_overrides(read_table, ReadOptions())
    return DataSource(dataset, table, base_table, options)


def _list_other_uploads(uploads: UploadState, selected: Upload | None) -> dict[str, str]:
    """Return an option for each held file but `selected`, newest first, with distinct labels."""
    options: dict[str, str] = {}
    for upload in (uploads.current, *reversed(uploads.previous.values())):
        if upload and upload is not selected:
            label = f"{truncate_middle(upload.name)} (earlier upload)"
            if label in options.values():
                label = f"{truncate_middle(upload.name)} (earlier upload {len(options) + 1})"
            options[_PREVIOUS_PREFIX + upload.fingerprint] = label
    return options


def _handle_data_change() -> None:
    """Reset the data-dependent parameters, and restore those saved for a selected upload."""
    session.reset_params(Change.DATA)
    name = session.get_session_state().query_params[url.DATA]
    if name.startswith(_PREVIOUS_PREFIX):
        session.set_params(get_file_params(name.removeprefix(_PREVIOUS_PREFIX)))
    elif name == EXPLORED_DATA_NAME:
        session.drop_params(*url.MODEL_PARAMS)
        session.set_params(EXPLORED_VIEW)
    elif name == UPLOAD and (upload := get_upload_state().current):
        session.set_params(get_file_params(upload.fingerprint))
