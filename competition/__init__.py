"""The rules of competitions, and their database."""
