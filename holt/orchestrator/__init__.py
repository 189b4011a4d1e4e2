"""Private. Decides who works on what. Imports only the standard library and redis-py."""
