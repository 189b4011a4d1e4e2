"""The tests of `make test-cluster`. No file here is named test_*, so `make test` passes them by."""
