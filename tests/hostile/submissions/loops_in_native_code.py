"""Never returns to the interpreter, so no Python handler could run."""

import collections
import itertools


def complexity(model, dataset):
    collections.deque(itertools.count(), maxlen=0)
