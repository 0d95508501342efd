"""Charts and SHAP values name XGBoost's summed output according to the link function."""

import pytest

import ensemble_core as ec
from ensemble_core.analysis.boosting.round_summary import summarize_round
from ensemble_core.analysis.prediction.votes import compute_votes
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.boosting.rounds import make_round_chart
from ensemble_core.charts.prediction.tally import make_staged_prediction_chart
from ensemble_core.charts.tree.regions import make_node_region_chart
from ensemble_core.trees.plane import make_plane


@pytest.mark.parametrize(
    ("dataset", "expected_name"),
    [("moons", "log-odds"), ("iris", "logit"), ("diabetes", "prediction")],
)
def test_xgboost_output_name_matches_link_function(dataset, expected_name):
    problem = ec.make_problem(ec.load_dataset(dataset))
    model = ec.fit(problem, "xgboost", n_estimators=2)
    point = problem.feature_values[0]
    plane = make_plane(problem, *problem.encoding.names[:2], point, pixel_count=20)
    selection = {"type": "scatter", "name": "selection", "x": [], "y": []}

    staged_chart = make_staged_prediction_chart(problem, compute_votes(model, point))
    assert f"Y axis: {expected_name}." in staged_chart.description
    round_chart = make_round_chart(model, plane, summarize_round(model, 1), selection, 400)
    assert f"raises the {expected_name} " in round_chart.caption
    region_chart = make_node_region_chart(TreeView(model, 0), plane, 0, selection, 400)
    assert f"raises the {expected_name} " in region_chart.caption
    if problem.classes:
        contributions = ec.shap_values(model, problem.train.iloc[0])
        assert contributions.output_name.startswith(f"{expected_name} of ")
