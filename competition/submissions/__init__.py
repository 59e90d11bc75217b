"""Admitting an upload, and what a team can do with it afterwards."""
