"""Tree page section: the cost-complexity pruning path of the selected tree."""

from functools import partial

import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.evaluation.scores import format_score, get_default_score_name
from ensemble_core.analysis.tree.pruning import get_pruning_path
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.tree.pruning import make_pruning_scores_chart, make_pruning_size_chart
from ensemble_core.formatting.text import format_number
from ensemble_core.training.model import fit_spec
from ensemble_core.training.parameters import CCP_ALPHA
from pages.components.fallback_model import is_sidebar_model
from pages.components.python_code import (
    with_python,
)
from pages.rendering.plotly_chart import PlotlyPoint, get_clicked_number, render_chart
from pages.shell.lesson_panel import shrink_for_lesson_panel
from pages.sidebar.view import View
from pages.state import session
from pages.state.model_settings import apply_spec
from pages.widgets import controls, text

_FALLBACK_MODEL_MESSAGE = "To prune this tree, make it the sidebar's model first."


def render_pruning_section(view: View, tree_view: TreeView) -> None:
    """Render the scores and leaf count along the pruning path, and buttons that set `ccp_alpha`."""
    alpha = view.spec.values["ccp_alpha"]
    unpruned_tree = TreeView(
        fit_spec(view.problem, view.spec.with_params(ccp_alpha=0.0)), tree_view.index
    )
    path = get_pruning_path(unpruned_tree)
    can_prune = is_sidebar_model(view.spec)

    def prune_to_step(step: int | None) -> None:
        if not can_prune:
            session.add_notice(_FALLBACK_MODEL_MESSAGE)
        elif step is not None and controls.allow_change(CCP_ALPHA.name):
            apply_spec(view.spec.with_params(ccp_alpha=path.choose_alpha(step)))

    def prune_to_clicked_step(point: PlotlyPoint) -> None:
        prune_to_step(get_clicked_number(point))

    chart_column, side_column = st.columns([4, 1], gap="medium")
    with chart_column:
        render_chart(
            shrink_for_lesson_panel(
                with_python(
                    make_pruning_scores_chart(unpruned_tree, path, alpha),
                    ec.plot_pruning,
                    view.spec,
                    tree_view.index,
                )
            ),
            "pruning-scores",
            prune_to_clicked_step,
        )
        render_chart(
            with_python(
                make_pruning_size_chart(path, alpha),
                ec.plot_pruning,
                view.spec,
                tree_view.index,
                kind="size",
            ),
            "pruning-size",
            prune_to_clicked_step,
        )
    with side_column:
        current_step = path.find_step(alpha)
        last_step = len(path.alphas) - 1
        text.render_metrics(
            [
                ("ccp_alpha now", format_number(alpha)),
                ("Leaves", f"{path.leaves[current_step]:,} of {path.leaves[0]:,}"),
                (
                    f"Its validation {get_default_score_name(view.problem)}",
                    format_score(path.validation[current_step]),
                ),
            ]
        )
        steps_by_label = {
            "Prune a step more": min(current_step + 1, last_step),
            "Prune a step less": max(current_step - 1, 0),
            "Prune to the best": path.best_step,
            "Do not prune": 0,
        }
        for label, step in steps_by_label.items():
            disabled = step in (current_step, None) or not can_prune
            controls.render_button(
                label,
                [CCP_ALPHA.name],
                partial(prune_to_step, step),
                disabled=disabled,
            )
        if not can_prune:
            text.render_caption(_FALLBACK_MODEL_MESSAGE)
        if view.fit_model().ensemble.round_count > 1:
            text.render_caption(
                "The setting prunes every tree. An ensemble often does best with none."
            )
