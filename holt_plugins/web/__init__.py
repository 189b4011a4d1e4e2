"""The live page that `holt ui` serves."""
