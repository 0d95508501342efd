"""Lessons as data: the file format, the facts that a lesson can reference, and saved progress."""
