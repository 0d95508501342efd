"""Charts of one tree's structure, splits and pruning path."""
