"""Never returns."""


def complexity(model, dataset):
    while True:
        pass
