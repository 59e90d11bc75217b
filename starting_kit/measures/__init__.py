"""One measure a file, each a valid complexity.py. Larger values predict a larger gap."""
