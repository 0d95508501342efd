"""Bootstrap sample statistics and out-of-bag scores."""
