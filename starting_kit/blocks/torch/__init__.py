"""The blocks' adapter for map-style datasets, and PyTorch models built from Keras configs."""
