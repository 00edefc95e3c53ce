"""All that MarrowMap knows about cytometry, free of web and queue code."""
