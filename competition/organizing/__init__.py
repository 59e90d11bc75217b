"""Organizers' actions. Each checks the actor's permission, and writes to the audit log."""
