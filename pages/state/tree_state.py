"""Reset the URL parameters of one tree or one node when that tree or node is replaced."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import streamlit as st

from ensemble_core.formatting.url_values import parse_value
from ensemble_core.problems.problem import Problem
from ensemble_core.training.parameters import N_ESTIMATORS
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change


@dataclass
class _ParamSnapshot:
    """One group of parameters as the previous rerun left them."""

    owner: Hashable = None  # identifies the tree or node
    values: dict[str, str] = field(default_factory=dict)
    lesson_step: Hashable = None
    lesson_values: dict[str, str] = field(default_factory=dict)  # set by `lesson_step`


def get_opened_tree_number() -> int | None:
    """Return the 1-based number in `tree`, or None if it is unset or not an integer.

    Unlike `read_param`, this neither checks the number against the tree count nor drops it.
    """
    tree_number = parse_value(session.get_session_state().query_params.get(url.TREE, ""))
    return tree_number if isinstance(tree_number, int) else None


def drop_stale_tree_params(problem: Problem) -> None:
    """Drop the parameters that refer to a tree or node that is no longer selected.

    Call on every rerun, after the sidebar has read the model's parameters.
    """
    state = session.get_session_state()
    if not state.renders_widgets:
        return
    params = state.query_params
    model_params = {
        name: text for name, text in state.resolved_params.items() if name in url.MODEL_PARAMS
    }
    tree_number = parse_value(params.get(url.TREE, str(url.TREE.default)))
    # The tree count matters only while it is so low that the chosen tree may not exist.
    tree_count = int(model_params.pop(N_ESTIMATORS.name))
    effective_tree_number = min(tree_count, tree_number) if isinstance(tree_number, int) else None
    tree_key = problem.key, frozenset(model_params.items()), tree_number, effective_tree_number
    _drop_stale_params(Change.TREE, tree_key)
    node = params.get(url.NODE, params.get(url.TOP, str(url.TOP.default)))
    _drop_stale_params(Change.NODE, (tree_key, node))


def _drop_stale_params(change: Change, owner: Hashable) -> None:
    """Drop the parameters that `change` resets, if `owner` has changed since the previous rerun.

    Keep values that a lesson set, or that changed together with `owner`, as with the Back button.
    """
    params = session.get_session_state().query_params
    names = url.get_reset_params(change)
    snapshot: _ParamSnapshot = st.session_state.setdefault(
        f"scope of {change.name}", _ParamSnapshot()
    )
    values = {name: params[name] for name in names if name in params}
    lesson_step = (params[url.LESSON], params.get(url.STEP)) if url.LESSON in params else None
    if lesson_step != snapshot.lesson_step:
        snapshot.lesson_step = lesson_step
        snapshot.lesson_values = values if lesson_step else {}
    if owner != snapshot.owner:
        stale = values.items() & (snapshot.values.items() - snapshot.lesson_values.items())
        session.drop_params(*dict(stale))
    snapshot.owner = owner
    snapshot.values = {name: params[name] for name in values if name in params}
