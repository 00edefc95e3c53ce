"""Reports as PDF, from the same plain data as the pages."""
