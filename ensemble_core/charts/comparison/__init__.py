"""Charts that compare models."""
