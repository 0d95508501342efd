"""A standalone figure carries the title and legend that a page renders as HTML."""

from copy import deepcopy

import plotly.graph_objects as go

import ensemble_core as ec
from ensemble_core.charts.base.chart import Chart, make_figure, make_line_trace
from ensemble_core.charts.base.standalone import make_standalone_figure
from ensemble_core.charts.prediction.boundary import make_boundary_chart
from ensemble_core.trees.plane import make_plane


def test_boundary_has_title_and_legend():
    problem = ec.make_problem(ec.load_dataset("iris"), "species")
    plane = make_plane(problem, *problem.encoding.names[:2], problem.feature_values[0])
    chart = make_boundary_chart(ec.fit(problem, "decision_tree", max_depth=1), plane)
    original_layout = deepcopy(chart.figure["layout"])

    figure = go.Figure(make_standalone_figure(chart))

    assert figure.layout.title.text == chart.title
    assert figure.layout.showlegend
    assert [trace.name for trace in figure.data] == [*problem.class_names, "validation", "mistake"]
    assert figure.layout.paper_bgcolor == "#FFFFFF"
    assert chart.figure["layout"] == original_layout


def test_legend_item_without_a_trace_gets_one_and_text_is_escaped():
    line = make_line_trace([0, 1], [0, 1], "a<b", "#000000")
    items = (("", "#000000", "<i>:"), ("━", "#000000", "a<b"), ("■", "#FF0000", "<b>c"))
    chart = Chart("<b>%{y}", make_figure([line]), legend_items=items)

    figure = go.Figure(make_standalone_figure(chart))

    assert [trace.name for trace in figure.data] == ["a&lt;b", "&lt;b&gt;c"]
    assert figure.layout.title.text == "&lt;b&gt;&#37;{y}"
    assert figure.layout.legend.title.text == "&lt;i&gt;:"
