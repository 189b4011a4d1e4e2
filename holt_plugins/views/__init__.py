"""How the built-in commands draw records and events on a terminal."""
