"""Private. One agent, once, in one sandbox, on one private checkout."""
