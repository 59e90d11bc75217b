"""What organizers do. Each function checks the actor's right to it, and writes the audit log."""
