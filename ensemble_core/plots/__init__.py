"""The public plot functions: user arguments -> the pages' charts -> Plotly figures."""
