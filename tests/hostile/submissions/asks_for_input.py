"""Waits for a keyboard."""


def complexity(model, dataset):
    return input("Continue? ")
