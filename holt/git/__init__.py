"""Private. Running git on the host, and the names of the refs that holt keeps."""
