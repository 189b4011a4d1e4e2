"""Holt's core.

Only `holt.api` and `holt.testing` are public. Every other module here, and all of
`holt_plugins`, is private and may change in any release.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
