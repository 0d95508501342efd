"""Charts of a model's sensitivity to its training rows."""
