"""The starter teams that `init` writes."""
