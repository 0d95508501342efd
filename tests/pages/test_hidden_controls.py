"""No other widget changes a URL parameter whose control is listed in `hide`."""

import pytest

from pages.components.feature_plane import select_clicked_row
from pages.state import session
from pages.widgets import controls

LOSS_SETTINGS = {"model": "xgboost", "boosting_section": "loss", "loss_rates": ""}
MISTAKES_SETTINGS = {"compare_section": "mistakes", "compare_model": "decision_tree"}


def get_widget_labels(dashboard):
    main = dashboard.app.main
    tables = ["table of rows" for _ in main.dataframe]
    return " | ".join([*(widget.label for widget in (*main.button, *main.number_input)), *tables])


@pytest.mark.parametrize(
    ("page", "settings", "hidden_control", "label"),
    [
        ("variance", {}, "data", "Ten animals"),
        ("variance", {"min_samples_split": 50}, "min_samples_split", "Ten animals"),
        ("boosting", {}, "model", "Switch to AdaBoost"),
        ("boosting", {}, "model", "Use it in the sidebar"),
        ("boosting", {}, "model", "Open this tree"),
        ("boosting", {"model": "xgboost"}, "tree", "Open this tree"),
        ("boosting", LOSS_SETTINGS, "early_stopping_rounds", "Turn early stopping"),
        ("bagging", {"model": "adaboost"}, "model", "Open tree 1"),
        ("compare", MISTAKES_SETTINGS, "model", "See its votes"),
        ("tree", {"tree_section": "pruning"}, "ccp_alpha", "Prune"),
        ("tree", {}, "tree_section", "Why this split"),
        ("tree", {}, "node", "Leaf of"),
        ("tree", {"tree_section": "split"}, "node", "Yes side"),
        ("votes", {}, "tree", "Open tree"),
        ("votes", {}, "row", "table of rows"),
        ("votes", {"pick": "typed"}, "point", "sepal length"),
        ("boundary", {"window": "5,6,2,3"}, "window", "Zoom out"),
    ],
)
def test_hiding_control_also_hides_equivalent_widgets(
    open_page, page, settings, hidden_control, label
):
    dashboard = open_page(page, n_estimators=3, **settings)
    assert label in get_widget_labels(dashboard)
    assert label not in get_widget_labels(dashboard.put(hide=hidden_control))


def test_chart_click_keeps_hidden_parameter_and_adds_notice():
    with session.headless_session({"row": "5", "hide": "row"}) as session_state:
        select_clicked_row({"customdata": [7]})
        assert controls.allow_change("tree")
    assert session_state.query_params["row"] == "5"
    assert len(session_state.notices) == 1 and "hides row" in session_state.notices[0]
