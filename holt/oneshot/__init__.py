"""One-shot runs: a single job on a snapshot of a folder, with no instance."""
