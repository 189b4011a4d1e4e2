"""The HTML report of one workflow."""
