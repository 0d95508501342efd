"""The Play button of the Number of trees slider."""

from ensemble_core.training.imported_spec import ImportedSpec
from ensemble_core.training.parameters import N_ESTIMATORS
from pages.live.scene import render_play_button
from pages.sidebar.view import View
from pages.state import url_parameters as url


def render_tree_count_player(view: View) -> None:
    """Render a button that grows an ensemble from one tree to its count, or else to the default."""
    if view.spec.is_ensemble:
        last_count = view.spec.round_count if view.spec.round_count > 1 else N_ESTIMATORS.default
        if isinstance(view.spec, ImportedSpec):
            last_count = min(last_count, view.spec.max_round_count)
        counts = [count for count in N_ESTIMATORS.choices if count < last_count]
        render_play_button(url.N_ESTIMATORS, [*counts, last_count])
