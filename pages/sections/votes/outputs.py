"""The Votes page's charts and text, which follow the model's sliders and the pointer."""

import ensemble_core as ec
from ensemble_core.analysis.prediction.vote_arithmetic import explain_prediction
from ensemble_core.analysis.prediction.votes import compute_votes
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.prediction.boundary import make_boundary_chart, make_single_tree_chart
from ensemble_core.charts.prediction.tally import make_staged_prediction_chart
from ensemble_core.charts.prediction.votes import make_votes_chart
from ensemble_core.errors import InputError
from pages.components.feature_plane import (
    list_axis_values,
    make_selection_marker,
    preview_selection,
)
from pages.components.python_code import get_plane_arguments, get_row_argument, with_python
from pages.live.scene import MODEL_SLIDERS, Outputs, Scene
from pages.rendering.plotly_chart import PlotlyPoint, get_clicked_number
from pages.shell.lesson_panel import shrink_for_lesson_panel
from pages.sidebar.view import View
from pages.state.selection import Selection
from pages.state.tree_state import get_opened_tree_number
from pages.widgets import text

_PLANE_HEIGHT = 320
_PLANE_SHRINK_FRACTION = 0.7


def _make_outputs(view: View) -> Outputs:
    marker = make_selection_marker(view)
    chart = make_boundary_chart(view.fit_model(), view.plane, marker, _PLANE_HEIGHT)
    chart = with_python(chart, ec.plot_boundary, view.spec, **get_plane_arguments(view))
    plane_chart = shrink_for_lesson_panel(chart, _PLANE_SHRINK_FRACTION)
    return {"plane": plane_chart, **_make_vote_outputs(view, view.selection)}


def _make_vote_outputs(view: View, selection: Selection) -> Outputs:
    model = view.fit_model()
    problem = view.problem
    votes = compute_votes(model, selection.feature_values, selection.sample_index)
    summary_items = [
        (f"Prediction for {selection.description}", problem.format_target(votes.prediction))
    ]
    if selection.sample_index is not None:
        split_name = problem.get_set_names(selection.sample_index)
        summary_items.append(
            (f"Actual ({split_name} row)", problem.format_target(problem.y[selection.sample_index]))
        )
    summary_items += list_axis_values(view, selection)
    arithmetic = explain_prediction(problem, votes)
    table = arithmetic.table.map(lambda cell: abbreviate_names(problem, cell, 20))
    conclusion = text.format_sentence_html(abbreviate_names(problem, arithmetic.conclusion))
    votes_chart = make_votes_chart(problem, votes, get_opened_tree_number())
    row = get_row_argument(view)
    votes_chart = with_python(votes_chart, ec.plot_votes, view.spec, row=row)
    tally_chart = make_staged_prediction_chart(problem, votes)
    return {
        "summary": text.format_metrics_html(
            [(label, abbreviate_names(problem, value, 20)) for label, value in summary_items]
        ),
        "votes": shrink_for_lesson_panel(votes_chart, 0.4),
        "arithmetic": text.format_table_html(table, 0 if problem.classes else None),
        "conclusion": conclusion + text.format_notes_html(model.notes),
        "tally": with_python(tally_chart, ec.plot_staged_prediction, view.spec, row=row),
    }


def _preview_votes(view: View, position: PlotlyPoint) -> Outputs:
    return _make_vote_outputs(view, preview_selection(view, position))


def _preview_tree(view: View, point: PlotlyPoint) -> Outputs:
    model = view.fit_model()
    tree_count = len(model.ensemble.trees)
    if not 1 <= (tree_number := get_clicked_number(point) or 0) <= tree_count:
        raise InputError(f"The tree number must be from 1 to {tree_count}; got {tree_number}.")
    marker = make_selection_marker(view)
    chart = make_single_tree_chart(model, view.plane, tree_number - 1, marker, _PLANE_HEIGHT)
    return {"plane": shrink_for_lesson_panel(chart, _PLANE_SHRINK_FRACTION)}


VOTES_SCENE = Scene(_make_outputs, MODEL_SLIDERS, {"plane": _preview_votes, "votes": _preview_tree})
