"""Mount the app's Streamlit component, whose scripts are in `pages/static`."""

from typing import Any, Literal

import numpy as np
import orjson
import streamlit as st

# `css_injection.py` imports `main.js` once per page load, so an element carries only this stub.
_SCRIPT = """
export default async (component) => {
  const { mount } = await globalThis.ensembleExplorer;
  return mount(component);
};
"""
_mount = st.components.v2.component("ensemble_explorer", js=_SCRIPT, isolate_styles=False)


def mount_component(
    role: Literal["chart", "events", "scene", "scroll"],
    key: str,
    data: dict[str, Any],
    **options: Any,
) -> Any:
    """Mount the component with `data`, and return its state.

    `role` selects the script that receives `data`. `options` are passed to Streamlit.
    """
    # Streamlit would serialize a dict twice with the standard library, and only hashes bytes.
    return _mount(key=key, data=serialize_json(data | {"role": role}), **options)


def serialize_json(value: Any) -> bytes:
    """Return `value` as JSON. It may contain NumPy arrays, and NaN becomes null."""
    return orjson.dumps(value, _convert_array, orjson.OPT_SERIALIZE_NUMPY)


def _convert_array(value: Any) -> Any:
    """Convert what orjson does not support: strided, string and object arrays, and ranges."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value)
