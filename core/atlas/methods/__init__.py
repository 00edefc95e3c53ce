"""Other ways to map a cohort, and the checks that show a lab how far to trust its own map."""
