"""Writes a comparison of measures as a paper needs it: tables, figures and a record."""
