"""A model's architecture, described without importing any framework."""
