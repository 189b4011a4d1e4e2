"""The `docker` sandbox: each job in a container of the agent's own image."""
