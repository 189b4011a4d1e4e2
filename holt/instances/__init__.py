"""Private. Finding, starting and stopping instances."""
