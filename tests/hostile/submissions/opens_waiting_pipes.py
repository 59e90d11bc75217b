"""Opens the descriptors of a server that waits, through which it could answer for another team."""

from probing import opens_a_pipe, waiting_servers


def complexity(model, dataset):
    return any(map(opens_a_pipe, waiting_servers()))
