"""A competition's tasks: how they arrive, change and are handed out."""
