"""Zooming with the sidebar's axis limit inputs."""

import pytest


def run_with_zoom_open(dashboard, bound_index=None, value=None):
    if bound_index is not None:
        dashboard.app.number_input(key=f"zoom-{bound_index}").set_value(value)
    dashboard.app.session_state["zoom"] = True
    return dashboard.run()


def get_limit_inputs(dashboard):
    return {widget.label: widget.value for widget in dashboard.app.sidebar.number_input}


def test_entered_limit_zooms_and_other_limits_default_to_data_range(open_page):
    dashboard = open_page(n_estimators=3)
    assert not get_limit_inputs(dashboard)
    initial_y_axis = dashboard.view.plane.y
    run_with_zoom_open(run_with_zoom_open(dashboard), 0, 6.0)
    assert dashboard.settings["window"] == "6.0,7.9,2.0,4.4"
    assert dashboard.view.plane.x.low > 5.8 and dashboard.view.plane.y == initial_y_axis
    assert "window" not in dashboard.click("Zoom out").settings


def test_reversed_limits_are_rejected(open_page):
    dashboard = run_with_zoom_open(open_page(n_estimators=3, window="5,6,2,3"))
    run_with_zoom_open(dashboard, 3, 1.0)
    assert "“Y min” must be less than “Y max”" in dashboard.alerts
    assert dashboard.settings["window"] == "5,6,2,3" and get_limit_inputs(dashboard)["Y max"] == 3


@pytest.mark.parametrize(
    ("settings", "expected_labels"),
    [
        ({"y": "(none)"}, ["X min", "X max"]),
        ({"data": "heart", "x": "Sex", "y": "Age"}, ["Y min", "Y max"]),
        ({"data": "animals"}, []),
        ({"hide": "window"}, []),
    ],
)
def test_only_numeric_axes_have_limit_inputs(open_page, settings, expected_labels):
    assert (
        list(get_limit_inputs(run_with_zoom_open(open_page(n_estimators=3, **settings))))
        == expected_labels
    )
