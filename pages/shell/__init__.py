"""The app shell around every page: layout, history, upload validation and the lesson panel."""
