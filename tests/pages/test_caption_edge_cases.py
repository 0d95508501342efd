"""Generated captions are correct for ties, undefined scores and narrow target ranges."""

import re

import numpy as np
import pandas as pd
import pytest

from ensemble_core.analysis.inspection import contributions

X = np.random.default_rng(0).normal(size=(120, 2))


def upload_with_target(dashboard, y):
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y})
    return dashboard.upload("mine.csv", frame.to_csv(index=False).encode())


@pytest.mark.parametrize(
    "settings",
    [
        {"data": "iris", "n_estimators": 2, "row": 150},
        {"data": "heart", "model": "adaboost", "learning_rate": 2.0, "n_estimators": 500},
    ],
)
def test_tied_vote_is_reported_as_tie(open_page, settings):
    dashboard = open_page("votes", **settings)
    assert "It is a tie" in dashboard.text
    assert "ends in a tie" in dashboard.charts["Prediction as trees are added"].caption


@pytest.mark.parametrize(
    ("page", "settings", "pattern"),
    [
        ("boundary", {}, r"run from (\S+) to (\S+)\."),
        ("votes", {}, r"lie between (\S+) and (\S+)\."),
        ("explain", {"explain_section": "dependence"}, r"runs from (\S+) at \S+ to (\S+) at"),
        ("explain", {"explain_section": "row"}, r"The average, (\S+), .* gives (\S+):"),
    ],
)
def test_narrow_target_range_is_formatted_with_distinct_values(open_page, page, settings, pattern):
    dashboard = upload_with_target(open_page(page, n_estimators=10), 40.7128 + 3e-4 * X[:, 0]).put(
        **settings
    )
    first, second = map(float, re.search(pattern, dashboard.text).groups())
    assert first != second and abs(first - 40.7128) < 1e-3


def test_mostly_zero_target_reports_no_negative_prediction(open_page):
    dashboard = upload_with_target(open_page(), np.maximum(X[:, 0] + X[:, 1] - 0.5, 0))
    assert "Predictions here run from 0 to" in dashboard.text


@pytest.mark.parametrize("section", ["curve", "heatmap", "grid"])
def test_caption_counts_folds_with_defined_score(open_page, section):
    rare_target = np.where(np.arange(120) < 3, "yes", "no")
    dashboard = upload_with_target(open_page("sweeps", model="decision_tree"), rare_target)
    dashboard.put(sweeps_section=section, sweep_metric="roc_auc", sweep_folds=10, train_size=1.0)
    dashboard.put(sweep_max_depth="1,2", sweep_min_samples_leaf="1,2", sweep_grid="max_depth")
    assert "defined on only 3 of the 10 folds" in dashboard.text


def test_fallback_forest_inherits_tree_size_limits(open_page):
    tree_settings = {"data": "heart", "model": "decision_tree", "min_samples_split": 300}
    dashboard = open_page("variance", **tree_settings, n_estimators=10, variance_section="resample")
    assert "Decision tree 0.0%, Random forest 0.0%" in dashboard.text


def test_equal_mean_scores_are_reported_as_tie(open_page):
    assert "share the best mean" in open_page("compare", data="animals", n_estimators=5).text


def test_single_tree_shows_no_error_correlation(open_page):
    dashboard = open_page("bagging", data="heart", bagging_section="methods", n_estimators=1)
    assert dashboard.charts["Error correlation between trees"].figure["data"][0]["text"] == [""] * 5
    assert "No method does better" in dashboard.text


@pytest.mark.parametrize("data", ["concrete", "heart", "iris"])
def test_model_without_splits_has_zero_contributions(open_page, data):
    dashboard = open_page("explain", data=data, model="xgboost", gamma=1e9, explain_section="row")
    assert "plus 0 from the features" in dashboard.text


def test_shap_caption_sums_correctly_when_large_contributions_cancel(open_page, monkeypatch):
    # Diverging fits produce such values, but which settings do so depends on the XGBoost version.
    compute_cached = contributions.compute_cached

    def add_cancelling_terms(*args):
        base_value, shap_values = compute_cached(*args)
        return base_value, shap_values + np.array([1e20, -1e20])

    monkeypatch.setattr(contributions, "compute_cached", add_cancelling_terms)
    dashboard = open_page("explain", data="iris", model="xgboost", explain_section="row")
    (chart,) = dashboard.charts.values()
    assert chart.to_frame()["SHAP value"].abs().max() == 1e20
    match = re.search(
        r"The average, (\S+), plus (\S+) from the features gives (\S+):", dashboard.text
    )
    base_value, contribution_sum, total = map(float, match.groups())
    assert base_value + contribution_sum == pytest.approx(total, abs=2e-3)
