"""Frames: a page's charts and text for a slider value or pointer position, without a rerun."""
