"""Choose the training row that a page about training explains."""

from dataclasses import replace

from ensemble_core.analysis.prediction.initial_view import find_similar_sample
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.selection import make_selection


def choose_training_row(view: View, row_count: int) -> tuple[View, int]:
    """Return the view to render and the row to explain. No URL parameter changes.

    Parameters
    ----------
    view : View
    row_count : int
        The number of leading samples that the model was fitted on.

    Returns
    -------
    view : View
        `view` if the user has selected a point. Otherwise a copy that selects the explained row,
        because the default row is a validation row.
    sample_index : int
        The selected row if it is below `row_count`, and otherwise a similar row that is.
    """
    selection = view.selection
    if selection.sample_index is not None and selection.sample_index < row_count:
        return view, selection.sample_index
    sample_index = find_similar_sample(view.problem, selection.feature_values, row_count)
    state = session.get_session_state()
    if selection.is_edited or url.ROW in state.query_params:
        return view, sample_index
    selection = make_selection(view.full_problem, view.problem, sample_index)
    state.resolved_params[url.ROW] = str(selection.row_number)  # Copy link then has this row
    plane = replace(view.plane, fixed_values=selection.feature_values)
    return replace(view, selection=selection, plane=plane), sample_index
