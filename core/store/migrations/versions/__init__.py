"""One module to a revision of the schema."""
