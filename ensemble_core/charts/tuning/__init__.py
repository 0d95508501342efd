"""Charts of parameter sweeps and learning curves."""
