"""Private. What `--agent` can name besides a driver: a bundle's path, URL or alias."""
