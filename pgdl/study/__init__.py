"""`pgdl study`."""
