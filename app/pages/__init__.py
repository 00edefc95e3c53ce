"""One module to a page."""
