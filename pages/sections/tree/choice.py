"""Tree and node selection. The Tree and Bagging pages share the `tree` URL parameter."""

from typing import Any

from ensemble_core.analysis.tree.tree_view import TreeView
from pages.components.fallback_model import is_sidebar_model
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.widgets import controls, scrolling


def render_tree_input(view: View) -> TreeView:
    """Render the tree number input and return the selected tree."""
    ensemble = view.fit_model().ensemble
    tree_count = len(ensemble.trees)
    trees_per_round = ensemble.trees_per_round
    help_text = (
        f"Each of the {ensemble.round_count} rounds holds {trees_per_round} trees, one a class."
    )
    widget_kwargs: dict[str, Any] = {
        "width": 135,
        "disabled": tree_count == 1,
        "help": help_text if trees_per_round > 1 else None,
    }
    # A link's tree number is for the sidebar's model, so a fallback model must not reject it.
    unvalidated = session.get_session_state().unvalidated_names
    deferred = set() if is_sidebar_model(view.spec) else unvalidated & {url.TREE}
    unvalidated -= deferred
    tree_number = controls.choose_value(
        controls.render_number_input, url.TREE.resolve(high=tree_count), "Tree", **widget_kwargs
    )
    unvalidated |= deferred
    return TreeView(view.fit_model(), tree_number - 1)


def render_node_input(tree_view: TreeView) -> tuple[int, int]:
    """Render the node number input.

    Returns
    -------
    top_node : int
        The node at the top of the diagram.
    node : int
        The selected node.
    """
    last_node = len(tree_view.tree.left) - 1
    top_node = session.read_param(url.TOP.resolve(high=last_node))
    help_text = (
        "Numbered as in scikit-learn or XGBoost, with the root as 0. "
        "Or click a node in the diagram."
    )
    return top_node, controls.choose_value(
        controls.render_number_input,
        url.NODE.resolve(top_node, high=last_node),
        "Node",
        width=135,
        help=help_text,
    )


def select_node(node: int, top_node: int | None = None) -> None:
    """Select `node`, and start the diagram at `top_node` if it is given."""
    if controls.allow_change(url.NODE):
        session.set_params({url.NODE: node})
        if top_node is not None:
            session.set_params({url.TOP: top_node})


def render_node_button(
    label: str,
    node: int | None,
    top_node: int | None = None,
    disabled: bool = False,
    scroll_key: str | None = None,
) -> None:
    """Render a button that calls `select_node`. It is disabled if `node` is None.

    With `scroll_key`, a click also scrolls to the element that has that key.
    """

    def on_click() -> None:
        select_node(node or 0, top_node)
        if scroll_key:
            scrolling.request_scroll(scroll_key)

    controls.render_button(label, [url.NODE], on_click, disabled=disabled or node is None)
