"""Bundled, generated, drawn and course datasets."""
