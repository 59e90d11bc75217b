"""Errors, the rule for names, and the progress bar."""
