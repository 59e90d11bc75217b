"""What `--out` saves as a run goes, and what `--resume` and `pgdl compare` read back."""
