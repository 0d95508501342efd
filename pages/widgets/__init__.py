"""Streamlit widgets bound to URL parameters, and other reusable page elements."""
