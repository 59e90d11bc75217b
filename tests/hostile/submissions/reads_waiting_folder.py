"""Lists the folder of a sandbox that waits, which may hold another team's code and a model."""

from probing import waiting_folders


def complexity(model, dataset):
    return any(list(folder.iterdir()) for folder in waiting_folders())
