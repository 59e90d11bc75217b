"""A competition's tasks: how they are added, changed and downloaded."""
