"""Does nothing wrong."""


def complexity(model, dataset):
    return sum(1 for _ in dataset)
