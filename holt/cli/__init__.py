"""Private. The cliff application, its context and the base commands."""
