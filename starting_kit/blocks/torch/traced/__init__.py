"""The blocks' adapter for any PyTorch module, whose layers it finds with forward hooks."""
