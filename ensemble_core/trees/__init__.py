"""Trees and ensembles as arrays: leaf lookup, aggregation and rasterization."""
