"""The default axes and the default selected row of a dataset."""

import numpy as np
import pytest

from ensemble_core.datasets.catalog import get_datasets
from pages.sidebar.view import make_view
from pages.state import session
from pages.state.selection import read_selection


@pytest.mark.parametrize("name", get_datasets())
def test_default_view_shows_decision_boundary(open_page, name):
    view = open_page("boundary", data=name).view
    rows, columns = np.random.default_rng(0).integers(0, view.plane.shape, (500, 2)).T
    points = view.plane.get_feature_values(rows, columns)
    predictions = view.fit_model().ensemble.compute_predictions(
        view.fit_model().compute_summed_outputs(points)
    )
    assert np.unique(predictions, return_counts=True)[1].max() < 0.9 * len(predictions)


def test_default_selection_replaces_test_row_with_validation_row():
    problem = make_view({"data": "heart", "sealed": "true"}).full_problem
    with session.headless_session({}):
        selection = read_selection(problem, problem, int(problem.split.test[0]) + 1)
    assert selection.row_number - 1 in problem.split.validation
