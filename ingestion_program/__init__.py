"""Runs one submission over trained models."""
