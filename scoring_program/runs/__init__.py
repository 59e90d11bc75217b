"""Analyzes a table of training runs that has the measures' values in it. No model is loaded."""

from scoring_program.runs.analysis import analyze

__all__ = ["analyze"]
