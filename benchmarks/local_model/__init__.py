"""What a gate, rework and a contest are worth to a small real model."""
