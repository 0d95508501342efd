"""Significance tests for model comparisons."""
