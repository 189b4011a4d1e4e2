"""What `doctor` checks and what `gc` collects."""
