"""Visiting a page changes no setting, and each model family keeps its own parameters."""

import pytest

from pages.sidebar.view import choose_view
from pages.state.model_settings import derive_spec
from pages.state.session import headless_session

TUNED_XGBOOST = {"model": "xgboost", "n_estimators": 7, "max_depth": 2, "learning_rate": 0.1}


def get_button_labels(dashboard):
    return [button.label for button in dashboard.app.button]


@pytest.mark.parametrize("from_link", [False, True])
def test_tree_number_survives_fallback_model_with_fewer_trees(open_page, from_link):
    settings = {"model": "xgboost", "n_estimators": 4, "tree": 11, "node": 1}
    dashboard = open_page("bagging" if from_link else "tree", **settings).visit("bagging")
    assert "regions of tree 1" in dashboard.text and not dashboard.alerts
    assert "Round 4 of 4" in dashboard.visit("tree").text
    assert dashboard.settings["node"] == "1"


def test_out_of_range_tree_in_link_produces_notice_on_tree_page(open_page):
    dashboard = open_page("bagging", model="xgboost", n_estimators=4, tree=99)
    assert "tree = 99 does not fit" in dashboard.visit("tree").alerts


@pytest.mark.parametrize(
    ("page", "settings", "temporary_settings"),
    [
        ("boosting", {"model": "xgboost", "round": 5}, {"n_estimators": 2}),
        ("tree", {"tree": 5}, {"model": "decision_tree"}),
        ("boundary", {"n_estimators": 30, "gallery": 2}, {"n_estimators": 2}),
        ("sweeps", {"sweep_max_depth": "1,2", "sweep_pick": "2"}, {"sweep_max_depth": "1"}),
    ],
)
def test_temporarily_out_of_range_value_is_kept(open_page, page, settings, temporary_settings):
    dashboard = open_page(page, **{"n_estimators": 6} | settings)
    expected = dashboard.settings | {name: str(value) for name, value in temporary_settings.items()}
    assert dashboard.put(**temporary_settings).settings == expected and not dashboard.alerts


@pytest.mark.parametrize("label", ["Open tree 1 (switches to Random forest)", "Use it in"])
def test_returning_to_adaboost_restores_its_parameters(open_page, label):
    dashboard = open_page("bagging", model="adaboost", n_estimators=5)
    expected = dashboard.view.spec.key
    assert dashboard.click(label).view.spec.family.name == "random_forest"
    dashboard.set("max_depth", "4").set("n_estimators", 3)
    assert dashboard.set("model", "adaboost").view.spec.key == expected
    assert dashboard.set("model", "random_forest").view.spec.values["max_depth"] == 4


def test_family_inherits_only_user_set_values(open_page):
    dashboard = open_page("boosting", model="xgboost", n_estimators=5, boosting_section="loss")
    dashboard.click("Turn early stopping on").visit("boundary").set("model", "adaboost")
    spec = dashboard.view.spec
    assert (spec.round_count, spec.values["max_depth"]) == (5, 1)


def test_adaboost_parameters_survive_switch_to_regression_dataset(open_page):
    dashboard = open_page(model="adaboost", n_estimators=3, learning_rate=0.5)
    dashboard.set("data", "cosine").set("data", "iris").set("model", "adaboost")
    assert dashboard.view.spec.values["learning_rate"] == 0.5


def test_switching_boosting_family_restores_its_parameters(open_page):
    dashboard = open_page("boosting", **TUNED_XGBOOST)
    expected = dashboard.view.spec.key
    dashboard.click("Switch to AdaBoost").set("max_depth", "1")
    assert dashboard.click("Switch to XGBoost").view.spec.key == expected


@pytest.mark.parametrize(
    ("candidate", "effect"),
    [("decision_tree", "switches to Decision tree"), ("xgboost", "replaces your settings of")],
)
def test_votes_button_announces_model_change_and_can_be_undone(open_page, candidate, effect):
    dashboard = open_page(
        "compare", **TUNED_XGBOOST, compare_section="mistakes", compare_model=candidate
    )
    expected = dashboard.view.spec.key
    dashboard.click(f"See its votes ({effect}").visit("votes")
    assert dashboard.view.spec.key != expected
    assert dashboard.click("Restore your XGBoost").view.spec.key == expected
    assert "Restore your XGBoost" not in get_button_labels(dashboard)


def test_fallback_model_does_not_overwrite_saved_parameters(open_page):
    dashboard = open_page("boosting", **TUNED_XGBOOST)
    expected = dashboard.view.spec.key
    dashboard.set("model", "random_forest").click("Use it in the sidebar")
    assert dashboard.view.spec.values["learning_rate"] == 0.3
    assert dashboard.set("model", "bagging").set("model", "xgboost").view.spec.key == expected


@pytest.mark.parametrize(
    ("settings", "family", "expected"),
    [
        ({"model": "adaboost"}, "random_forest", {"max_depth": None, "n_estimators": 100}),
        ({"model": "adaboost", "max_depth": "none"}, "xgboost", {"max_depth": 0}),
        ({"model": "xgboost", "max_depth": "none"}, "decision_tree", {"max_depth": None}),
        ({"model": "decision_tree", "n_estimators": "7"}, "bagging", {"n_estimators": 7}),
        ({"ccp_alpha": "0.01", "max_features": "0.5"}, "bagging", {"ccp_alpha": 0.01}),
        ({"ccp_alpha": "0.01", "max_features": "0.5"}, "bagging", {"max_features": 1.0}),
    ],
)
def test_derive_spec_inherits_compatible_parameters(settings, family, expected):
    with headless_session(settings):
        assert expected.items() <= derive_spec(choose_view().spec, family).values.items()


def test_early_stopping_button_announces_switch_to_fallback_model(open_page):
    dashboard = open_page("boosting", n_estimators=5, boosting_section="loss", loss_rates="")
    spec = dashboard.click("Turn early stopping on (switches to XGBoost)").view.spec
    assert spec.values["early_stopping_rounds"] == 10


def test_animals_button_announces_reset_of_size_limits(open_page):
    dashboard = open_page("variance", n_estimators=3, min_samples_split=50)
    assert dashboard.click("(resets the size limits)").view.spec.values["min_samples_split"] == 2
    assert dashboard.click("Restore your").view.spec.values["min_samples_split"] == 50


def test_compared_pair_follows_its_models_when_pins_change(open_page):
    pins = "decision_tree,max_depth:1;decision_tree,max_depth:2"
    settings = {"compare_pins": pins, "compare_a": "pin2", "compare_b": "sidebar"}
    dashboard = open_page("compare", data="animals", n_estimators=3, compare_repeats=3, **settings)
    dashboard.click("Pin the sidebar").click("Unpin 1")
    assert (dashboard.settings["compare_a"], dashboard.settings["compare_b"]) == ("pin1", "pin2")
