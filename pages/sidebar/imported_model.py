"""The sidebar's controls for a model that was fitted elsewhere."""

from collections.abc import Callable
from functools import partial

from ensemble_core.config import load_config
from ensemble_core.exploring import EXPLORED_DATA_NAME, get_explored_model
from ensemble_core.formatting.text import make_option_labels, truncate_middle
from ensemble_core.training.imported_spec import ImportedSpec
from ensemble_core.training.importing.file_import import FileImport
from ensemble_core.training.model import Model
from ensemble_core.training.parameters import N_ESTIMATORS
from pages.sidebar.dataset import DataSource
from pages.sidebar.target import get_column_codes
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change
from pages.state.model_settings import apply_spec
from pages.state.model_upload import ImportRequest, ModelUpload
from pages.state.upload_state import get_upload_state
from pages.widgets import controls, text
from pages.widgets.presentation import get_slider_container


def choose_imported_model(source: DataSource) -> Model | None:
    """Render the controls of the model that comes with `source`, and return its selected prefix.

    Returns None if there is no such model, or the user has chosen to train one here.
    """
    upload = _find_model_upload(source)
    explored_model = get_explored_model() if source.dataset.name == EXPLORED_DATA_NAME else None
    if not (upload or explored_model):
        if session.get_session_state().query_params.pop(url.IMPORTED, "") == "true":
            session.add_notice(
                "This view is of an imported model, and links never include one. Upload its file."
            )
        return None
    is_imported = controls.choose_value(
        controls.render_segmented_control,
        url.IMPORTED,
        "Model to show",
        on_change=_reset_model_params,
        help="The model that was fitted elsewhere, or one that is trained here on the same table.",
    )
    if not is_imported:
        return None
    model = _choose_uploaded_model(source, upload) if upload else explored_model
    assert model and isinstance(model.spec, ImportedSpec)
    spec = model.spec
    if session.get_session_state().renders_widgets:
        origin = f", from {truncate_middle(upload.name)}" if upload else ""
        text.render_caption(f"{spec.family.label}{origin}")
    session.read_param(url.RANDOM_STATE.resolve(source.dataset.seed))  # for `apply_spec`
    with get_slider_container():
        round_count = controls.choose_value(
            controls.render_slider,
            url.N_ESTIMATORS.resolve(spec.round_count, high=spec.max_round_count),
            N_ESTIMATORS.label,
            help="Shows the model's first trees; for a booster, its first rounds.",
        )
    return Model(model.problem, spec.with_params(n_estimators=round_count), model.fit)


def import_uploaded_model(source: DataSource, upload: ModelUpload) -> FileImport:
    """Return the import of `upload` with the table, read options and target in the URL."""
    params = session.get_session_state().query_params
    table_upload = get_upload_state().find_upload(params.get(url.FILE))
    assert table_upload
    names = {code: name for name, code in get_column_codes(source).items()}
    request = ImportRequest(
        table_upload.file,
        source.options.get_parse_options(),
        names.get(params.get(url.TARGET, "")),
        None if session.read_param(url.ALL_ROWS) else load_config().sample_rows,
    )
    return upload.get_import(request)


def make_training_callback(source: DataSource, model: Model) -> Callable[[], None]:
    """Return a widget callback that replaces the imported `model` by a similar, trainable one."""
    assert isinstance(model.spec, ImportedSpec)
    problem = model.problem
    params: dict[str, object] = {url.IMPORTED: False}
    if source.is_upload:
        codes = get_column_codes(source)
        features = [codes[name] for name in problem.encoding.source_columns]
        params |= {url.TARGET: codes[problem.target], url.TASK: problem.task}
        params[url.FEATURES] = ",".join(sorted(features, key=int))
    spec = model.spec.make_similar_spec(url.MAX_TREE_COUNT)

    def train_similar_model() -> None:
        _reset_model_params()
        session.set_params(params)
        apply_spec(spec)

    return train_similar_model


def _find_model_upload(source: DataSource) -> ModelUpload | None:
    upload = get_upload_state().model if source.is_upload else None
    fingerprint = session.get_session_state().query_params.get(url.FILE)
    return upload if upload and upload.table_fingerprint == fingerprint else None


def _choose_uploaded_model(source: DataSource, upload: ModelUpload) -> Model:
    """Render the target control, and return the model with that target."""
    result = import_uploaded_model(source, upload)
    codes = get_column_codes(source)
    labels = make_option_labels({codes[name]: name for name in result.target_names})
    controls.choose_value(
        controls.render_selectbox,
        url.TARGET.resolve(codes[result.model.problem.target], options=labels),
        "Target",
        on_change=partial(session.reset_params, Change.TARGET),
        help="The column that the model predicts, which its file does not name.",
    )
    return result.model


def _reset_model_params() -> None:
    """Drop the parameters whose meaning differs between the imported model and a trained one."""
    session.drop_params(*url.MODEL_PARAMS)
    session.reset_params(Change.TARGET)
