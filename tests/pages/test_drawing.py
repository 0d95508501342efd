"""The dataset of points that the user draws on a grid."""

import numpy as np
import pytest

from ensemble_core.datasets import drawn_points
from ensemble_core.errors import InputError


def enter_point(dashboard, x, y, label="A"):
    dashboard.app.number_input(key="typed-x1").set_value(x)
    dashboard.app.number_input(key="typed-x2").set_value(y)
    dashboard.app.radio(key="typed-class").set_value(label)
    return dashboard.click("Add or remove")


def test_sketch_round_trips_and_rejects_points_over_limit():
    rng = np.random.default_rng(0)
    cell_indices = rng.choice(
        drawn_points.GRID_SIZE**2, drawn_points.MAX_POINTS, replace=False
    ).tolist()
    points = {
        divmod(cell_index, drawn_points.GRID_SIZE): str(rng.choice(drawn_points.CLASSES))
        for cell_index in cell_indices
    }
    assert drawn_points.parse_sketch(drawn_points.serialize_sketch(points)) == points
    empty_cell = next(
        divmod(cell_index, drawn_points.GRID_SIZE)
        for cell_index in range(1600)
        if cell_index not in cell_indices
    )
    with pytest.raises(InputError, match="holds 400 points"):
        drawn_points.toggle_point(points, *empty_cell, "A")


def test_entered_point_changes_prediction_but_not_axes(open_page):
    dashboard = open_page(data="drawn", model="decision_tree")
    axes_key, initial_frame = dashboard.view.plane.axes_key, dashboard.view.problem.table.frame
    corner = initial_frame.iloc[:1].assign(x1=0, x2=39)
    assert dashboard.view.fit_model().predict(corner) == ["A"]
    assert enter_point(dashboard, 0, 39, "C").view.fit_model().predict(corner) == ["C"]
    assert dashboard.view.plane.axes_key == axes_key
    assert open_page(**dashboard.settings).figures == dashboard.figures
    assert enter_point(dashboard, 0, 39).view.problem.table.frame.equals(initial_frame)


def test_plane_covers_exactly_the_grid(open_page):
    layout = open_page(data="drawn", n_estimators=3).figures[0]["layout"]
    for axis in ("xaxis", "yaxis"):
        assert layout[axis]["range"] == pytest.approx([-0.5, drawn_points.GRID_SIZE - 0.5], abs=0.5)


def test_single_class_sketch_renders_canvas_without_model(open_page):
    dashboard = enter_point(open_page(data="drawn", drawn="A00B01", n_estimators=3), 0, 1)
    assert "needs two classes" in dashboard.text
    assert dashboard.settings["drawn"] == "A00"
    assert len(dashboard.click("Restore example").view.problem.rows) == 16


def test_cleared_sketch_fits_again_with_two_classes(open_page):
    dashboard = open_page(data="drawn", n_estimators=3).click("Clear")
    assert [figure["data"] for figure in dashboard.figures] == [[]]
    reopened = open_page(**dashboard.settings)
    assert (reopened.figures, reopened.alerts) == (dashboard.figures, "")
    assert "Not started" in reopened.visit("lessons").text
    enter_point(enter_point(dashboard, 3, 4, "A"), 30, 31, "B")
    assert dashboard.view.problem.table.frame.to_numpy().tolist() == [[3, 4, "A"], [30, 31, "B"]]
    assert dashboard.view.spec.values["n_estimators"] == 3


@pytest.mark.parametrize("text", ["", "A00B1", "A00Z11", "A00B1Z"])
def test_invalid_sketch_in_link_produces_notice(open_page, text):
    dashboard = open_page(data="drawn", drawn=text, n_estimators=3)
    assert "link's drawn" in dashboard.alerts
    assert len(dashboard.view.problem.rows) == 16
