"""Trains a task from a recipe."""
