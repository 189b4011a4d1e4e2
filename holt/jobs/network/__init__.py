"""A job's ways out of its sandbox: relays that hold its keys, and a proxy for listed hosts."""
