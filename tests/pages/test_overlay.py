"""Rings and lines that the page sends as an image."""

import base64
import json
from xml.etree import ElementTree

import numpy as np

from ensemble_core.charts.base.chart import make_axis, make_figure, make_line_trace
from pages.rendering.figure_parts import split_figure
from pages.widgets.component import serialize_json
from tests.support.components import join_figure

RING_MARKER = {"symbol": "circle-open", "size": 16, "color": "#ff0000", "line": {"width": 1}}
RINGS = make_line_trace([12, np.nan], [3, 1], "ring", "#ff0000") | {
    "mode": "markers",
    "marker": RING_MARKER,
    "hoverinfo": "skip",
}
LINE = make_line_trace([10, 20], [0, 2], "line", "#0000ff")


def send_figure(known_digests=None, showlegend=False):
    axes = {"xaxis": make_axis("x", range=[10, 20]), "yaxis": make_axis("y", range=[0, 4])}
    parts = split_figure(make_figure([RINGS, LINE], showlegend=showlegend, **axes), known_digests)
    return join_figure(json.loads(serialize_json({"parts": parts})))


def find_elements(figure, tag):
    [image] = figure["layout"]["images"]
    svg = ElementTree.fromstring(base64.b64decode(image["source"].partition(",")[2]))
    return [element.attrib for element in svg.findall(f".//{{*}}{tag}")]


def test_rerun_draws_rings_as_an_image_and_keeps_lines_as_traces():
    figure = send_figure()
    assert [trace["name"] for trace in figure["data"]] == ["line"]
    assert find_elements(figure, "circle") == [{"cx": "20.00%", "cy": "25.00%", "r": "8"}]


def test_frame_also_draws_lines_as_an_image():
    figure = send_figure(known_digests=())
    [path] = find_elements(figure, "path")
    assert figure["data"] == []
    assert list(map(float, path["d"].removeprefix("M").split())) == [0, 1, 1, 0.5]


def test_traces_stay_when_plotly_draws_the_legend():
    assert len(send_figure(known_digests=(), showlegend=True)["data"]) == 2
