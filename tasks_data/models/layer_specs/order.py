"""The order in which Keras lists a graph's layers, which is the order of their weights."""

from collections.abc import Sequence


def keras_order(sources: Sequence[Sequence[int]]) -> list[int]:
    """The indices of the layers, given `Architecture.sources()`.

    A layer comes earlier the longer its longest path to the output is. Among equals, it is the
    one that a depth-first search from the output meets first.
    """
    last = len(sources)
    depths = [0] * (last + 1)
    for position in range(last, 0, -1):
        for source in sources[position - 1]:
            depths[source] = max(depths[source], depths[position] + 1)
    met: dict[int, int] = {}
    pending = [last]
    while pending:
        position = pending.pop()
        if position and position not in met:
            met[position] = len(met)
            pending += reversed(sources[position - 1])
    return sorted(range(last), key=lambda index: (-depths[index + 1], met[index + 1]))
