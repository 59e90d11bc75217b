"""How sure the scores are. Worked out at scoring time or by the sweep, never for a visitor."""
