"""The `Chart` type, the theme, and the figure components that all charts share."""
