"""The sidebar's metric, positive class and decision threshold, which every page uses."""

from typing import Any

from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import make_option_labels
from ensemble_core.parameter_migration import RENAMED_PARAMETERS, migrate_parameters
from ensemble_core.problems.metrics import get_task_metrics
from ensemble_core.problems.problem import Problem
from pages.sidebar.dataset import DataSource
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import UrlParameter
from pages.widgets import controls


def migrate_url_parameters() -> None:
    """Rename the parameters of a link from an earlier release, in place."""
    state = session.get_session_state()
    migrated = migrate_parameters(state.query_params)
    if migrated != state.query_params:
        state.query_params.clear()
        state.query_params.update(migrated)
        state.unvalidated_names = {
            RENAMED_PARAMETERS.get(name, name) for name in state.unvalidated_names
        }


def choose_scoring(problem: Problem) -> dict[str, Any]:
    """Render the scoring controls, and return the arguments of `Problem.with_scoring`."""
    labels = {
        name: _capitalize(metric.label) for name, metric in get_task_metrics(problem.task).items()
    }
    help_text = "How every page scores a model."
    if problem.classes:
        help_text += (
            " Precision is the fraction of positive predictions that are right, recall the "
            "fraction of positive rows that are found, and F1 their harmonic mean. With more than "
            "two classes these are averaged over the classes (macro)."
        )
    scoring = {
        "metric": controls.choose_value(
            controls.render_selectbox,
            url.METRIC.resolve(problem.metric, options=labels),
            "Metric",
            help=help_text,
        )
    }
    if problem.positive_index is None:
        return scoring
    positive_index = choose_positive_class(problem)
    threshold = choose_threshold()
    # None selects the decision rule of scikit-learn or XGBoost, including its tie-breaking.
    is_default = threshold == url.THRESHOLD.default
    return scoring | {
        "positive_index": positive_index,
        "threshold": None if is_default else threshold,
    }


def resolve_positive_class(problem: Problem) -> UrlParameter[int]:
    """Return the declaration of the positive class's index among the classes of `problem`."""
    options = make_option_labels(dict(enumerate(problem.class_names)), 12)
    return url.POSITIVE_CLASS.resolve(problem.positive_index or 0, options=options)


def choose_positive_class(problem: Problem, **widget_kwargs: Any) -> int:
    """Render the drop-down of the positive class, and return the class index."""
    return controls.choose_value(
        controls.render_selectbox,
        resolve_positive_class(problem),
        "Positive class",
        help="The class to find. Precision, recall, F1 and the threshold refer to it.",
        **widget_kwargs,
    )


def choose_threshold(**widget_kwargs: Any) -> float:
    """Render the slider of the decision threshold, and return its value."""
    return controls.choose_value(
        controls.render_slider,
        url.THRESHOLD,
        "Threshold",
        step=0.01,
        help="The positive class is predicted where its probability is at least this. "
        "Lower it to miss fewer positive rows, at the cost of more false positives.",
        **widget_kwargs,
    )


def apply_scoring(source: DataSource, problem: Problem, scoring: dict[str, Any]) -> Problem:
    """Return `problem` with the sidebar's scoring, cached so that its derived values are kept."""
    if all(getattr(problem, name) == value for name, value in scoring.items()):
        return problem
    key = *source.key, *problem.key, "scoring", *scoring.values()
    return get_or_compute(key, lambda: problem.with_scoring(**scoring))


def _capitalize(label: str) -> str:
    return label[0].upper() + label[1:]
