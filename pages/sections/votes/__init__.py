"""Sections of the Votes page."""
