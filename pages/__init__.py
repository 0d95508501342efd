"""The Streamlit dashboard: one script per page, and the packages that those scripts use."""
