"""Private. The Publisher protocol, and sending finished work through a publisher."""
