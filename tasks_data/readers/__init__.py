"""Readers of general file formats: zip, JSON, YAML, HDF5 and CSV."""
