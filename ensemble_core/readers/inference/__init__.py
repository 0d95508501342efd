"""Infer column types and formats from raw cells, and record the conversion steps."""
