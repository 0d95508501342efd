"""Charts of a model's scores and errors."""
