"""The typed table: its columns, column types and the recipe that records how it was read."""
