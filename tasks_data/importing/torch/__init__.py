"""Imports PyTorch models of any architecture."""
