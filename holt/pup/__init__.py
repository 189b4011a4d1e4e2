"""Private. The host process that takes grants from the blackboard and runs them as jobs."""
