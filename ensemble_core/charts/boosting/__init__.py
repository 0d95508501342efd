"""Charts of a boosted model's rounds and loss."""
