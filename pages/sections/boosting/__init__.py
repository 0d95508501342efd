"""Sections of the Boosting page."""
