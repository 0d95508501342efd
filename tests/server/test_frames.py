"""The frame route of a real server, behind a passcode and under a base path."""

import base64
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import pytest

from tests.server.test_replicas import run_proxy
from tests.support.components import join_figure
from tests.support.harness import serve_app
from tests.support.job_helpers import wait_until
from tests.support.nginx import get_nginx_version
from tests.support.websocket_client import DashboardClient

TREE_COUNT_KEY = "control-n_estimators"
PASSCODE = "oak"


@pytest.fixture(scope="module")
def server_url():
    with serve_app(env={"ENSEMBLE_PASSCODE": PASSCODE}, base_path="/trees") as server:
        yield server.url


@pytest.fixture
def client(server_url):
    with DashboardClient(server_url, PASSCODE) as dashboard_client:
        yield dashboard_client


def wait_for_frame(client, **request):
    responses = []
    wait_until(
        lambda: (
            responses.append(client.request_frame(**request)) or responses[-1].status_code != 202
        )
    )
    return responses[-1].raise_for_status().json()


def assert_rerun_matches(client, frame):
    figures = {chart["key"]: join_figure(chart) for chart in client.get_charts()}
    assert frame["charts"]
    for key, chart in frame["charts"].items():
        figure, expected_figure = join_figure(chart), figures[key]
        lines = [trace for trace in expected_figure["data"] if trace not in figure["data"]]
        if lines:  # a frame has these in its last image; the browser tests compare the pixels
            assert {trace["mode"] for trace in lines} == {"lines"}
            overlay = figure["layout"]["images"].pop()["source"].partition(",")[2]
            assert base64.b64decode(overlay).count(b"<path") == len(lines)
            expected_figure["data"] = [t for t in expected_figure["data"] if t not in lines]
            del expected_figure["layout"]["images"][len(figure["layout"]["images"]) :]
        assert figure == expected_figure, key
    for key, markup in frame["texts"].items():
        assert f'<div data-output="{key}">{markup}</div>' in client.text()


def make_table(column):
    rows = "".join(f"{n % 11 / 4},{n * 7 % 13},{'yes' if n % 5 < 2 else 'no'}\n" for n in range(60))
    return f"{column},other,outcome\n{rows}".encode()


@pytest.mark.parametrize(
    ("page", "query", "label", "key", "position"),
    [
        ("", {}, "Number of trees", TREE_COUNT_KEY, 3),
        ("", {"data": "heart", "x": "ChestPainType"}, "Number of trees", TREE_COUNT_KEY, 7),
        ("", {"data": "concrete", "model": "xgboost"}, "Max depth", "control-max_depth", 1),
        ("", {"data": "cosine"}, "Max depth", "control-max_depth", 2),
        ("votes", {"data": "heart"}, "Number of trees", TREE_COUNT_KEY, 14),
        ("votes", {"data": "heart"}, "Threshold", "control-threshold", 0.2),
        ("boosting", {}, "Round", "control-round", 8),
        ("boosting", {"model": "adaboost"}, "Number of trees", TREE_COUNT_KEY, 5),
        (
            "compare",
            {"compare_section": "thresholds"},
            "Threshold",
            "control-threshold-compare",
            0.1,
        ),
        (
            "tree",
            {"tree_section": "split"},
            "Drag the threshold",
            "control-split_threshold-slider",
            2,
        ),
    ],
)
def test_frame_equals_the_rerun_for_the_same_position(client, page, query, label, key, position):
    client.open(page, n_estimators=10, **query)
    initial_text = client.text()
    frame = wait_for_frame(client, positions={key: position})
    options = client.find(label)[1].options
    client.set(label, options[position] if options else position)
    assert client.text() != initial_text
    assert_rerun_matches(client, frame)


def test_hovered_votes_equal_those_of_the_pinned_point(client, server_url):
    client.open("votes", n_estimators=10)
    point = {"x": 7.5, "y": 4.2, "x_radius": 0.05, "y_radius": 0.05}
    frame = wait_for_frame(client, chart="plane", point=point)
    assert "Prediction for your point" in frame["texts"]["summary"]
    with DashboardClient(server_url, PASSCODE) as pinned:
        pinned.open("votes", n_estimators=10, point="0:7.5,1:4.2")
        assert_rerun_matches(pinned, frame)


def test_hovered_tile_shows_its_tree(client):
    client.open("votes", n_estimators=10)
    frames = [wait_for_frame(client, chart="votes", point={"customdata": [n]}) for n in (2, 3)]
    assert "Tree 3 of 10" in frames[1]["texts"]["plane-heading"]
    first, second = (frame["charts"]["plane"]["parts"] for frame in frames)
    assert first["images"] != second["images"]


def test_unfitted_value_is_pending_until_its_fit_is_ready(client):
    client.open(n_estimators=5, max_depth=9, random_state=781)
    assert client.request_frame(positions={"control-max_depth": 3}).status_code == 202
    frame = wait_for_frame(client, positions={"control-max_depth": 3})
    assert "depth up to 4" in frame["texts"]["plane-heading"]


def test_frame_omits_the_parts_that_the_browser_holds(client):
    client.open(n_estimators=20)
    known = [part["digest"] for part in client.get_charts()[0]["parts"].values()]
    parts = wait_for_frame(client, positions={TREE_COUNT_KEY: 9}, known=known)["charts"]["plane"]
    assert [name for name, part in parts["parts"].items() if part["value"]] == ["images"]


def test_frames_of_an_upload_reach_only_its_own_browser(client, server_url):
    client.open(n_estimators=10)
    client.upload("mine.csv", make_table("adas_secret"))
    frame = wait_for_frame(client, positions={TREE_COUNT_KEY: 4})
    assert "adas_secret" in json.dumps(frame)
    client.set("Number of trees", 4)
    assert_rerun_matches(client, frame)

    request = {"params": {"request": json.dumps({"positions": {TREE_COUNT_KEY: 3}})}}
    request["headers"] = {"X-Frame-Token": client.get_scene()["token"]}
    with DashboardClient(server_url, PASSCODE) as classmate:
        classmate.open(**client.query)
        assert classmate.request_frame(positions={TREE_COUNT_KEY: 3}).status_code == 409
        assert classmate.http.get(f"{server_url}/_frame", **request).status_code == 403
    signed_out = httpx.get(f"{server_url}/_frame", trust_env=False, **request)
    assert (signed_out.status_code, "Class passcode" in signed_out.text) == (403, True)
    assert client.http.get(f"{server_url}/_frame", params=request["params"]).status_code == 403


def test_frames_pass_through_the_replicas_proxy(server_url, tmp_path):
    get_nginx_version()  # skips if nginx is missing
    with socket.socket() as second_replica, socket.socket() as third_replica:
        for replica in (second_replica, third_replica):  # both refuse connections
            replica.bind(("127.0.0.1", 0))
        ports = [replica.getsockname()[1] for replica in (second_replica, third_replica)]
        with (
            run_proxy(tmp_path, [urlsplit(server_url).port, *ports], base_path="/trees") as proxy,
            DashboardClient(proxy.url, PASSCODE) as client,
        ):
            client.open(n_estimators=10)
            frame = wait_for_frame(client, positions={TREE_COUNT_KEY: 6})
            client.set("Number of trees", 6)
            assert_rerun_matches(client, frame)


@pytest.mark.parametrize(
    ("frame_request", "expected_message"),
    [
        ({"positions": {TREE_COUNT_KEY: 501}}, "from 1 to 500; got 501"),
        ({"positions": {TREE_COUNT_KEY: 2.5}}, "got 2.5"),
        ({"positions": {TREE_COUNT_KEY: "many"}}, "request.positions"),
        ({"positions": {"control-data": 1}}, "The sliders of this page"),
        ({"data": "heart"}, "request.data"),
        ({"chart": "tally"}, "The charts with a preview"),
        ({"chart": "votes", "point": {"customdata": [11]}}, "from 1 to 10; got 11"),
    ],
)
def test_invalid_request_gets_400_with_the_cause(client, frame_request, expected_message):
    client.open("votes", n_estimators=10)
    response = client.request_frame(**frame_request)
    assert (response.status_code, expected_message in response.text) == (400, True)


def test_session_has_one_request_in_flight(client):
    client.open(n_estimators=100)
    wait_for_frame(client, positions={TREE_COUNT_KEY: 1})

    def get_status(tree_count):
        return client.request_frame(positions={TREE_COUNT_KEY: tree_count}).status_code

    with ThreadPoolExecutor(8) as executor:
        assert set(executor.map(get_status, range(2, 100))) == {200, 429}
    assert get_status(1) == 200


def test_scripts_are_compressed_and_cached(client, server_url):
    paths = re.findall(r'"\./(_scripts/[^"]+)"', client.http.get(f"{server_url}/").text)
    assert len(paths) == 2
    for path in paths:
        compressed = client.http.get(f"{server_url}/{path}")
        plain = client.http.get(f"{server_url}/{path}", headers={"Accept-Encoding": "identity"})
        assert compressed.headers["content-encoding"] == "gzip"
        assert compressed.content == plain.content
        assert "immutable" in plain.headers["cache-control"]
