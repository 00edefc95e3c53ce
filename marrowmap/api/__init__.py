"""The analyses from files, with no server or account."""
