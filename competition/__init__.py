"""The rules and the records of competitions."""
