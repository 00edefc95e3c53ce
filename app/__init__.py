"""The dashboard: Dash on Flask."""
