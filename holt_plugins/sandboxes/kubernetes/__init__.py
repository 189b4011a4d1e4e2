"""The kubernetes sandbox: a pod for each job, reached through the user's own `kubectl`."""
