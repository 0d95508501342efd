"""A pattern that matches the labels of buttons that may change the sidebar's model."""

import re

MODEL_BUTTON_LABEL = re.compile(
    r"^(Apply|Switch to|Use it in the sidebar|Restore your|Prune|Do not prune|Turn early stopping)"
    r"|\((switches to|replaces your settings|resets the size limits)"
)
