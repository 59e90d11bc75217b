"""Roles, who may see what, and the audit log."""
