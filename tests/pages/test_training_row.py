"""Bagging and Boosting explain a training row, and leave the selection unchanged."""

import re

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

SECTIONS = [("bagging", {}), ("bagging", {"bagging_section": "out_of_bag"}), ("boosting", {})]


def get_explained_row(dashboard):
    return int(re.search(r"[Rr]ow (\d+),? (is out-of-bag for|has a residual)", dashboard.text)[1])


def get_row_input(dashboard):
    return dashboard.app.get_by_key("control-row").value


@pytest.mark.parametrize(("page", "settings"), SECTIONS)
def test_page_explains_the_nearest_training_row_and_keeps_the_selection(open_page, page, settings):
    dashboard = open_page(page, n_estimators=10, **settings)
    problem, selection = dashboard.view.problem, dashboard.view.selection
    assert selection.sample_index >= problem.n_train
    points = StandardScaler().fit_transform(
        np.vstack([problem.feature_values[: problem.n_train], selection.feature_values])
    )
    nearest_row = problem.rows[np.linalg.norm(points[:-1] - points[-1], axis=1).argmin()] + 1
    assert get_explained_row(dashboard) == get_row_input(dashboard) == nearest_row
    assert "similar" not in dashboard.text
    assert "row" not in dashboard.settings

    dashboard.put(row=selection.row_number)
    assert get_explained_row(dashboard) == nearest_row
    assert get_row_input(dashboard) == selection.row_number
    assert "similar" in dashboard.text

    other_row = int(problem.rows[0]) + 1
    assert get_explained_row(dashboard.set("row", other_row)) == other_row


def test_boosting_explains_no_row_of_the_early_stopping_set(open_page):
    dashboard = open_page("boosting", model="xgboost", n_estimators=5, early_stopping_rounds=3)
    problem = dashboard.view.problem
    dashboard.put(row=problem.rows[problem.n_train - 1] + 1)
    fitted_rows = problem.rows[: dashboard.view.fit_model().fit.fitted.n_fitted] + 1
    assert len(fitted_rows) < problem.n_train
    assert get_explained_row(dashboard) in fitted_rows
