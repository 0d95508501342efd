"""Tree page section: the tree as text, with one rule per leaf."""

import math

import numpy as np
import pandas as pd
import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.tree.regions import make_leaf_regions_chart
from ensemble_core.formatting.text import format_count
from ensemble_core.trees.tree import LEAF
from pages.components.feature_plane import make_selection_marker, render_plane_chart
from pages.components.python_code import (
    get_plane_arguments,
    with_python,
)
from pages.sidebar.view import View
from pages.state import url_parameters as url
from pages.state.streamlit_internals import DeltaGenerator
from pages.widgets import controls, text

_RULES_PER_PAGE = 8


def render_rules_section(view: View, tree_view: TreeView, toolbar: DeltaGenerator) -> None:
    """Render one page of leaf rules and their regions, with the page input in `toolbar`.

    The default page is the one that contains the selected point's leaf.
    """
    all_leaves = np.flatnonzero(tree_view.tree.left == LEAF)
    point_label = view.selection.description
    selected_leaf = tree_view.find_leaf(view.selection.feature_values)
    page_count = math.ceil(len(all_leaves) / _RULES_PER_PAGE)
    page = int(np.searchsorted(all_leaves, selected_leaf)) // _RULES_PER_PAGE + 1
    if page_count > 1:
        with toolbar:
            page = controls.choose_value(
                controls.render_number_input,
                url.RULES_PAGE.resolve(page, high=page_count),
                f"Page, of {page_count:,}",
                width=150,
            )
    leaves = all_leaves[(page - 1) * _RULES_PER_PAGE : page * _RULES_PER_PAGE].tolist()
    columns = {
        "Rule": [abbreviate_names(view.problem, tree_view.describe_rule(leaf)) for leaf in leaves],
        "Node": leaves,
        f"{tree_view.count_unit.capitalize()}s": [
            f"{tree_view.count_samples(leaf):,}" for leaf in leaves
        ],
        tree_view.prediction_kind.capitalize(): [
            abbreviate_names(view.problem, tree_view.format_prediction(leaf), 20) for leaf in leaves
        ],
        "Holds": [int(leaf == selected_leaf) for leaf in leaves],
    }
    chart_column, side_column = st.columns([2, 3], gap="medium")
    with chart_column:
        render_plane_chart(
            view,
            with_python(
                make_leaf_regions_chart(
                    tree_view, view.plane, leaves, make_selection_marker(view), 440
                ),
                ec.plot_leaf_regions,
                view.spec,
                tree_view.index,
                leaves,
                **get_plane_arguments(view),
            ),
        )
    with side_column, st.container(key="rules"):
        text.render_heading(
            f"{abbreviate_names(view.problem, tree_view.name)}: "
            f"{format_count(len(all_leaves), 'rule')}"
        )
        text.render_table(
            pd.DataFrame(columns), leaves.index(selected_leaf) if selected_leaf in leaves else None
        )
        text.render_caption(
            "A tree is a sum over regions: each leaf's value, times 1 if its rule holds and 0 if "
            f"not. Exactly one holds, so for {point_label} the sum is "
            f"node {selected_leaf}'s value, "
            f"{abbreviate_names(view.problem, tree_view.format_prediction(selected_leaf))}. "
            f"{tree_view.counts_note}"
        )
