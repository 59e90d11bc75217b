"""The commands that need no site: new, run, check, compare, score, analyze and verify."""
