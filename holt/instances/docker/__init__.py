"""The docker runtime: Redis and the orchestrator as containers."""
