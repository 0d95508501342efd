"""An edit is scoped to its row, and a selected node or trial split to its tree."""

import pytest

NODE_STATE = {"node": "1", "top": "1", "rules_page": "1", "split_threshold": "3.0"}


@pytest.fixture
def tree_page(open_page):
    return open_page("tree", n_estimators=5, tree=3, tree_section="split", **NODE_STATE)


@pytest.mark.parametrize(
    "change",
    [
        {"tree": 2},
        {"model": "bagging"},
        {"max_depth": 3},
        {"random_state": 1},
        {"split_seed": 1},
        {"train_on": "all"},
        {"n_estimators": 2},
    ],
    ids=str,
)
def test_node_state_is_dropped_when_tree_changes(tree_page, change):
    assert NODE_STATE.keys().isdisjoint(tree_page.visit("votes").put(**change).settings)


def test_node_state_is_kept_while_tree_is_unchanged(tree_page):
    tree_page.set("n_estimators", 9).put(row=5).visit("bagging").visit("tree")
    assert NODE_STATE.items() <= tree_page.settings.items()


def test_trial_split_is_dropped_when_node_changes(tree_page):
    assert "split_threshold" not in tree_page.put(node=2).settings
    assert tree_page.settings["top"] == "1"


def test_node_set_together_with_tree_is_kept(tree_page):
    assert tree_page.put(tree=2, node=2).settings["node"] == "2"


def test_node_set_by_lesson_survives_tree_change(open_page):
    dashboard = open_page("tree", n_estimators=3, lesson="forest", step=1, node=1)
    assert dashboard.set("tree", 2).settings["node"] == "1"
    assert "node" not in dashboard.set("node", 2).set("tree", 3).settings


@pytest.mark.parametrize("edit_kind", ["move", "flip"])
@pytest.mark.parametrize("starts_on_validation_row", [False, True])
def test_row_edit_stays_on_its_row_when_model_changes(
    open_page, edit_kind, starts_on_validation_row
):
    dashboard = open_page("variance", n_estimators=3, edit_kind=edit_kind)
    if starts_on_validation_row:
        dashboard.put(row=dashboard.view.problem.split.validation[0] + 1, point="1:9.0")
    row_number = dashboard.text.partition("rows tried, row ")[2].split()[0]
    if edit_kind == "move":
        assert dashboard.app.number_input(key="field-1-False").value != 9
        dashboard.app.number_input(key="field-0-False").set_value(7.5)
        assert dashboard.run().settings["point"] == "0:7.5"
    else:
        problem = dashboard.view.problem
        label = int(problem.y[problem.find_sample_index(int(row_number) - 1)])
        dashboard.set("edit_answer", str((label + 2) % 3))
    assert f"Row {row_number} changes" in dashboard.set("max_depth", "1").text
    assert dashboard.view.selection.row_number == int(row_number)


def test_row_edit_is_dropped_when_row_leaves_dataset(open_page):
    dashboard = open_page("votes", data="moons", n_estimators=3, row=150, point="0:0.5")
    assert not dashboard.set("size", 20).view.selection.is_edited


def test_row_input_is_empty_for_edited_point_and_accepts_same_row(open_page):
    dashboard = open_page("votes", n_estimators=3, row=52, point="0:4.5")
    assert dashboard.app.get_by_key("control-row").value is None
    assert "Prediction for row 52" in dashboard.set("row", 52).text
