"""Pure functions from plain data to Plotly figures."""
