"""Bundles the packages of a requirements.txt with a submission, on its author's machine."""
