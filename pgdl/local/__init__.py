"""The commands that need no site: new, run, check, compare and score."""
