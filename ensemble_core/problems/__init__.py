"""Turn a table into a learning problem: target, split, encoding and metrics."""
