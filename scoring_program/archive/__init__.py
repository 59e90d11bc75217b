"""`results.zip`: a competition's published results, and the check that they are right."""
