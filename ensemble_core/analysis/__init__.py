"""Small immutable results computed from a fitted model. No module here fits a model."""
