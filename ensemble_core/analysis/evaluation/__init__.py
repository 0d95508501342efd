"""Scores, confidence intervals, error analysis and test set evaluation."""
