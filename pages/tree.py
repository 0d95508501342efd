"""Tree page: one tree's diagram, split gains, rules and pruning path."""

import streamlit as st

from ensemble_core.analysis.tree.rules import find_unexpected_missing_features
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.formatting.text import abbreviate_uniquely, format_list
from pages.components.fallback_model import apply_fallback_model
from pages.components.point_picker import render_row_number_input
from pages.components.refit_notice import require_trained_model
from pages.sections.tree.choice import render_node_input, render_tree_input
from pages.sections.tree.diagram import render_diagram_section
from pages.sections.tree.pruning import render_pruning_section
from pages.sections.tree.rules import render_rules_section
from pages.sections.tree.split import render_split_section
from pages.sidebar.view import get_current_view
from pages.state import url_parameters as url
from pages.widgets import controls, text

view = get_current_view()
toolbar = st.container(horizontal=True, vertical_alignment="bottom")
with toolbar:
    section = controls.choose_section(url.TREE_SECTION)
if section in ("split", "pruning"):
    require_trained_model(
        view,
        "This section needs the rows that the tree was grown on, which are unknown "
        "for an imported model.",
    )
is_supported = section != "pruning" or "ccp_alpha" in view.spec.values
view = apply_fallback_model(view, is_supported, "decision_tree", "has no ccp_alpha here")

with toolbar:
    tree_view = render_tree_input(view) if is_supported else TreeView(view.fit_model(), 0)
    if section in ("diagram", "split"):
        top_node, node = render_node_input(tree_view)
    if section in ("diagram", "rules"):
        render_row_number_input(view, width=135)

if section == "diagram":
    render_diagram_section(view, tree_view, top_node, node, toolbar)
elif section == "split":
    render_split_section(view, tree_view, node, toolbar)
elif section == "rules":
    render_rules_section(view, tree_view, toolbar)
else:
    render_pruning_section(view, tree_view)

missing_features = find_unexpected_missing_features(view.problem, view.selection.feature_values)
if missing_features and section in ("diagram", "rules"):
    missing_note = (
        f"Your point lacks {format_list(abbreviate_uniquely(missing_features).values())}, "
        f"which every row has."
    )
    path_note = "Its path is the library's own, though a split or rule may not say so."
    text.render_notes([f"{missing_note} {path_note}"])
text.render_notes(view.fit_model().notes)
