"""Sections of the Sweeps page."""
