"""What the drivers of coding agents share: all but a command line and a stream of events."""
