"""Reads a table of training runs: its rows, its hyperparameters and its failed runs."""
