"""Parsers that turn the bytes of each supported file format into a `RawTable`."""
