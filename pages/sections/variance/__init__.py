"""Sections of the Variance page."""
