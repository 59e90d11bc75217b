"""The 2020 metric: conditional mutual information."""
