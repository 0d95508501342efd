"""Sections of the Tree page."""
