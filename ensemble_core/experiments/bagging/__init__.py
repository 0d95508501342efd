"""Experiments that compare bagging with related randomized ensembles."""
