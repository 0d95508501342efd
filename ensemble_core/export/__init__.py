"""Export scripts, notebooks, predictions, CSV files and reports."""
