"""Agent bundles: naming, fetching, checking and unpacking them."""
