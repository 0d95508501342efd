"""Compare models on repeated train/validation splits."""
