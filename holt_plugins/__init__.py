"""Private. The built-in plugins: all that holt's own entry points name."""
