"""Private. The YAML that users write: where holt.yml is, the reader, validators, specs, tasks."""
