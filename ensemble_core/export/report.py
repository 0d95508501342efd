"""Export a self-contained HTML report: the data, the settings, the scores and the charts.

The template receives only strings and built-in containers, so it does not depend on the
attributes of other classes.
"""

import platform
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from plotly.io import to_html
from plotly.offline import get_plotlyjs

from ensemble_core.analysis.data_quality.checks import find_data_quality_warnings
from ensemble_core.analysis.evaluation.error_analysis import make_evaluation_predictions
from ensemble_core.analysis.evaluation.headline import describe_scoring, list_headline_scores
from ensemble_core.analysis.evaluation.scores import format_score
from ensemble_core.analysis.evaluation.test_set import DEFAULT_LOG, EvaluationLog
from ensemble_core.analysis.inspection.contributions import compute_contributions
from ensemble_core.analysis.inspection.dependence import partial_dependence
from ensemble_core.analysis.inspection.importance import estimate_interactive_row_count, importances
from ensemble_core.analysis.prediction.initial_view import find_typical_sample, rank_axis_features
from ensemble_core.charts.base.chart import Chart
from ensemble_core.charts.evaluation.error_analysis import (
    make_confusion_matrix_chart,
    make_residual_charts,
)
from ensemble_core.charts.evaluation.growth import make_staged_score_chart
from ensemble_core.charts.inspection.contributions import make_contributions_chart
from ensemble_core.charts.inspection.dependence import make_partial_dependence_chart
from ensemble_core.charts.inspection.importance import (
    make_permutation_importance_chart,
    make_split_importance_chart,
)
from ensemble_core.charts.prediction.boundary import describe_model, make_boundary_chart
from ensemble_core.export.script import export_script, get_library_versions
from ensemble_core.formatting.text import format_count, format_list
from ensemble_core.problems.problem import Problem
from ensemble_core.training.model import Model
from ensemble_core.trees.plane import FeaturePlane, make_plane
from ensemble_core.validation.arguments import validate_arguments

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
)
_PLOTLY_TEMPLATE = {"layout": {"font": {"family": "system-ui, sans-serif"}}}
_CLICK_HINT = re.compile(r" Click an? [a-z ]+\.$")  # a report has no click handlers


@validate_arguments
def export_report(
    model: Model,
    log: EvaluationLog = DEFAULT_LOG,
    *,
    plane: FeaturePlane | None = None,
    sample_index: int | None = None,
    credit: str = "",
) -> str:
    """Return an HTML report of a model that can be viewed offline.

    The report lists earlier test evaluations, but does not evaluate on the test set.

    Parameters
    ----------
    model : Model
        The fitted model to report on.
    log : optional
        Log of test evaluations; defaults to that of this process.
    plane : FeaturePlane, optional
        Axes of the decision boundary chart. Defaults to the two highest-ranked features, with
        the other features fixed at the explained row's values.
    sample_index : int, optional
        Row to explain, as an index into the training rows followed by the validation rows.
        Defaults to a typical row.
    credit : str, default=""
        Attribution of the data, shown as its source.

    Returns
    -------
    str
        The contents of an `.html` file.

    Raises
    ------
    InputError
        If an argument has the wrong type, or the split cannot be reproduced from its seed.
    """
    problem = model.problem
    table = model.problem.table
    sample_index = find_typical_sample(problem) if sample_index is None else sample_index
    if plane is None:
        x_feature, y_feature, *_ = *rank_axis_features(problem), None
        plane = make_plane(problem, x_feature, y_feature, problem.feature_values[sample_index])
    parameters = model.spec.parameters
    return _TEMPLATES.get_template("report.html.jinja").render(
        title=f"Predicting {problem.target} from {table.name}",
        model=describe_model(model),
        export_date=date.today().isoformat(),
        scores=[
            (score.label, score.value, score.detail)
            for score in list_headline_scores(model, log.get_model_evaluation(model))
        ],
        scoring=describe_scoring(problem),
        warnings=[warning.message for warning in find_data_quality_warnings(problem)],
        test_summary=log.describe_usage(model),
        test_evaluations=[
            (
                evaluation.model,
                f"{evaluation.rows:,}",
                f"{format_score(evaluation.score)} ({evaluation.metric})",
            )
            for evaluation in log.get_table_evaluations(problem)
        ],
        data_summary=_describe_data(problem) | ({"Source": credit} if credit else {}),
        notes=[*table.notes, *problem.notes, *model.notes],
        settings=[
            (parameters[name].label, parameters[name].name, parameters[name].format_value(value))
            for name, value in model.spec.values.items()
        ],
        versions={"Python": platform.python_version(), **get_library_versions()},
        charts=[_make_chart_context(chart) for chart in _iter_charts(model, plane, sample_index)],
        script=export_script(model, log),
        plotly=get_plotlyjs(),
    )


def _describe_data(problem: Problem) -> dict[str, str]:
    frame = problem.table.frame
    plan = problem.plan
    names = problem.encoding.names
    task = f"classes {format_list(problem.class_names, 12)}" if problem.classes else "regression"
    strategy = f"split {problem.splitter.description}"
    if problem.split_strategy == "random":
        strategy += (
            ", stratified by class" if problem.classes and plan.stratify else ", not stratified"
        )
    split = f"{problem.n_train:,} training and {problem.n_validation:,} validation rows, {strategy}"
    if test_count := len(problem.split.test):
        test_strategy = (
            "drawn at random" if problem.split_strategy == "random" else "split off the same way"
        )
        split += f"; {format_count(test_count, 'test row')}, {test_strategy} beforehand"
    missing_count = int(np.isnan(problem.feature_values[: problem.n_train]).sum())
    return {
        "File": (
            f"{problem.table.name}: {format_count(len(frame), 'row')}, {frame.shape[1]:,} columns"
        ),
        "Target": f"{problem.target} ({task})",
        "Features": f"{len(names):,}: {format_list(names, 40)}",
        "Split": split,
        "Split seed": str(plan.seed),
        "Missing": f"{format_count(missing_count, 'feature value')} in the training rows",
    }


def _iter_charts(model: Model, plane: FeaturePlane, sample_index: int) -> Iterator[Chart]:
    problem = model.problem
    yield make_boundary_chart(model, plane, height=420)
    if model.fitted_round_count > 1:
        yield make_staged_score_chart(model, height=420)
    importance = importances(model, rows=estimate_interactive_row_count(model))
    yield make_permutation_importance_chart(problem, importance)
    yield make_split_importance_chart(importance)
    yield from _make_error_charts(model)
    if importance.split_importances.any():
        top_feature = importance.names[
            next(index for index in importance.order if importance.split_importances[index])
        ]
        yield make_partial_dependence_chart(problem, partial_dependence(model, top_feature))
    row_label = f"row {problem.rows[sample_index] + 1}"
    yield make_contributions_chart(
        problem, compute_contributions(model, problem.feature_values[sample_index]), row_label
    )


def _make_error_charts(model: Model) -> tuple[Chart, ...]:
    problem = model.problem
    predictions = make_evaluation_predictions(problem, *model.predict_samples())
    if not problem.classes:
        return make_residual_charts(problem, predictions)
    return (make_confusion_matrix_chart(problem, predictions, predictions.most_common_error),)


def _make_chart_context(chart: Chart) -> dict[str, object]:
    """Return the template variables of `chart`. Plotly escapes the figure's text in the markup."""
    config = {"displayModeBar": False, "responsive": True}
    layout = chart.figure["layout"] | {"template": _PLOTLY_TEMPLATE}
    figure = chart.figure | {"layout": layout}
    markup = to_html(figure, config, include_plotlyjs=False, full_html=False, validate=False)
    return {
        "heading": chart.title,
        "legend_items": chart.legend_items,
        "description": chart.description,
        "markup": markup,
        "caption": _CLICK_HINT.sub("", chart.caption),
    }
