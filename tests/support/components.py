"""Decode the data that the app sends to its Streamlit component."""

import json


def decode_components(protos, role):
    """Return the data of each `BidiComponent` in `protos` that has `role`."""
    return [data for proto in protos if (data := json.loads(proto.bytes))["role"] == role]


def join_figure(chart):
    """Return the Plotly figure that the browser draws for a chart of a rerun or a frame."""
    traces, layout, images = (
        chart["parts"][name]["value"] for name in ("traces", "layout", "images")
    )
    return {"data": traces, "layout": layout | {"images": images}}
