"""From instrument files and sample sheets to clean, comparable events."""
