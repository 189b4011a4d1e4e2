"""Private. The records in Redis, and the ways to read and write them."""
