"""Seeded random user actions never cause an exception or a stale view.

Visiting a page must change no setting. A control may change the model only if its label says so.
"""

import random
from pathlib import Path

import numpy as np
import pytest

from pages.state.model_settings import MODEL_PARAMS
from pages.state.url_parameters import SECTIONS
from pages.widgets.navigation import PAGES
from tests.support.model_buttons import MODEL_BUTTON_LABEL

SAMPLE_PATHS = sorted((Path(__file__).parent.parent / "samples").glob("*.csv"))
STEP_COUNT = 45
SLOW_DATASETS = ("Handwritten digits",)
TASK_PARAMS = {"data", "target", "task", "roles"}  # another task can exclude the model family


def change_random_widget(dashboard, rng, container):
    widgets = [
        widget
        for widget_type in (
            "selectbox",
            "select_slider",
            "slider",
            "toggle",
            "button_group",
            "number_input",
        )
        for widget in container.get(widget_type)
        if not widget.disabled
    ]
    if not widgets:
        return "nothing"
    widget = rng.choice(widgets)
    if widget.type == "toggle":
        widget.set_value(not widget.value)
    elif widget.type == "number_input":
        value = (widget.value or 0) + rng.randint(-3, 3)
        if widget.key in ("control-tree", "control-round") and rng.random() < 0.5:
            value = widget.max  # out of range for a model with fewer trees
        widget.set_value(type(value)(np.clip(value, widget.min, widget.max)))
    elif widget.type == "slider":
        # Low tree and row counts keep the fits fast.
        max_value = min(widget.max, widget.min + 20 * widget.step)
        widget.set_value(type(widget.value)(rng.choice([widget.min, max_value])))
    elif widget.key and widget.key.startswith("control-"):
        select_by_label(
            dashboard,
            widget,
            rng.choice([option for option in widget.options if option not in SLOW_DATASETS]),
        )
    return widget.key


def click_random_button(dashboard, rng):
    buttons = [
        button for button in dashboard.app.button if not button.disabled and button.label != "Run"
    ]
    if not buttons or dashboard.page == "lessons":
        return "nothing"
    button = rng.choice(buttons)
    button.click()
    return button.label


def get_model_settings(settings):
    return {name: text for name, text in settings.items() if name in MODEL_PARAMS}


def may_change_model(action):
    """Return whether `action` (an action type, widget key or button label) may change the model."""
    setting = action.removeprefix("control-")
    return setting in {*MODEL_PARAMS, *TASK_PARAMS, "upload"} or MODEL_BUTTON_LABEL.search(action)


def select_by_label(dashboard, widget, label):
    """Select an option by its `label` instead of its value, as the browser does."""
    dashboard.app.session_state["$$STREAMLIT_INTERNAL_KEY_TESTING"][widget.id] = str
    widget.set_value(label)


def assert_view_matches_settings(dashboard):
    view, settings = dashboard.view, dashboard.settings
    assert view.source.dataset.name == settings.get("data", "iris")
    assert view.spec.family.name == settings.get("model", "random_forest")
    assert view.spec.task == view.problem.task
    assert view.plane.encoding == view.problem.encoding
    selection = view.selection
    assert selection.row_number == int(settings.get("row", selection.row_number))
    if not selection.is_edited:
        row = view.source.table.frame.iloc[[selection.row_number - 1]]
        np.testing.assert_array_equal(
            view.problem.encoding.read_values(row)[0], selection.feature_values
        )
    has_no_chart = dashboard.page == "data" and settings.get("data_section") in (
        "reading",
        "one_hot",
    )
    if has_no_chart or dashboard.page in ("export", "lessons"):
        assert dashboard.text
    else:
        assert dashboard.figures or dashboard.alerts, (
            f"page {dashboard.page!r} has no figure or alert"
        )


@pytest.mark.parametrize("seed", range(6))
def test_random_actions_keep_view_consistent_with_settings(open_page, seed):
    rng, dashboard = random.Random(seed), open_page(n_estimators=6)
    dashboard.app.session_state["more"] = True
    for _ in range(STEP_COUNT):
        previous_settings = dict(dashboard.settings)
        action = rng.choices(["page", "sidebar", "main", "button", "upload"], [6, 6, 8, 3, 1])[0]
        if action == "page":
            dashboard.page = rng.choice(PAGES)
        elif action == "button":
            action = click_random_button(dashboard, rng)
        elif action == "upload":
            path = rng.choice(SAMPLE_PATHS)
            dashboard.upload(path.name, path.read_bytes())
        else:
            action = (
                change_random_widget(dashboard, rng, getattr(dashboard.app, action)) or "nothing"
            )
        print(dashboard.page, action, dashboard.settings)  # pytest reports this on failure
        dashboard.run()
        if action == "page":
            assert dashboard.settings == previous_settings
        elif not may_change_model(action):
            assert get_model_settings(dashboard.settings) == get_model_settings(previous_settings)
        assert_view_matches_settings(dashboard.run())  # returns to the page after a navigation


@pytest.mark.parametrize("family", ["decision_tree", "adaboost", "xgboost"])
def test_visiting_sections_changes_no_other_setting(open_page, family):
    dashboard = open_page("tree", model=family, n_estimators=4, max_depth=2, row=7, point="0:5.5")
    dashboard.put(tree=len(dashboard.view.fit_model().ensemble.trees)).put(node=1, top=1)
    dashboard.put(split_threshold=3.0, round=4, bias_repeats=10, bias_trees=5, loss_rates="0.1")
    expected = dict(dashboard.settings)
    for page in ("tree", "bagging", "variance", "boosting", "explain", "data"):
        dashboard.page, setting = page, f"{page}_section"
        for section in SECTIONS[setting]:
            expected[setting] = section
            assert dashboard.put(**{setting: section}).settings == expected
