"""What several measures need, written once. Any submission can import it in the sandbox.

Arrays in and out are NumPy's, with one example a row. Whatever is random takes a generator.
"""
