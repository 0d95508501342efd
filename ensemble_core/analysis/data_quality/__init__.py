"""Column distributions and data quality checks."""
