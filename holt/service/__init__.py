"""Private. All that a person can ask of holt, for every face: commands, `holt.api.Holt` and more.

Each module holds the functions of one topic. They take a `Service` and plain values, return plain
records, and report progress through the service's callbacks. None prints, parses flags or looks at
the current folder.
"""
