"""The built-in publishers, and what they share."""
