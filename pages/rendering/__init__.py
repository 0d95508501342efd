"""Render charts in Streamlit and handle their click events."""
