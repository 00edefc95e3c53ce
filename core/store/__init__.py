"""What a lab keeps: records in a database, and immutable files beside it."""
