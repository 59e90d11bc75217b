"""Building blocks for measures. Any submission can import them in the sandbox.

A model or a dataset may be TensorFlow's or PyTorch's. Arrays in and out are NumPy's, with one
example a row and channels last on both; `inputs` has the two exceptions.
Whatever is random takes a generator.
"""
