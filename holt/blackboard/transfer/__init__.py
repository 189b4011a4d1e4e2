"""Private. An instance's record as JSON Lines: `export` and `import`."""
