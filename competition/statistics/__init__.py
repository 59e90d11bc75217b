"""Rankings and their uncertainty. Statistics are computed by scoring and sweeps, not by pages."""
