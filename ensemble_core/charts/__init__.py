"""Chart builders that convert analysis results to Plotly figures, as plain dicts."""
