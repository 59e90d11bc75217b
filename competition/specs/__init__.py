"""Validated descriptions of a competition and of a task's files."""
