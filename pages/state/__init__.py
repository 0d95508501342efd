"""Session, tab and upload state, and the URL parameters that define a view."""
