"""Split gains, decision rules and the pruning path of a single tree."""
