"""Charts of decision boundaries and per-tree predictions."""
