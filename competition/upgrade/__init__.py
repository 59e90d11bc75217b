"""Brings the data that an earlier release stored up to date."""
