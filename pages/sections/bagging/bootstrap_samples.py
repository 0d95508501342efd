"""Bagging page sections: the model's bootstrap samples and its out-of-bag score."""

from functools import partial

import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.bagging.bootstrap_samples import compute_out_of_bag_fractions
from ensemble_core.analysis.bagging.out_of_bag import get_out_of_bag_curve
from ensemble_core.analysis.evaluation.scores import format_score
from ensemble_core.analysis.prediction.votes import compute_votes
from ensemble_core.charts.bagging.bootstrap_samples import (
    make_bootstrap_sample_chart,
    make_in_bag_counts_chart,
    make_oob_fraction_chart,
)
from ensemble_core.charts.bagging.out_of_bag import make_oob_coverage_chart, make_oob_score_chart
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.formatting.text import format_count
from pages.components.fallback_model import render_model_button
from pages.components.feature_plane import make_selection_marker, render_plane_chart
from pages.components.point_picker import render_row_number_input
from pages.components.python_code import (
    get_plane_arguments,
    get_row_argument,
    with_python,
)
from pages.components.training_row import choose_training_row
from pages.rendering.plotly_chart import PlotlyPoint, render_chart
from pages.sections.tree.choice import render_tree_input
from pages.shell.lesson_panel import shrink_for_lesson_panel
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.selection import select_row
from pages.state.streamlit_internals import DeltaGenerator
from pages.widgets import controls, navigation, text


def render_bootstrap_section(view: View, toolbar: DeltaGenerator) -> None:
    """Render each tree's bootstrap sample, with the tree and row inputs in `toolbar`."""
    view, sample_index = choose_training_row(view, view.problem.n_train)
    is_selected = sample_index == view.selection.sample_index
    with toolbar:
        tree_view = render_tree_input(view)
        render_row_number_input(view, width=150)
        open_page = partial(
            navigation.switch_page, "tree", {url.TREE_SECTION: "diagram"}, "tree-diagram"
        )
        render_model_button(
            f"Open tree {tree_view.index + 1}", view.spec, [url.TREE_SECTION], open_page
        )
    grid_column, side_column = st.columns([11, 8], gap="medium")
    with grid_column:
        render_chart(
            shrink_for_lesson_panel(
                with_python(
                    make_in_bag_counts_chart(tree_view, sample_index, is_selected),
                    ec.plot_in_bag_counts,
                    view.spec,
                    tree_view.index,
                    row=get_row_argument(view),
                ),
                0.3,
            ),
            "bag-grid",
            _select_tree_and_row,
        )
        render_chart(
            with_python(
                make_oob_fraction_chart(
                    compute_out_of_bag_fractions(view.fit_model()), tree_view.index
                ),
                ec.plot_out_of_bag,
                view.spec,
                kind="fractions",
                tree=tree_view.index,
            ),
            "left-out",
            _select_tree_and_row,
        )
    with side_column:
        render_plane_chart(
            view,
            with_python(
                make_bootstrap_sample_chart(tree_view, view.plane, make_selection_marker(view)),
                ec.plot_bootstrap_sample,
                view.spec,
                tree_view.index,
                **get_plane_arguments(view),
            ),
        )


def render_out_of_bag_section(view: View, toolbar: DeltaGenerator) -> None:
    """Render the out-of-bag score and coverage by tree count, with the row input in `toolbar`."""
    view, sample_index = choose_training_row(view, view.problem.n_train)
    model = view.fit_model()
    metric_label = view.problem.get_metric().label
    curve = get_out_of_bag_curve(model)
    with toolbar:
        render_row_number_input(view, width=150)
    chart_column, side_column = st.columns([3, 1], gap="medium")
    with chart_column:
        render_chart(
            shrink_for_lesson_panel(
                with_python(make_oob_score_chart(model, curve), ec.plot_out_of_bag, view.spec)
            ),
            "out-of-bag",
        )
        render_chart(
            with_python(
                make_oob_coverage_chart(curve), ec.plot_out_of_bag, view.spec, kind="coverage"
            ),
            "coverage",
        )
    with side_column:
        scored_row_count = round(curve.coverage[-1] * view.problem.n_train)
        text.render_metrics(
            [
                (f"Out-of-bag {metric_label}", format_score(curve.scores[-1])),
                (f"Validation {metric_label}", format_score(model.score_sets()[1])),
                ("Training rows scored", f"{scored_row_count:,} of {view.problem.n_train:,}"),
            ]
        )
        text.render_sentence(abbreviate_names(view.problem, _describe_row(view, sample_index)))


def _describe_row(view: View, sample_index: int) -> str:
    """Describe the out-of-bag prediction of `sample_index`, and say if it is not the selection."""
    description = _describe_oob_prediction(view, sample_index)
    if sample_index == view.selection.sample_index:
        return description
    return (
        f"Only training rows are in bootstrap samples, and {view.selection.description} is not "
        f"one, so here is a similar row. {description}"
    )


def _describe_oob_prediction(view: View, sample_index: int) -> str:
    problem = view.problem
    votes = compute_votes(view.fit_model(), problem.feature_values[sample_index], sample_index)
    row_label = f"row {problem.rows[sample_index] + 1}"
    if votes.is_out_of_bag is None or not votes.is_out_of_bag.any():
        return f"Every tree sampled {row_label}, so it is not scored."
    mean_prediction = votes.tree_outputs[votes.is_out_of_bag].mean(axis=0)
    oob_prediction = mean_prediction.argmax() if problem.classes else mean_prediction[0]
    oob_tree_count = int(votes.is_out_of_bag.sum())
    return (
        f"{row_label.capitalize()} is out-of-bag for {format_count(oob_tree_count, 'tree')}. "
        f"Their prediction is {problem.format_target(oob_prediction)}, "
        f"the whole model's is {problem.format_target(votes.prediction)}, "
        f"and the actual one is {problem.format_target(problem.y[sample_index])}."
    )


def _select_tree_and_row(point: PlotlyPoint) -> None:
    tree_number, *row_numbers = point["customdata"]
    if controls.allow_change(url.TREE):
        session.set_params({url.TREE: tree_number})
    if row_numbers and controls.allow_change(url.ROW):
        select_row(row_numbers[0])
