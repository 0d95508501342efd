"""The sidebar's target control, and the URL parameters that turn a table into a problem."""

from functools import partial
from typing import Any

from ensemble_core.analysis.problem_preparation import prepare_problem
from ensemble_core.config import load_config
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import make_option_labels, truncate_middle
from ensemble_core.problems.problem import Problem
from ensemble_core.problems.target_defaults import (
    get_default_target,
    get_default_task,
    get_target_candidates,
)
from ensemble_core.tables.table import Table
from pages.sidebar.dataset import DataSource
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change, UrlParameter
from pages.widgets import controls

MIN_ROWS_FOR_TEST_SET = 500  # an upload with at least this many rows has a test set by default
TEST_SET_FRACTION = 0.2
NO_COLUMN = "none"


def choose_problem(source: DataSource) -> Problem:
    """Render the target control, and return the problem that the URL parameters define.

    The Data page renders the controls of the other parameters that are read here.
    """
    table = source.table
    dataset = source.dataset
    target = _choose_target(source)
    is_default_target = target == dataset.target
    proposed_task = get_default_task(table, target)
    is_large = source.is_upload and len(table.frame) >= MIN_ROWS_FOR_TEST_SET
    uses_all_rows = session.read_param(url.ALL_ROWS)
    default_task = (dataset.task if is_default_target else None) or proposed_task
    task = session.read_param(url.TASK.resolve(default_task))
    is_default_problem = is_default_target and task == default_task
    problem_kwargs: dict[str, Any] = {
        "task": task,
        "features": _read_features(source, target),
        **_read_split(source, target),
        "weight_column": read_column(url.WEIGHT_COLUMN, source, target, dataset.weight_column),
        "metric": dataset.metric if is_default_problem else None,
        "positive_class": dataset.positive_class if is_default_problem else None,
        "seed": session.read_param(url.SPLIT_SEED.resolve(dataset.seed)),
        "stratify": session.read_param(url.STRATIFY.resolve(dataset.stratify)),
        "train_size": session.read_param(url.TRAIN_SIZE.resolve(float(dataset.train_size))),
        "test_size": TEST_SET_FRACTION if session.read_param(url.SEALED.resolve(is_large)) else 0.0,
        "sample": None if uses_all_rows else load_config().sample_rows,
    }
    key = *source.key, "problem", target, *problem_kwargs.values()
    if source.upload and (pinned_problem := source.upload.get_pinned_problem(key)):
        return pinned_problem
    problem = get_or_compute(key, lambda: prepare_problem(table, target, problem_kwargs))
    if source.upload and session.get_session_state().renders_widgets:
        source.upload.pin_problem(key, problem)
    return problem


def get_target_options(source: DataSource) -> dict[str, str]:
    """Return the names of the columns that can be the target, by their URL text."""
    names_by_number = get_target_candidates(source.table)
    return (
        names_by_number if source.is_upload else {name: name for name in names_by_number.values()}
    )


def get_column_codes(source: DataSource) -> dict[str, str]:
    """Return each column's URL value by name: its 1-based number for an upload, else the name."""
    return {
        name: str(number) if source.is_upload else name
        for number, name in enumerate(source.table.roles, start=1)
    }


def read_column(
    parameter: UrlParameter[str | None], source: DataSource, target: str, default: str | None
) -> str | None:
    """Read a URL parameter that names a column other than `target`, or is "none"."""
    codes = get_column_codes(source)

    def parse(text: str) -> str | None:
        names = {code: name for name, code in codes.items() if name != target}
        return None if text == NO_COLUMN else names[text]

    default = None if default == target else default
    return session.read_param(
        parameter.resolve(default), parse, lambda name: codes[name] if name else NO_COLUMN
    )


def _read_split(source: DataSource, target: str) -> dict[str, str | None]:
    option = session.read_param(url.SPLIT.resolve(source.dataset.split))
    is_default = option == source.dataset.split
    column = read_column(
        url.SPLIT_COLUMN, source, target, source.dataset.split_column if is_default else None
    )
    return {"split": option, "split_column": None if option == "random" else column}


def get_default_feature_numbers(source: DataSource, target: str) -> list[int]:
    """Return the 1-based columns that the data set lists as features of `target`, if any."""
    feature_names = source.dataset.features if target == source.dataset.target else None
    return [source.table.frame.columns.get_loc(name) + 1 for name in feature_names or ()]


def read_column_numbers(parameter: UrlParameter[list[int]], table: Table) -> list[int]:
    """Read a URL parameter that lists 1-based column numbers, and remove duplicates."""

    def parse(text: str) -> list[int]:
        numbers = list(dict.fromkeys(int(part) for part in text.split(",") if part))
        if not all(0 < number <= len(table.roles) for number in numbers):
            raise ValueError(text)
        return numbers

    return session.read_param(parameter, parse)


def pin_target() -> None:
    """Set `target` explicitly, and drop the parameters that refer to features by index.

    Call from a callback that changes column contents, which could change the proposed target.
    """
    session.set_params({url.TARGET: session.get_session_state().resolved_params[url.TARGET]})
    session.reset_params(Change.FEATURES)


def _choose_target(source: DataSource) -> str:
    table = source.table
    dataset = source.dataset
    if dataset.file is None and dataset.target:
        return dataset.target
    default_target = dataset.target or get_default_target(table)
    default_code = (
        str(table.frame.columns.get_loc(default_target) + 1) if source.is_upload else default_target
    )
    options = get_target_options(source) | {default_code: default_target}
    help_text = "The column to predict; the model learns from the others, its features."
    labels = make_option_labels(options)
    return options[
        controls.choose_value(
            controls.render_selectbox,
            url.TARGET.resolve(default_code, options=labels),
            "Target",
            on_change=partial(session.reset_params, Change.TARGET),
            help=help_text,
        )
    ]


def _read_features(source: DataSource, target: str) -> tuple[str, ...] | None:
    """Return the selected feature names, or None for every usable column."""
    included = set(
        read_column_numbers(
            url.FEATURES.resolve(get_default_feature_numbers(source, target)), source.table
        )
    )
    excluded = set(read_column_numbers(url.LEFT_OUT, source.table))
    if included == {source.table.frame.columns.get_loc(target) + 1}:
        session.drop_params(url.FEATURES)
        session.add_notice(
            f"“Use only” held just {truncate_middle(target)}, now the target, so it is cleared."
        )
        included = set()
    if not included and not excluded:
        return None
    return tuple(
        name
        for number, (name, column_type) in enumerate(source.table.roles.items(), start=1)
        if column_type.is_feature and name != target
        if number not in excluded and (number in included or not included)
    )
