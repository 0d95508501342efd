"""Text formatting for labels and messages."""
