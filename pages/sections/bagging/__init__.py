"""Sections of the Bagging page."""
