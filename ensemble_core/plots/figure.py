"""Convert a `Chart` to the Plotly figure that the public plot functions return."""

from dataclasses import replace

import plotly.graph_objects as go

from ensemble_core.charts.base.chart import Chart
from ensemble_core.charts.base.legend import make_class_legend
from ensemble_core.charts.base.standalone import make_standalone_figure
from ensemble_core.problems.problem import Problem


def make_plotly_figure(chart: Chart) -> go.Figure:
    """Return `chart` with its title and legend. The figure shares no state with the cache."""
    return go.Figure(make_standalone_figure(chart))


def make_thumbnails_figure(chart: Chart, problem: Problem) -> go.Figure:
    """Return a chart of regions with a legend of its classes, which a page shows beside it."""
    return make_plotly_figure(replace(chart, legend_items=make_class_legend(problem)))
