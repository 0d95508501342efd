"""Inspection methods that refit the model."""
