"""Holt's benchmarks. docs/performance.md has the figures and the method."""
