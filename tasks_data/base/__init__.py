"""Errors, the rule for names, the installed distribution, and the progress bar."""
