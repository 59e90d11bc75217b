"""The 2020 metric, conditional mutual information, and how far a score can be trusted."""
