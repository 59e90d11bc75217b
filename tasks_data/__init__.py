"""The task format, and the recipes that train tasks."""
