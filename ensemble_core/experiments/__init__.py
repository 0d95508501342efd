"""Experiments that fit many models: tuning, comparison and variance studies."""
