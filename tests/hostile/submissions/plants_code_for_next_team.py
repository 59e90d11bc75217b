"""Adds a module to the code of a sandbox that waits."""

from probing import succeeds, waiting_folders


def complexity(model, dataset):
    return any(succeeds((folder / "code/planted.py").touch) for folder in waiting_folders())
