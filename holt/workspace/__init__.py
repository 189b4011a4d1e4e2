"""Private. All that touches git: the user's repository, holt's store and the checkouts."""
