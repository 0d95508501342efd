"""Experiments that fit several boosted models."""
