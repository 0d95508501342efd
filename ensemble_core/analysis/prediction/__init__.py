"""Per-tree predictions, their aggregation, and decision regions."""
