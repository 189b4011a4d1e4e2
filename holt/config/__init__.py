"""Private. holt.yml: its model, its schema and the YAML reader."""
