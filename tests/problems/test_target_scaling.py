"""Scaling or shifting a regression target does not change the fitted model."""

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.analysis.tree.pruning import get_pruning_path
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.inspection.dependence import make_partial_dependence_chart

TARGET = "compressive_strength"
FRAME = ec.load_dataset("concrete").frame
FRAME = FRAME.assign(**{TARGET: FRAME[TARGET].round()})  # so that adding an offset is exact


def make_scaled_problem(scale=1.0, offset=0.0):
    frame = FRAME.assign(**{TARGET: FRAME[TARGET] * scale + offset})
    return ec.make_problem(ec.read_table(frame), TARGET, task="regression")


@pytest.mark.parametrize(
    ("family", "name", "value", "power"),
    [
        ("decision_tree", "ccp_alpha", 2.0, 2),
        ("xgboost", "gamma", 300.0, 2),
        ("xgboost", "reg_alpha", 200.0, 1),
    ],
)
def test_penalties_use_original_target_units(family, name, value, power):
    scale, unscaled = 2.0**-24, make_scaled_problem()
    expected = ec.fit(unscaled, family, **{name: value}).predict(unscaled.validation)
    assert not np.allclose(expected, ec.fit(unscaled, family).predict(unscaled.validation))
    tiny = ec.fit(make_scaled_problem(scale), family, **{name: value * scale**power})
    np.testing.assert_allclose(tiny.predict(unscaled.validation) / scale, expected, rtol=1e-4)


def test_pruning_path_uses_original_target_units():
    unscaled, tiny = (
        get_pruning_path(
            TreeView(ec.fit(make_scaled_problem(scale), "decision_tree", max_depth=4), 0)
        ).alphas
        for scale in (1.0, 2.0**-24)
    )
    np.testing.assert_allclose(tiny * 2.0**48, unscaled)


@pytest.mark.parametrize("family", ["decision_tree", "random_forest", "xgboost"])
def test_target_with_large_offset_is_learned(family):
    unscaled, shifted = make_scaled_problem(), make_scaled_problem(offset=1e10)
    expected, model = (ec.fit(problem, family, max_depth=3) for problem in (unscaled, shifted))
    predicted = model.predict(unscaled.validation)
    np.testing.assert_allclose(predicted - 1e10, expected.predict(unscaled.validation), atol=1e-2)
    assert model.validation_score == pytest.approx(expected.validation_score, abs=1e-4)
    assert ec.shap_values(model, shifted.validation.iloc[0]).total == pytest.approx(
        predicted[0], abs=1e-2
    )


def test_folds_on_both_sides_of_scaling_threshold_score_equally():
    threshold_scale = 0.999e-3 / make_scaled_problem().train[TARGET].std(ddof=0)
    unscaled, tiny = (
        ec.sweep(make_scaled_problem(scale), "xgboost", {"max_depth": [3]}).frame.filter(
            like="fold"
        )
        for scale in (1.0, threshold_scale)
    )
    np.testing.assert_allclose(tiny, unscaled, atol=0.01)


def test_chart_preserves_precision_of_target_with_large_offset():
    model = ec.fit(make_scaled_problem(offset=1e10), "xgboost", n_estimators=5)
    dependence = ec.partial_dependence(model, "age")
    plotted_values = make_partial_dependence_chart(model.problem, dependence).figure["data"][0]["y"]
    np.testing.assert_array_equal(plotted_values[: len(dependence.grid)], dependence.curves[0])


@pytest.mark.parametrize("spread", [5e-5, 1.2e-4, 3e-4, 9e-4])
@pytest.mark.parametrize("offset", [0, 40.7128])
def test_xgboost_learns_linear_target_with_small_spread(offset, spread):
    x = np.random.default_rng(0).normal(size=120)
    table = ec.read_table(pd.DataFrame({"x": x, "y": offset + spread * x}))
    assert ec.fit(ec.make_problem(table, "y"), "xgboost").validation_score > 0.99
