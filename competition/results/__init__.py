"""Leaderboards, histories and reports, each filtered for its viewer."""
