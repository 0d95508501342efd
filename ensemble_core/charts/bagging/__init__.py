"""Charts of bootstrap samples, out-of-bag scores and bagging variants."""
