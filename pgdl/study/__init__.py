"""`pgdl study`: experiments that measure generalization during training."""
