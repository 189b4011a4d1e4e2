"""Finds what would make a workflow fail, before it costs anything."""
