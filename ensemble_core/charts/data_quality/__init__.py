"""Charts of the input table's columns."""
