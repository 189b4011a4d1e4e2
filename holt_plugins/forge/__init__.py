"""Forge: specialists research the sections of a plan before work on it starts."""
