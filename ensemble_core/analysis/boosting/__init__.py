"""Losses, gradients and sample weights of each boosting round."""
