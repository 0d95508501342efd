"""Validate API arguments and TOML files with pydantic, and report errors in plain language."""
