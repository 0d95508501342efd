"""Measure how sensitive a model is to its training sample."""
