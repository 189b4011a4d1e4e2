"""Talking to GitHub: the client, the collectors, and the text that goes either way."""
