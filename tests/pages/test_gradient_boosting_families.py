"""scikit-learn's two gradient boosters render in every section that depends on the family."""

import pytest

import ensemble_core as ec
from ensemble_core.experiments.comparison.candidates import (
    make_default_candidates,
    make_default_spec,
)
from pages.sections.compare.candidates import omit_slow_boosters

SECTIONS = [
    ("tree", {"tree": 2}),
    ("tree", {"tree_section": "split"}),
    ("tree", {"tree_section": "pruning"}),
    ("boosting", {"round": 2}),
    ("boosting", {"boosting_section": "loss", "loss_rates": 0.3}),
    ("variance", {"variance_section": "resample"}),
    ("explain", {"explain_section": "row"}),
    ("sweeps", {"sweep_x": "max_leaf_nodes"}),
]


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "gradient_boosting", "data": "cosine", "loss": "huber"},
        {"model": "hist_gradient_boosting", "data": "penguins"},
    ],
    ids=lambda settings: settings["model"],
)
def test_family_renders_in_every_section(open_page, settings):
    for page, section_settings in SECTIONS:
        dashboard = open_page(page, n_estimators=3, **settings, **section_settings)
        assert dashboard.charts, (page, section_settings)
        assert not dashboard.alerts, (page, section_settings)
        assert "XGBoost" not in dashboard.text, (page, section_settings)


def test_outlier_section_needs_no_booster_and_follows_its_sliders(open_page):
    dashboard = open_page("boosting", boosting_section="outlier", n_estimators=3)
    assert "does not boost" not in dashboard.text
    before = dashboard.charts["Three losses after 30 rounds"].to_frame()
    after = dashboard.set("outlier_shift", 6.0).charts["Three losses after 30 rounds"].to_frame()
    outlier_heights = [frame.y[frame.series == "outlier"].item() for frame in (before, after)]
    assert outlier_heights[1] - outlier_heights[0] == pytest.approx(2.0)


def test_comparison_omits_a_slow_booster_unless_it_is_the_sidebar_model():
    digits, iris = (ec.make_problem(ec.load_dataset(name)) for name in ("digits", "iris"))
    candidates = make_default_candidates("classification", 0)
    spec = make_default_spec("gradient_boosting", "classification", 0)
    kept, note = omit_slow_boosters(candidates, digits, spec)
    assert [each.name for each in candidates if each not in kept] == ["hist_gradient_boosting"]
    assert "Histogram boosting" in note
    assert omit_slow_boosters(candidates, iris, spec) == (candidates, "")
