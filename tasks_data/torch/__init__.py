"""A task's models and training set in PyTorch."""

import torch

# PyTorch 2.16 has no torch.jit.script, which torch-geometric 2.8 calls on two classes as it is
# imported. What is not compiled computes the same. This is set before any entry or factory runs.
vars(torch.jit).setdefault("script", lambda definition: definition)
