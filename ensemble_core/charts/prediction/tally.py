"""The chart of the staged prediction for one point, as trees are added."""

import numpy as np

from ensemble_core.analysis.boosting.output_names import get_summed_output_name
from ensemble_core.analysis.prediction.votes import Votes
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    downcast_floats,
    make_axis,
    make_figure,
    make_line_trace,
    make_reference_line,
)
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.legend import extract_legend
from ensemble_core.formatting.text import abbreviate_uniquely, format_count
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.ensemble import Aggregation

_MAX_LINES = 6
_OVERLAP_TOLERANCE = 0.02  # a line's width, in probability units


def make_staged_prediction_chart(problem: Problem, votes: Votes) -> Chart:
    """Build a chart of the ensemble's output after each round, for up to `_MAX_LINES` classes."""
    ensemble = votes.ensemble
    staged_outputs = votes.cumulative_aggregates
    round_counts = np.arange(1, len(staged_outputs) + 1)
    unit = "round" if ensemble.is_boosted else "tree"
    caption = _describe_staged_prediction(problem, votes, unit)
    if ensemble.aggregation is Aggregation.SUM:  # begin at the base score
        round_counts = np.arange(len(staged_outputs) + 1)
        staged_outputs = np.vstack([ensemble.base, staged_outputs])
    top_outputs = np.sort(np.argsort(-staged_outputs[-1], kind="stable")[:_MAX_LINES])
    traces = []
    names = list(abbreviate_uniquely(problem.class_names or [problem.target], 24).values())
    # With nearly pure leaves, the hard-vote lines would be hidden under the probability lines.
    shows_hard_votes = votes.is_class_vote and not np.allclose(
        votes.cumulative_vote_counts / round_counts[:, None],
        staged_outputs,
        atol=_OVERLAP_TOLERANCE,
    )
    for index in top_outputs[np.isfinite(staged_outputs[-1, top_outputs])].tolist():
        name = names[index]
        color = theme.get_class_color(index)
        traces.append(
            make_line_trace(round_counts, downcast_floats(staged_outputs[:, index]), name, color)
        )
        if shows_hard_votes:
            fraction = (votes.cumulative_vote_counts[:, index] / round_counts).round(4)
            traces.append(
                make_line_trace(
                    round_counts, fraction, f"{name}, hard votes", color, "dot", showlegend=False
                )
            )
    y_title = {
        Aggregation.MEAN: "probability",
        Aggregation.WEIGHTED_VOTE: "vote share",
        Aggregation.SUM: get_summed_output_name(ensemble),
    }[ensemble.aggregation]
    y_axis = make_axis(y_title if problem.classes or ensemble.is_boosted else "prediction")
    x_axis = make_axis(f"{unit}s", dtick=1 if len(round_counts) < 7 else None)
    fig = make_figure(traces, 150, xaxis=x_axis, yaxis=y_axis, hovermode="x")
    if ensemble.threshold and ensemble.aggregation is Aggregation.MEAN:
        fig["layout"]["shapes"] = [
            make_reference_line(theme.ACCENT, "threshold", y=ensemble.threshold.probability)
        ]
    dotted_sentence = " Dotted lines are the fraction of hard votes." if shows_hard_votes else ""
    chart = Chart(
        "Prediction as trees are added", fig, abbreviate_names(problem, caption) + dotted_sentence
    )
    return extract_legend(chart) if problem.classes else chart


def _describe_staged_prediction(problem: Problem, votes: Votes, unit: str) -> str:
    staged_outputs = votes.cumulative_aggregates
    if not problem.classes:
        first, last = map(
            problem.format_target_value, votes.ensemble.link.invert(staged_outputs[[0, -1], 0])
        )
        return (
            f"It is {first} after one {unit}, and {last} after "
            f"{format_count(len(staged_outputs), unit)}."
        )
    if not (is_leading := votes.is_prediction_leading)[-1]:
        library = "the booster" if votes.ensemble.aggregation is Aggregation.SUM else "scikit-learn"
        label = problem.format_target(votes.prediction)
        return f"It ends in a tie, and {library} predicts “{label}”."
    trailing_rounds = np.flatnonzero(~is_leading)
    first_round = int(trailing_rounds[-1]) + 2 if len(trailing_rounds) else 1
    verb = "is predicted" if votes.ensemble.threshold else "leads"
    return f"“{problem.format_target(votes.prediction)}” {verb} from {unit} {first_round} on."
