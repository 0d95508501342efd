"""Hyperparameter tuning: validation curves, grid search and learning curves."""
