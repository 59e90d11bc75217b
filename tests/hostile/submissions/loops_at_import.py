"""Never finishes being imported."""

while True:
    pass


def complexity(model, dataset):
    return 0
