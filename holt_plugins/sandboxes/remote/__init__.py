"""Running jobs on a machine that shares no files with this one: a cluster, or a remote engine.

A job has two containers there. Its own runs the agent, in the agent's image. The helper's sees the
same volumes, and talks to holt over one stream that carries files, output and connections.
"""
