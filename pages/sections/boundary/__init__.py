"""Sections of the Boundary page."""
