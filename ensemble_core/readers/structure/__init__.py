"""Detect the header, the footer and the other non-data rows of a text file or a sheet."""
