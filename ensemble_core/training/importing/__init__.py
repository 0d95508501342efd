"""Import models that were fitted elsewhere, with one reader a library."""
